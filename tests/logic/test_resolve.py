"""resolve, by rules and by regenerating, and where its result goes."""

import os

import pytest

from tests.support.agent import follow
from tests.support.repos import Executable, Repo, lines
from tests.support.resolving import (
    DISPUTE,
    KEEP_BOTH,
    LIST,
    PAGE,
    Resolver,
    how,
    on_the_ancestor,
    says_why,
    together,
    writes,
)

MANIFEST = '{{\n  "dependencies": {{\n    "a": "1"{}\n  }}\n}}\n'.format


@pytest.fixture
def resolve(cli, project):
    return Resolver(cli, project)


def configured(text):
    return on_the_ancestor({".merge-gate.toml": text})


def test_a_rule_gives_a_merge_commit_of_the_branch_and_then_the_base(resolve, project):
    _, head, base = project.diverge(*LIST)
    report = resolve()
    assert resolve.read("README.md") == PAGE("- Queue\n- Cron\n")
    assert resolve.repo.git("log", "-1", "--format=%H %P", "resolved") == f"{report['commitSha']} {head} {base}"
    assert (report["files"][0]["rule"], report["validation"]["tested"]) == ("list-entries", False)
    assert "No test ran" in report["message"]


@pytest.mark.parametrize(("sides", "flags", "status"), [(LIST, ["--dry-run"], "resolved"), (LIST[:2], [], "clean")])
def test_a_dry_run_and_a_clean_merge_write_nothing(resolve, project, sides, flags, status):
    project.diverge(*[*sides, {"other": "x"}][:3])
    before = project.author.fingerprint()
    report = resolve(*flags)
    assert (report.code, report["status"], report["commitSha"]) == (0, status, None)
    assert project.author.fingerprint() == before


def test_one_file_that_is_left_blocks_all_and_the_directive_is_about_it_alone(resolve, project):
    project.diverge(*together(LIST, DISPUTE))
    report = resolve()
    assert (report.code, how(report)) == (1, {"README.md": "rule", "app.txt": None})
    assert "app.txt" in report["taskDirective"]
    assert "README.md" not in report["taskDirective"]


def test_a_file_that_is_partly_settled_may_end_in_a_hunk_with_no_line_break(resolve, project):
    project.diverge(*({"README.md": side["README.md"] + end} for side, end in zip(LIST, "abc", strict=True)))
    assert "No rule settles 1 file" in resolve.why_blocked()


def test_the_directive_for_what_is_left_can_be_followed(resolve, project):
    project.diverge(*together(LIST, DISPUTE))
    follow(resolve()["taskDirective"], project.clone())
    assert project.origin.sha("feature^2") == project.origin.sha("main")


@pytest.mark.parametrize("setting", ["rules = []", 'rules = "keyed-entries"', 'never = ["*.md"]'])
def test_the_bases_config_turns_rules_off_and_the_branch_cannot_turn_them_on(resolve, project, setting):
    project.diverge(*together(LIST, configured(f"[resolve]\n{setting}\n")))
    project.push("feature", {".merge-gate.toml": None})
    assert "No rule settles" in resolve.why_blocked()


@pytest.mark.parametrize(
    "config",
    ['[resolve]\nnever = ["*.md"', '[resolve]\nnevr = "*.md"', '[reslove]\nnever = "*.md"', b"# caf\xe9\n"],
)
def test_nothing_is_resolved_under_a_config_that_cannot_be_read(resolve, project, config):
    project.diverge(*LIST)
    project.land({".merge-gate.toml": config})
    report = resolve()
    assert report.error["code"] == "INVALID_CONFIG"
    assert report.code == 2


def test_a_faulty_config_stops_a_dry_run_and_both_halves_of_a_prepared_resolution(resolve, project, tmp_path):
    project.diverge(*LIST)
    assert resolve("--prepare", tmp_path / "before")["status"] == "prepared"
    project.land({".merge-gate.toml": "[resolve]\nnever = 7\n"})
    for flags in (["--dry-run"], ["--prepare", tmp_path / "after"], ["--continue", tmp_path / "before"]):
        assert resolve(*flags).error["code"] == "INVALID_CONFIG"
    assert not (tmp_path / "after").exists()


def test_a_misspelt_rule_is_named(resolve, project):
    project.diverge(*together(LIST, configured('[resolve]\nrules = ["list-entry"]\n')))
    assert "Did you mean 'list-entries'?" in resolve()["warnings"][0]


def test_the_tests_see_the_result_and_a_failure_blocks(resolve, project):
    project.diverge(*LIST)
    assert "The test failed" in resolve.why_blocked("--test", "! grep Queue README.md")
    assert resolve("--test", "grep Queue README.md && grep Cron README.md")["validation"]["tested"]


def test_tests_that_were_asked_for_and_cannot_run_are_no_pass(resolve, project):
    project.diverge(*LIST)
    assert resolve("--checks", "test").error["code"] == "TESTS_NOT_RUN"


