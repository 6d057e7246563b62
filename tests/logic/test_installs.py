"""One install serves every tree that it would be the same for, and nothing of one tree makes another pass."""

import json
import os
import re
import sys
import tempfile
from pathlib import Path

import pytest

from merge_gate.checks.folders.reuse import MOST_FOLDERS
from tests.support.repos import Link, Repo

FROM_THE_LOCK = "mkdir node_modules && cp package-lock.json node_modules/installed"
START = {"package-lock.json": "one\n", "src/app.txt": "app\n", ".gitignore": "node_modules\ndist\n"}


class Shop:
    """Its `setup` counts its own runs."""

    def __init__(self, cli, project, folder):
        self._cli = cli
        self.project = project
        self.log = folder / "installs"
        self.log.touch()

    def start(self, setup=FROM_THE_LOCK, test="true", files=None):
        config = {"setup": f"echo >> {self.log}; {setup}", "test": test}
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in config.items()]
        self.project.start(START | (files or {}) | {".merge-gate.toml": "".join(["[validate]\n", *lines])})

    @property
    def installs(self):
        return len(self.log.read_text())

    def land(self, *changes):
        for number, files in enumerate(changes):
            self.project.push(f"agent/{number:02}", files, start="main")
        self.project.author.switch("main")
        report = self._cli("land", "--all", "-C", self.project.author, "--refs", "agent/*")
        return sorted(int(each["id"][-2:]) for each in report["changes"] if each["status"] != "landed")

    def branch_then_base(self, change):
        """The test fails on the branch, and so runs on the base next. What it printed on each."""
        self.project.push("feature", change)
        self._cli("validate", "-C", self.project.author, "--head", "feature")
        return self.log.with_name("seen").read_text().split("--\n")[:2]

    def showing(self, command):
        seen = self.log.with_name("seen")
        return f"({command}) >> {seen} 2>/dev/null; echo -- >> {seen}; false"


@pytest.fixture
def shop(cli, project, tmp_path):
    return Shop(cli, project, tmp_path)


def test_halving_a_batch_installs_once(shop):
    shop.start(test="test -f node_modules/installed && test ! -f src/5")
    assert shop.land(*({f"src/{number}": "x", f"note-{number}": "x"} for number in range(8))) == [5]
    assert shop.installs == 1


def test_a_package_manager_does_not_mind_the_loss_of_a_folder_from_which_it_took_nothing(shop):
    shop.start(f"ls . && cat src/* && {FROM_THE_LOCK}", test="test ! -f notes/5")
    assert shop.land(*({f"notes/{number}": "x"} for number in range(8))) == [5]
    assert shop.installs == 1


def test_each_distinct_lock_is_installed_once_and_each_tree_gets_its_own(shop):
    shop.start(test="cmp package-lock.json node_modules/installed && test ! -f bad")
    assert shop.land({"a": "x"}, {"b": "x"}, {"package-lock.json": "two\n"}, {"bad": "x"}, {"c": "x"}) == [3]
    assert shop.installs == 2


def test_an_install_outside_the_folder_is_done_again_after_another(shop, tmp_path):
    shop.start(f"cp package-lock.json {tmp_path}/global", f"cmp package-lock.json {tmp_path}/global && test ! -f bad")
    assert shop.land({"a": "x"}, {"b": "x"}, {"package-lock.json": "two\n"}, {"bad": "x"}, {"c": "x"}) == [3]


def test_a_script_that_runs_pip_outside_the_folder_is_run_again_after_another(shop, tmp_path, programs):
    programs(pip=f"cp package-lock.json {tmp_path}/global")
    script = {"setup.sh": f"pip install; {FROM_THE_LOCK}"}
    shop.start("sh setup.sh", f"cmp package-lock.json {tmp_path}/global && test ! -f bad", script)
    assert shop.land({"a": "x"}, {"b": "x"}, {"package-lock.json": "two\n"}, {"bad": "x"}, {"c": "x"}) == [3]


def test_the_change_that_mends_the_install_is_not_blamed_for_an_earlier_one(shop):
    shop.start("test -e mended", "test ! -e bad")
    assert shop.land({"bad": "x"}, {"mended": "x"}, {"b": "x"}) == [0]


def test_a_change_that_mends_the_install_and_fails_is_blamed(shop):
    shop.start("test -e mended", "test ! -e bad")
    assert shop.land({"a": "x"}, {"mended": "x", "bad": "x"}) == [0, 1]


