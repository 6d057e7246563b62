"""validate: which languages run, what is checked out for them, and that they never see the user's checkout."""

import hashlib
import os
import shutil
import sys
import tempfile
import venv

import pytest

from merge_gate.adapters.git.submodules import resolve_url
from merge_gate.checks.recipes import Folder, choose_projects
from tests.support.repos import Project, Submodule

NODE = '{"scripts": {"test": "jest"}}'
NO_BUG = '[ "$1" != test ] || [ ! -e bug ]'


def validate(cli, repo, *options):
    return cli("validate", "-C", repo, "--head", "origin/feature", "--checks", "build,test", *options)


def layout(files):
    folders = {}
    for path, text in files.items():
        folders.setdefault(os.path.dirname(path) or ".", {})[os.path.basename(path)] = text.encode()
    return {name: Folder(found) for name, found in folders.items()}


@pytest.mark.parametrize(
    ("files", "on_base", "expected"),
    [
        ({"package.json": NODE, "go.mod": "", "sub/Cargo.toml": ""}, {}, ["npm in .", "go in ."]),
        ({"web/package.json": NODE, "api/go.mod": "", "docs/requirements.txt": ""}, {}, ["go in api", "npm in web"]),
        ({"package.json": "{}", "api/go.mod": ""}, {}, ["go in api"]),
        ({"go.mod": "", "Makefile": "test: unit\n\nunit:\n\t$(GO) test\n"}, {}, ["go in ."]),
        ({"go.mod": "", "Makefile": "test:\n\t./c-tests\n"}, {}, ["go in .", "make in ."]),
        ({"Makefile": "test:\n\tcd a && go test\n", "a/go.mod": "", "b/go.mod": ""}, {}, ["make in .", "go in b"]),
        ({"package.json": NODE}, {"api/go.mod": ""}, ["npm in .", "go in api"]),
        ({"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "", "web/package.json": NODE}, {}, ["pnpm in web"]),
        ({"pnpm-lock.yaml": "", "web/package.json": NODE}, {}, ["npm in web"]),
        ({"package.json": NODE, "bun.lockb": ""}, {}, ["bun in ."]),
        ({"pyproject.toml": "", "uv.lock": ""}, {}, ["uv in ."]),
        ({"pyproject.toml": "", "poetry.lock": ""}, {}, ["poetry in ."]),
    ],
)
def test_which_projects_are_tested(files, on_base, expected):
    projects = choose_projects(layout(files), layout(on_base))
    assert [f"{each.toolchain.program} in {each.folder}" for each in projects if each.toolchain.test] == expected


@pytest.mark.parametrize(
    ("npm", "go", "status", "base_fails"),
    [
        ("true", "true", "passed", None),
        ("true", NO_BUG, "failed", False),
        ("exit 127", "true", "skipped", None),
        ("exit 127", NO_BUG, "failed", False),
        ('[ "$1" != test ]', NO_BUG, "failed", False),
        ('[ "$1" != test ]', "true", "failed", True),
    ],
)
def test_every_language_counts(cli, project, programs, npm, go, status, base_fails):
    programs(npm=npm, go=go)
    project.diverge({"web/package.json": NODE, "my api/go.mod": ""}, {"my api/bug": "x"}, {})
    report = validate(cli, project.author)
    if status == "skipped":
        assert "node in web: A program" in report.stderr
    else:
        assert (report["checks"][-1]["status"], report["checks"][-1]["baseFails"]) == (status, base_fails)


def test_a_failed_build_is_not_blamed_on_a_base_whose_tests_fail(cli, project):
    project.diverge({"x": "x"}, {"bug": "x"}, {})
    build = validate(cli, project.author, "--build", "test ! -e bug", "--test", "false")["checks"][1]
    assert (build["status"], build["baseFails"]) == ("failed", False)


def test_without_bun_npm_runs_with_a_warning(cli, project, programs, mocker):
    programs(npm="true")
    mocker.patch("shutil.which", lambda name: None if name == "bun" else name)
    project.diverge({"package.json": NODE, "bun.lock": ""}, {"a": "x"}, {})
    report = validate(cli, project.author)
    assert report["checks"][-1]["command"].endswith("npm test")
    assert "bun.lock names bun" in report.stderr


@pytest.mark.parametrize(
    ("url", "parent", "expected"),
    [
        ("../lib.git", "https://host/acme/shop.git/", "https://host/acme/lib.git"),
        ("../../other/lib", "git@host:acme/shop", "git@host:other/lib"),
        ("./lib", "/srv/shop", "/srv/shop/lib"),
    ],
)
def test_relative_submodule_urls(url, parent, expected):
    assert resolve_url(url, parent) == expected


def with_submodule(name, url, sha):
    return {".gitmodules": f'[submodule "{name}"]\npath = {name}\nurl = {url}\n', name: Submodule(sha)}


def test_nested_submodules_come_from_their_remotes_or_the_checkout(cli, project, tmp_path):
    inner, outer = Project(tmp_path / "inner"), Project(tmp_path / "outer")
    pinned = outer.start(with_submodule("inner", inner.origin, inner.start({"value": "deep"})))
    project.diverge(with_submodule("lib", "../../../outer/server/acme/shop.git", pinned), {"a": "x"}, {})
    clone = project.clone()
    command = ("--test", "cat lib/inner/value; git status -s")
    assert validate(cli, clone, *command)["checks"][-1]["log"] == "deep"
    offline = validate(cli, clone, *command, "--no-fetch", "--no-cache")
    assert (offline.code, "the submodule lib" in offline.stdout) == (2, True)
    clone.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")
    before = clone.fingerprint()
    assert validate(cli, clone, *command, "--no-fetch", "--no-cache")["checks"][-1]["log"] == "deep"
    assert clone.fingerprint() == before


@pytest.mark.parametrize("kept_in", ["checkout", "remote", "nowhere"])
def test_lfs_files(cli, project, kept_in):
    oid = hashlib.sha256(b"large").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 5\n"
    project.diverge({".gitattributes": "*.bin filter=lfs -text\n"}, {"data/a.bin": pointer}, {})
    clone = project.clone()
    if store := {"checkout": clone.path / ".git", "remote": project.origin.path}.get(kept_in):
        folder = store / "lfs/objects" / oid[:2] / oid[2:4]
        folder.mkdir(parents=True)
        (folder / oid).write_text("large")
    before = clone.fingerprint()
    report = validate(cli, clone, "--test", "cat data/a.bin; git status -s")
    if store:
        assert report["checks"][-1]["log"] == "large"
    else:
        assert (report.code, "the LFS file data/a.bin" in report.stdout) == (2, True)
    assert clone.fingerprint() == before


FINDER = """import sys, importlib.util
class Finder:
    def find_spec(name, path, target=None):
        return importlib.util.spec_from_file_location(name, '{src}/shop.py') if name == 'shop' else None
sys.meta_path.append(Finder)
"""
PRINT = "-c 'import shop; print(shop.PRICE)'"


@pytest.fixture
def shop(project):
    project.diverge({"src/shop.py": "PRICE = 1\n"}, {"src/shop.py": "PRICE = 2\n"}, {})
    return project.author


def install_editable(shop, files):
    folder = shop.path / ".venv"
    venv.create(folder, symlinks=True)
    for name, text in files.items():
        (next(folder.glob("lib/*/site-packages")) / name).write_text(text.format(src=shop.path / "src"))
    return folder / "bin/python"


@pytest.mark.parametrize("prefix", ["", "PYTHONPATH=other "])
@pytest.mark.parametrize(
    "files", [{"shop.pth": "{src}\n"}, {"shop.pth": "import __editable___shop\n", "__editable___shop.py": FINDER}]
)
def test_an_editable_install_leads_to_the_merged_code(cli, shop, files, prefix):
    python = install_editable(shop, files)
    assert validate(cli, shop, "--test", f"{prefix}{python} {PRINT}")["checks"][-1]["log"] == "2\n"


@pytest.mark.parametrize("prefix", ["PYTHONPATH=other", "env PYTHONPATH=other", "env 'PYTHONPATH=other'"])
def test_the_temporary_folder_may_have_a_space_in_its_name(cli, shop, tmp_path, monkeypatch, prefix):
    python = install_editable(shop, {"shop.pth": "{src}\n"})
    (tmp_path / "my files").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "my files"))
    assert validate(cli, shop, "--test", f"{prefix} {python} {PRINT}")["checks"][-1]["log"] == "2\n"