def test_a_use_of_a_removed_name_blocks_where_no_test_ran(resolve, project):
    names = (
        {"prices.py": "def net():\n    pass\n\n\ndef gross():\n    pass\n"},
        {"cart.py": "from prices import net\n"},
        {"prices.py": "def gross():\n    pass\n"},
    )
    project.diverge(*together(LIST, names))
    assert "cart.py" in resolve.why_blocked()
    assert resolve("--test", "true")["status"] == "resolved"


@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_the_current_branch_moves_and_unsaved_edits_stay(cli, project, method):
    project.diverge(*together(LIST, on_the_ancestor({"notes": "saved\n"})))
    clone = project.clone("feature")
    clone.write({"notes": "unsaved\n"})
    report = cli("resolve", "-C", clone, "--method", method)
    assert clone.sha("feature") == report["commitSha"]
    assert (clone.read("README.md"), clone.read("notes")) == (PAGE("- Queue\n- Cron\n"), "unsaved\n")
    assert clone.git("status", "--porcelain") == "M notes"


def test_an_unsaved_edit_that_is_in_the_way_blocks_and_stays(cli, project):
    _, head, _ = project.diverge(*LIST)
    clone = project.clone("feature")
    clone.write({"README.md": "unsaved\n"})
    assert cli("resolve", "-C", clone).code == 1
    assert (clone.sha(), clone.read("README.md")) == (head, "unsaved\n")


def test_a_worktrees_path_names_its_branch_whose_files_move_too(cli, project, tmp_path):
    project.diverge(*LIST)
    worktree = Repo(tmp_path / "tree")
    project.author.git("worktree", "add", "-q", worktree, "feature")
    assert cli("resolve", "-C", project.author, "--head", worktree)["commitSha"] == worktree.sha("feature")
    assert worktree.git("status", "--porcelain") == ""


def test_an_existing_branch_is_never_overwritten(cli, project):
    project.diverge(*LIST)
    assert "exists" in cli("resolve", "-C", project.author, "--head", "feature", "--branch", "main").error["message"]


def test_a_rebase_keeps_each_commit_and_asks_the_agent_once(resolve, project):
    project.diverge(*together(LIST, DISPUTE))
    project.push("feature", {"app.txt": lines(l5="branch again", l12="own work")}, "Second")
    project.push("feature", {"new": "x\n"}, "Third")
    assert resolve("--method", "rebase", "--agent", KEEP_BOTH)["agentRuns"] == 1
    assert resolve.repo.git("log", "--format=%s", "main..resolved").split("\n") == [
        "Third",
        "Second",
        "Change the branch",
    ]
    assert "branch again\nbase\n" in resolve.read("app.txt")
    assert "<<<<" not in resolve.repo.git("log", "-p", "main..resolved")


def test_commits_that_landed_by_a_squash_are_left_out(resolve, project):
    project.diverge({"f": lines()}, {"f": lines(l5="parent")}, {"f": lines(l5="parent")})
    project.push("feature", {"f": lines(l5="child")})
    assert resolve()["files"][0]["rule"] == "landed-parent"
    assert resolve.read("f") == lines(l5="child")


def test_line_ends_encoding_and_mode_are_kept(resolve, project):
    ancestor, branch, base = (each["README.md"].replace("\n", "\r\n").replace("Basic", "Caf\xe9") for each in LIST)
    project.diverge(*({"README.md": text.encode("latin-1")} for text in (ancestor, branch, base)))
    project.author.git("update-index", "--chmod=+x", "README.md")
    (project.author.path / "README.md").chmod(0o755)
    project.land({})
    resolve()
    assert b"Caf\xe9\r\n- Queue\r\n- Cron\r\n" in resolve.repo.run("show", "resolved:README.md").stdout
    assert resolve.repo.git("ls-tree", "resolved", "README.md").startswith("100755")


def with_packages(*added):
    manifest = MANIFEST("".join(f',\n    "{name}": "{version}"' for name, version in added))
    return {"package.json": manifest, "package-lock.json": f"locked\n{manifest}"}


@pytest.fixture
def npm(tmp_path, monkeypatch):
    def install(script="(echo locked; cat package.json) > package-lock.json"):
        Repo(tmp_path).write({"bin/npm": Executable(f'#!/bin/sh\ntest -z "$GITHUB_TOKEN" || exit 9\n{script}\n')})

    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GITHUB_TOKEN", "a-token")
    install()
    return install


def test_a_lock_is_regenerated_from_the_merged_manifest(resolve, project, npm):
    project.diverge(with_packages(), with_packages(("c", 3)), with_packages(("b", 2)))
    assert how(resolve("--checks", "markers")) == {"package.json": "rule", "package-lock.json": "regenerate"}
    assert resolve.read("package-lock.json") == with_packages(("b", 2), ("c", 3))["package-lock.json"]