@pytest.mark.parametrize(
    "leftover", ["dist/app.js", "unignored", "node_modules/new.js", "node_modules/.cache/app", "src/__pycache__/a.pyc"]
)
def test_what_a_test_wrote_is_gone_for_the_next_tree(shop, leftover):
    shop.start(test=shop.showing(f"ls {leftover}; mkdir -p $(dirname {leftover}); touch {leftover}"))
    assert shop.branch_then_base({"a": "x"}) == ["", ""]
    assert shop.installs == 1


@pytest.mark.parametrize("file", ["src/app.txt", "package-lock.json", "node_modules/installed"])
@pytest.mark.parametrize("damage", ["echo two > {}", "rm {}", "rm {0}; mkdir {0}", "ln -sf /dev/null {}"])
def test_what_a_test_changed_is_put_back_for_the_next_tree(shop, file, damage):
    shop.start(test=shop.showing(f"cat {file}; {damage.format(file)}"))
    on_branch, on_base = shop.branch_then_base({"a": "x"})
    assert on_base == on_branch != ""


def test_a_tracked_file_or_folder_of_one_tree_is_not_in_the_next(shop):
    shop.start(test=shop.showing("ls -d extra extra/* src/*; git status --short"))
    on_branch, on_base = shop.branch_then_base({"extra/a": "x", "src/new": "x", "src/app.txt": None})
    assert on_branch.split() == ["extra", "extra/a", "src/new"]
    assert on_base.split() == ["src/app.txt"]


def test_a_file_takes_the_place_of_a_folder_and_a_link_of_a_file(shop):
    shop.start(test=shop.showing("cat src src/app.txt note"), files={"note": "note\n"})
    change = {"src/app.txt": None, "src": "flat\n", "note": Link("src")}
    assert shop.branch_then_base(change) == ["flat\nflat\n", "app\nnote\n"]


@pytest.mark.parametrize(
    ("script", "change"),
    [
        pytest.param("cat src/app.txt > out", {"src/app.txt": "new\n"}, id="it reads a source"),
        pytest.param("cat src/* > out", {"src/more.txt": "more\n"}, id="it reads a folder"),
        pytest.param("find src -type f | sort > out", {"src/deep/more": "x"}, id="it lists a folder"),
        pytest.param("git ls-files src > out", {"src/more": "x"}, id="it has git list a folder"),
        pytest.param("touch out; [ ! -e src/flag ] || echo on > out", {"src/flag": "x"}, id="it asks for a file"),
        pytest.param("echo one > out", {"setup.sh": "echo two > out"}, id="its script changes"),
        pytest.param(
            "mkdir node_modules; cp -r src node_modules; ln -s node_modules/src out",
            {"src/data.json": "{}\n"},
            id="it copies a local package",
        ),
        pytest.param(
            "mkdir node_modules; cat patches/* > node_modules/a; ln -s node_modules/a out",
            {"patches/first.patch": "x"},
            id="it applies a first patch",
        ),
        pytest.param(
            "mkdir .venv; dirname */__ini*.py > .venv/__editable___shop_finder.py; ln -s .venv/*.py out",
            {"tax/__init__.py": ""},
            id="setuptools lists the packages",
        ),
        pytest.param(
            "mkdir .venv; ls -d */ > .venv/__editable___shop_finder.py; ln -s .venv/*.py out",
            {"tax/rates.py": ""},
            id="setuptools lists a package with no __init__.py",
        ),
        pytest.param(
            "mkdir .venv; ls -d */ > .venv/__editable___shop_finder.py; ln -s .venv/*.py out",
            {"src/app.txt": None},
            id="setuptools has not listed one",
        ),
        pytest.param(
            "mkdir node_modules; ln src/app.txt node_modules; ln -s node_modules/app.txt out",
            {"src/app.txt": "newer\n"},
            id="it links a file without reading it",
        ),
    ],
)
def test_an_install_is_done_again_where_what_it_took_has_changed(shop, script, change):
    shop.start("sh setup.sh", shop.showing("cat out out/*"), {"setup.sh": script})
    on_branch, on_base = shop.branch_then_base(change)
    assert on_branch != on_base
    assert shop.installs == 2