def test_a_strict_editable_install_leads_to_the_merged_code(cli, shop):
    links = shop.path / "build/__editable__.shop-1-py3-none-any"
    links.mkdir(parents=True)
    (links / "shop.py").symlink_to(shop.path / "src/shop.py")
    python = install_editable(shop, {"shop.pth": f"{links}\n"})
    assert validate(cli, shop, "--test", f"{python} {PRINT}")["checks"][-1]["log"] == "2\n"


def test_a_python_that_cannot_be_redirected_is_an_error(cli, shop, monkeypatch):
    python = install_editable(shop, {"shop.pth": "{src}\n"})
    monkeypatch.setenv("VIRTUAL_ENV", str(python.parent.parent))
    report = validate(cli, shop, "--test", f"{python} -I {PRINT}")
    assert (report.code, "shop.pth" in report.stdout) == (2, True)
    assert validate(cli, shop, "--test", "env -i true").code == 0


def test_variables_and_the_temporary_folder_do_not_lead_to_a_worktree(cli, shop, tmp_path, monkeypatch):
    shop.git("worktree", "add", "--detach", tmp_path / "second", "main")
    (shop.path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(shop.path / "tmp"))
    monkeypatch.setenv("TMPDIR", str(shop.path / "tmp"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "second/src"))
    monkeypatch.setenv("NODE_PATH", str(shop.path / "src"))
    command = f"{sys.executable} {PRINT}; cat $NODE_PATH/shop.py; pwd; echo $TMPDIR"
    log = validate(cli, shop, "--test", command)["checks"][-1]["log"]
    assert (log.startswith("2\nPRICE = 2\n"), str(shop) in log) == (True, False)


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_an_empty_lock_file_does_not_fail_the_install(cli, project, monkeypatch):
    monkeypatch.setenv("npm_config_offline", "true")
    manifest = '{"scripts": {"test": "true"}}'
    project.diverge({"package.json": manifest, "package-lock.json": ""}, {"a": "a"}, {})
    assert validate(cli, project.author)["tested"]