def test_the_bases_lock_stands_if_the_base_has_the_branchs_package_too(resolve, project, npm):
    base = with_packages(("b", 2), ("c", 3))
    project.diverge(with_packages(), with_packages(("b", 2)), base)
    assert resolve("--checks", "markers")["status"] == "resolved"
    assert resolve.read("package-lock.json") == base["package-lock.json"]


@pytest.mark.parametrize("version", [2, 3, 4])
def test_a_lock_is_regenerated_after_the_agent_has_decided_its_manifest(resolve, project, npm, version):
    project.diverge(with_packages(), with_packages(("b", 3)) | {"new": "x"}, with_packages(("b", 2)))
    decided = with_packages(("b", version))
    agent = f"{writes('package.json', decided['package.json'])}; {says_why('package.json')}"
    report = resolve("--checks", "markers", "--agent", agent)
    assert how(report) == {"package.json": "agent", "package-lock.json": "regenerate"}
    assert resolve.read("package-lock.json") == decided["package-lock.json"]


@pytest.mark.parametrize(("script", "said"), [("echo offline; exit 1", "offline"), ("true", "would lose")])
def test_a_lock_that_its_tool_did_not_write_is_left(resolve, project, npm, script, said):
    npm(script)
    project.diverge(with_packages(), with_packages(("c", 3)), with_packages(("b", 2)))
    assert said in resolve.why_blocked("--checks", "markers")


def test_a_lock_is_left_if_its_tool_is_missing_or_the_branch_changed_no_manifest(resolve, project):
    sides = [{"mix.lock": f"{side}\n", "web/Podfile.lock": f"{side}\n"} for side in ("old", "branch", "base")]
    project.diverge(sides[0], sides[1] | {"mix.exs": "x"}, sides[2])
    reasons = resolve.why_blocked()
    assert "needs mix" in reasons
    assert "no manifest" in reasons


def test_a_configured_file_is_regenerated_and_nothing_else_that_its_command_writes_is_taken(resolve, project):
    config = '[conflicts]\nregenerate = { "index" = "ls pages > index; touch stray; echo x > kept" }\n'
    project.diverge(
        {".merge-gate.toml": config, "pages/a": "", "index": "a\n", "kept": "kept\n"},
        {"pages/c": "", "index": "a\nc\n"},
        {"pages/b": "", "index": "a\nb\n"},
    )
    assert how(resolve()) == {"index": "regenerate"}
    assert (resolve.read("index"), resolve.read("kept"), resolve.read("stray")) == ("a\nb\nc\n", "kept\n", "")


def test_a_token_that_straddles_the_cut_of_a_regenerating_log_is_hidden(resolve, project, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "ghs_0123456789abcdef")
    (tmp_path / "log").write_text("ghs_0123456789abcdef" + "x" * 990)
    config = f'[conflicts]\nregenerate = {{ "index" = "cat {tmp_path}/log; false" }}\n'
    project.diverge({".merge-gate.toml": config, "index": "a\n"}, {"index": "b\n"}, {"index": "c\n"})
    reasons = resolve.why_blocked()
    assert ("x" * 990 in reasons, "abcdef" in reasons) == (True, False)


def test_a_rebase_overwrites_no_ignored_file(cli, project):
    ancestor, branch, base = together(LIST, on_the_ancestor({".gitignore": "local.cfg\n"}))
    project.diverge(ancestor, branch, base | {".gitignore": "", "local.cfg": "the base's\n"})
    clone = project.clone("feature")
    clone.write({"local.cfg": "my only copy\n"})
    assert cli("resolve", "-C", clone, "--method", "rebase")["status"] == "blocked"
    assert clone.read("local.cfg") == "my only copy\n"


def test_a_rebase_keeps_what_is_staged(cli, project):
    project.diverge(*together(LIST, on_the_ancestor({"notes": "old\n"})))
    clone = project.clone("feature")
    clone.write({"notes": "staged\n"})
    clone.git("add", "notes")
    clone.write({"notes": "edited again\n"})
    assert cli("resolve", "-C", clone, "--method", "rebase")["status"] == "resolved"
    assert (clone.git("show", ":notes"), clone.read("notes")) == ("staged", "edited again\n")


@pytest.mark.parametrize(("folder", "is_joined"), [("src", False), ("sr", True)])
def test_only_the_settings_above_a_file_say_how_its_imports_are_written(resolve, project, folder, is_joined):
    settings = {f"{folder}/setup.cfg": "[isort]\nforce_single_line = true\n"}
    imports = ("", "from cart import add\n", "from cart import clear\n")
    ancestor, branch, base = ({"src/shop.py": f"import os\n{each}"} for each in imports)
    project.diverge(ancestor | settings, branch, base)
    assert how(resolve("--checks", "markers")) == {"src/shop.py": "rule"}
    assert ("," in resolve.read("src/shop.py")) is is_joined