def test_what_an_install_generated_from_unchanged_files_stays(shop):
    setup = "mkdir dist; cat src/* > dist/app; echo edited >> note; git config user.name Tests"
    shop.start(setup, shop.showing("cat dist/app note; git config --local user.name"), {"note": "note\n"})
    assert shop.branch_then_base({"other": "x"}) == ["app\nnote\nedited\nTests\n"] * 2
    assert shop.installs == 1


def test_an_install_that_sets_up_huskys_hooks_is_not_done_again_for_a_new_file(shop):
    shop.start(f"ls . src; mkdir -p .husky/_; touch .husky/_/pre-commit; {FROM_THE_LOCK}", shop.showing("true"))
    shop.branch_then_base({"src/new.txt": "new\n"})
    assert shop.installs == 1


def test_a_dependencys_file_of_the_same_name_and_size_is_no_copy_of_a_source(shop):
    shop.start("mkdir node_modules; echo lib > node_modules/$(ls src)", shop.showing("true"))
    shop.branch_then_base({"src/app.txt": "new\n"})
    assert shop.installs == 1


def test_an_install_that_asks_git_for_a_version_is_not_done_again(shop):
    shop.start(f"git describe --always --dirty && git status --short && {FROM_THE_LOCK}", shop.showing("true"))
    shop.branch_then_base({"src/app.txt": "new\n"})
    assert shop.installs == 1


def test_git_sees_an_edit_that_keeps_a_files_size(shop):
    shop.start(test=shop.showing("git diff-index --name-only HEAD; echo APP > src/app.txt; git diff --name-only"))
    assert shop.branch_then_base({"a": "x"}) == ["src/app.txt\n"] * 2


def test_a_file_that_the_install_removes_is_missing_for_every_tree(shop):
    shop.start("rm src/app.txt", shop.showing("cat src/app.txt"))
    assert shop.branch_then_base({"a": "x"}) == ["", ""]


def test_where_reads_cannot_be_seen_each_tree_is_installed(shop, mocker):
    mocker.patch("merge_gate.checks.folders.reuse.shows_reads", return_value=False)
    shop.start(test=shop.showing("cat node_modules/installed"))
    assert shop.branch_then_base({"a": "x"}) == ["one\n", "one\n"]
    assert shop.installs == 2


def test_bytecode_stays_only_where_its_source_does(shop):
    sources = {"src/same.py": "A = 1\n", "src/edited.py": "A = 1\n"}
    test = shop.showing(f"ls */__pycache__/*; {sys.executable} -m compileall -q .")
    shop.start(f"{FROM_THE_LOCK}; touch node_modules/package.py", test, sources)
    _, on_base = shop.branch_then_base({"src/edited.py": "A = 2\n", "src/new.py": ""})
    assert re.findall(r"__/(\w+)", on_base) == ["package", "same"]


def test_a_test_that_removes_its_own_folder_does_not_stop_the_next(shop):
    shop.start(test=shop.showing('cat node_modules/installed; rm -r "$PWD"'))
    assert shop.branch_then_base({"a": "x"}) == ["one\n", "one\n"]


def test_a_link_that_a_test_left_is_not_followed(shop, tmp_path):
    precious = Repo(tmp_path / "precious")
    precious.write({"app.txt": "mine\n"})
    shop.start(test=shop.showing(f"cat src/app.txt; rm -r src; ln -s {precious} src"))
    assert shop.branch_then_base({"a": "x"}) == ["app\n", "app\n"]
    assert precious.read("app.txt") == "mine\n"


def test_few_folders_are_kept_and_none_outlasts_the_run(cli, shop, project, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    shop.start(test=f"ls -d ../../*/work | wc -l >> {tmp_path}/counts; test ! -f bad")
    since = project.author.sha()
    for number in range(16):
        project.land({"package-lock.json": f"{number}\n"} | ({"bad": "x"} if number == 5 else {}))
    assert cli("guard", "-C", project.author, "--since", since)["culpritSha"]
    assert max(map(int, (tmp_path / "counts").read_text().split())) == MOST_FOLDERS < shop.installs
    assert os.listdir(tempfile.tempdir) == []


def test_every_tree_has_the_same_path_by_which_outside_caches_go(shop):
    shop.start(test=shop.showing("pwd"))
    on_branch, on_base = shop.branch_then_base({"a": "x"})
    assert on_branch == on_base
    assert not Path(on_base.strip()).exists()
