"""The same answer from any kind of checkout, which is never written."""

import shutil
from pathlib import Path

import pytest

from tests.support.agent import follow
from tests.support.cli import run_cli
from tests.support.repos import SLUG, Project, Repo, Submodule, lines


def paths(report):
    return [conflict["filePath"] for conflict in report["conflicts"]]


def grow(project, branch, commits):
    """Many commits at once."""
    stream = f"reset refs/heads/{branch}\nfrom {project.author.sha(branch)}\n" + "".join(
        f"commit refs/heads/{branch}\ncommitter a <a@example.com> {1_800_000_000 + n} +0000\ndata 0\n"
        f"M 100644 inline {branch}.count\ndata {len(str(n))}\n{n}\n"
        for n in range(commits)
    )
    project.author.git("fast-import", "--quiet", stdin=stream.encode())
    project.author.git("reset", "-q", "--hard")
    project.publish(branch)


@pytest.mark.parametrize("distance", [60, 400])
def test_a_shallow_checkout_is_deepened(cli, project, distance):
    ancestor, _, _ = project.conflict()
    for branch in ("main", "feature"):
        grow(project, branch, distance)
    clone = project.clone("feature", "--depth=1")
    clone.commit({"local": "not pushed"})
    before = clone.fingerprint()
    report = cli("pre-push", "-C", clone)
    assert (paths(report), report["conflicts"][0]["baseCommitSha"]) == (["app.txt"], ancestor)
    assert clone.fingerprint() == before


def test_a_shallow_checkout_that_cannot_be_deepened_is_an_error(cli, project):
    project.conflict()
    clone = project.clone("feature", "--depth=1", "--no-single-branch")
    shutil.rmtree(project.origin)
    assert cli("pre-push", "-C", clone).error["code"] == "REMOTE_UNREACHABLE"
    assert cli("pre-push", "-C", clone, "--no-fetch").error["code"] == "HISTORY_INCOMPLETE"


def test_a_shallow_history_that_shows_a_wrong_ancestor(cli, project):
    """Both tips merged an old side branch, which is in view; the true ancestor is far behind them."""
    project.start({"f": lines()})
    project.push("side", {"side": "x"})
    project.author.git("switch", "-q", "main")
    project.author.git("merge", "-q", "--no-ff", "side")
    ancestor = project.land({"f": lines(l5="shared")})
    project.push("feature", {"f": lines(l5="branch")})
    for branch in ("main", "feature"):
        grow(project, branch, 70)
        tip = project.author.git("commit-tree", "-m", "Merge", "-p", branch, "-p", "side", f"{branch}^{{tree}}")
        project.author.git("update-ref", f"refs/heads/{branch}", tip)
        project.publish(branch)
    clone = project.clone("feature", "--depth=5", "--no-single-branch")
    assert clone.git("merge-base", "HEAD", "origin/main") != ancestor
    assert cli("pre-push", "-C", clone)["status"] == "clean"


def test_a_partial_clone(cli, project):
    project.conflict()
    clone = project.clone("feature", "--filter=blob:none")
    before = clone.fingerprint()
    assert cli("pre-push", "-C", clone)["conflicts"][0]["remoteShadowContent"] == lines(l5="base")
    assert clone.fingerprint() == before


def test_the_default_branch_is_the_remotes(cli, tmp_path):
    project = Project(tmp_path / "other", default="trunk")
    project.conflict()
    report = cli("pre-push", "-C", project.clone("feature"))
    assert (report["base"], report["status"]) == ("trunk", "conflict")


@pytest.mark.parametrize(
    "spelling", [None, "main", " main ", "origin/main", "refs/heads/main", "refs/remotes/origin/main"]
)
def test_a_stale_local_base_does_not_decide(cli, project, spelling):
    project.start({"f": lines()})
    clone = project.clone()
    clone.git("switch", "-q", "-c", "work")
    clone.commit({"f": lines(l5="branch")})
    base = project.land({"f": lines(l5="base")})
    named = ["--base", spelling] if spelling else []
    report = cli("pre-push", "-C", clone, *named)
    assert (report["status"], report["baseSha"], report["base"]) == ("conflict", base, "main")
    assert cli("pre-push", "-C", clone, "--no-fetch", *named)["status"] == "clean"


def test_the_base_can_be_a_commit_id(cli, project):
    ancestor = project.start({"f": lines()})
    project.push("feature", {"f": lines(l5="branch")})
    clone = project.clone("feature")
    unfetched = project.land({"f": lines(l5="base")})
    assert cli("pre-push", "-C", clone, "--base", unfetched)["status"] == "conflict"
    assert cli("pre-push", "-C", clone, "--base", ancestor[:8])["baseSha"] == ancestor


def test_with_no_remote_the_base_is_local(cli, project):
    project.conflict()
    project.author.git("remote", "remove", "origin")
    project.author.git("switch", "-q", "feature")
    assert cli("pre-push", "-C", project.author)["status"] == "conflict"
    assert cli("pre-push", "-C", project.author, "--base", "main~1")["status"] == "clean"


def test_the_working_tree_counts_with_everything_that_is_not_ignored(cli, project):
    names = ["staged", "unstaged", "deleted"]
    project.start({".gitignore": "ignored\n", **{name: f"{name}\n" for name in names}})
    clone = project.clone()
    project.land({**dict.fromkeys([*names, "untracked"], "base\n"), "ignored": "base\n", ".gitignore": ""})
    clone.write({"staged": "mine\n"})
    clone.git("add", "staged")
    clone.write({"unstaged": "mine\n", "untracked": "mine\n", "ignored": "mine\n", "deleted": None})
    clone.git("init", "-q", "nested")
    before = clone.fingerprint()
    report = cli("pre-push", "-C", clone)
    assert (paths(report), report["headSha"]) == (["deleted", "staged", "unstaged", "untracked"], clone.sha())
    assert cli("pre-push", "-C", clone, "--head", "HEAD")["status"] == "clean"
    assert clone.fingerprint() == before


def test_files_outside_a_sparse_checkout_are_not_deletions(cli, project):
    project.start({"in/f": "a\n", "out/f": "a\n"})
    clone = project.clone()
    clone.git("sparse-checkout", "set", "in")
    clone.write({"in/f": "mine\n"})
    project.land({"out/f": "base\n"})
    assert cli("pre-push", "-C", clone)["status"] == "clean"


def test_a_merge_that_is_resolved_but_not_committed_counts(cli, project):
    project.conflict()
    clone = project.clone("feature")
    clone.run("merge", "origin/main")
    assert cli("pre-push", "-C", clone).error["code"] == "UNFINISHED_MERGE"
    clone.write({"app.txt": lines(l5="both")})
    clone.git("add", "app.txt")
    assert cli("pre-push", "-C", clone)["status"] == "clean"


def test_the_same_answer_from_anywhere(cli, project, tmp_path, monkeypatch):
    project.diverge({"d/f": lines()}, {"d/f": lines(l5="branch")}, {"d/f": lines(l5="base")})
    clone = project.clone("feature")
    expected = cli("pre-push", "-C", clone).json
    assert cli("pre-push", "-C", clone.path / "d").json == expected
    assert cli("-C", project.clone("feature", "--bare"), "pre-push").json == expected
    other = project.clone()
    other.git("worktree", "add", "-q", tmp_path / "linked", "feature")
    in_worktree = cli("pre-push", "-C", tmp_path / "linked").json  # its directive names the worktree
    assert in_worktree | {"taskDirective": ""} == expected | {"taskDirective": ""}
    before = clone.fingerprint()
    monkeypatch.chdir(clone)
    for name, value in {
        "GIT_DIR": ".git",
        "GIT_INDEX_FILE": ".git/index",
        "GIT_WORK_TREE": ".",
        "GIT_DIFF_OPTS": "-u9",
    }.items():
        monkeypatch.setenv(name, value)
    assert cli("pre-push").json == expected
    assert clone.fingerprint() == before


def test_the_users_config_changes_nothing(cli, project):
    project.diverge({"f": lines()}, {"f": lines(l5="branch")}, {"f": None, "g": lines(l5="base")})
    expected = cli("pre-push", "-C", project.clone("feature")).json
    (Path.home() / ".gitconfig").write_text(
        "[color]\nui = always\n[core]\npager = false\nautocrlf = true\nsafecrlf = true\nsplitIndex = true\n"
        "[commit]\ngpgSign = true\n[diff]\nnoprefix = true\nexternal = false\n[log]\nshowSignature = true\n"
        "[merge]\nrenames = false\nconflictStyle = zdiff3\n[user]\nuseConfigOnly = true\n[fetch]\nprune = true\n"
    )
    clone = project.clone("feature")
    assert b"\r\n" in (clone.path / "f").read_bytes()
    (clone.path / "f").touch()
    before = clone.fingerprint()
    assert cli("pre-push", "-C", clone).json == expected
    assert clone.fingerprint() == before


def test_a_remote_is_reached_as_the_users_git_reaches_it(cli, project):
    project.conflict()
    clone = project.clone("feature")
    clone.git("remote", "set-url", "origin", "work:shop.git")
    clone.git("config", f"url.{project.origin.path.parent}/.insteadOf", "work:")
    assert cli("pre-push", "-C", clone)["status"] == "conflict"
    clone.git("remote", "set-url", "origin", f"../server/{SLUG}.git")
    assert cli("pre-push", "-C", clone)["status"] == "conflict"


@pytest.mark.parametrize("spelling", [SLUG, f"https://github.com/{SLUG}/pull/7", f"git@github.com:{SLUG}.git"])
def test_with_no_checkout_history_comes_from_the_server(cli, project, github, spelling):
    project.conflict()
    assert paths(cli("pre-push", "--repo", spelling, "--head", "feature")) == ["app.txt"]


def test_our_token_replaces_the_header_that_a_checkout_step_left(cli, project, github):
    project.conflict()
    clone = project.clone("feature", "--depth=1")
    clone.git("remote", "set-url", "origin", f"{github.url}/{SLUG}")
    clone.git("config", f"http.{github.url}/.extraheader", "AUTHORIZATION: basic b2xk")
    assert cli("pre-push", "-C", clone)["status"] == "conflict"


@pytest.mark.parametrize(
    ("options", "code", "said"),
    [
        (["--head", "nope"], "UNKNOWN_REF", "'nope'"),
        (["--head", "f" * 40], "UNKNOWN_REF", "f" * 40),
        (["--base", "mian"], "UNKNOWN_REF", "Did you mean 'main'?"),
        (["--base", "a:b"], "UNKNOWN_REF", "'a:b'"),
        (["--base", "f" * 40], "UNKNOWN_REF", "f" * 40),
        (["--base", "orphan"], "UNRELATED_HISTORIES", "share no commit"),
        (["--base=--upload-pack=x"], "INVALID_INPUT", "--base"),
        (["--head", "faeture"], "UNKNOWN_REF", "Did you mean 'feature'?"),
        (["--remote", "orign"], "INVALID_INPUT", "Did you mean 'origin'?"),
        (["--repo", "shop"], "INVALID_INPUT", "--repo: expected OWNER/NAME"),
        (["--pr", "seven"], "INVALID_INPUT", "--pr"),
        (["--strickt"], "INVALID_INPUT", "Did you mean '--strict'?"),
        (["-C", "missing"], "INVALID_INPUT", "does not exist"),
        (["-C", "."], "NOT_A_REPOSITORY", "not in a git repository"),
    ],
)
def test_bad_input_names_its_cause(cli, project, options, code, said):
    project.conflict()
    project.author.git("switch", "-q", "--orphan", "orphan")
    project.author.commit({"x": "x"})
    project.publish("orphan")
    error = cli("pre-push", "-C", project.clone("feature", "--depth=1"), *options).error
    assert error["code"] == code
    assert said in error["message"]


def test_a_password_in_the_remotes_url_is_not_repeated(cli, project):
    project.conflict()
    project.author.git("remote", "set-url", "origin", "http://user:hunter2@127.0.0.1:9/acme/shop")
    outcome = cli("pre-push", "-C", project.author)
    assert (outcome.error["code"], outcome.error["recoverable"]) == ("REMOTE_UNREACHABLE", True)
    assert "hunter2" not in outcome.stdout + outcome.stderr


def test_a_repository_with_no_commit(cli, tmp_path):
    Repo(tmp_path).git("init", "-q", "empty")
    assert "no commit" in cli("pre-push", "-C", tmp_path / "empty").error["message"]


@pytest.mark.parametrize(("script", "said"), [("echo git version 2.34.1", "2.34.1 is too old"), (None, "not found")])
def test_an_old_or_missing_git_is_refused(tmp_path, monkeypatch, script, said):
    if script:
        (tmp_path / "git").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    error = run_cli("pre-push").error
    assert (error["code"], said in error["message"]) == ("UNSUPPORTED_GIT", True)


def test_a_tilde_that_names_no_user_is_an_ordinary_missing_path(cli):
    assert "does not exist" in cli("pre-push", "-C", "~nobody-by-this-name/x").error["message"]


def test_the_only_remote_is_used_whatever_its_name(cli, project):
    project.start({"app.txt": lines()})
    clone = project.clone("main", "--origin=upstream")
    clone.write({"app.txt": lines(l5="branch")})
    project.land({"app.txt": lines(l5="base")})
    report = cli("pre-push", "-C", clone)
    assert (report["status"], "git merge upstream/main" in report["nextCommands"]) == ("conflict", True)
    assert "named 'origin'" in cli("pre-push", "-C", clone, "--remote", "origin").error["message"]
    clone.git("remote", "add", "mine", project.origin)
    assert "--remote upstream" in cli("pre-push", "-C", clone).error["suggestion"]
    assert cli("pre-push", "-C", clone, "--no-fetch")["status"] == "clean"


def test_a_base_on_another_remote_names_the_flag_for_it(cli, project):
    project.conflict()
    project.author.git("remote", "add", "upstream", project.origin)
    error = cli("pre-push", "-C", project.author, "--base", "upstream/main").error
    assert "--remote upstream --base main" in error["suggestion"]


def test_origin_head_is_the_default_branch(cli, project):
    project.conflict()
    assert cli("pre-push", "-C", project.clone("feature"), "--base", "origin/HEAD")["base"] == "main"


def test_with_no_remote_master_is_a_base_too(cli, tmp_path):
    project = Project(tmp_path / "old", default="master")
    project.conflict()
    project.author.git("remote", "remove", "origin")
    assert cli("pre-push", "-C", project.author, "--head", "feature")["base"] == "master"


@pytest.fixture
def behind(project):
    """A clone whose submodule is at a commit that the base has moved on from, and a new commit of the submodule."""
    project.start({".gitmodules": '[submodule "lib"]\npath = lib\nurl = ./lib\n', "f": "old\n"})
    clone = project.clone()
    clone.git("init", "-q", "lib")
    library = Repo(clone.path / "lib")
    old, current, newer, mine = (library.commit({"v": str(version)}) for version in range(4))
    for sha in (old, current):
        project.land({"lib": Submodule(sha)})
    clone.git("pull", "-q", "--no-recurse-submodules")
    clone.git("submodule", "init")
    project.land({"lib": Submodule(newer), "f": "base\n"})
    library.git("switch", "-q", "--detach", old)
    clone.git("switch", "-q", "-c", "feature")
    clone.git("config", "fetch.recurseSubmodules", "false")
    return clone, library, mine


@pytest.mark.parametrize(("command", "files"), [("pre-push", {"f": "branch\n"}), ("validate", {"bad": "x\n"})])
def test_a_directive_never_takes_a_submodule_back(cli, project, behind, command, files):
    clone, _, _ = behind
    clone.write(files)
    options = ["--test", "! grep -q x bad"] if command == "validate" else []

    def edit(clone):
        clone.write(dict.fromkeys(files, "good\n"))

    follow(cli(command, "-C", clone, *options)["taskDirective"], clone, edit=edit)
    assert project.origin.sha("feature:lib") == project.origin.sha("main:lib")


def test_a_submodule_that_was_not_updated_is_no_change(cli, behind):
    clone, library, mine = behind
    report = cli("pre-push", "-C", clone)
    assert (report["status"], "git submodule update" in report.stderr) == ("clean", True)
    clone.git("add", "lib")
    assert paths(cli("pre-push", "-C", clone)) == ["lib"]
    clone.git("reset", "-q")
    library.git("switch", "-q", "--detach", mine)
    assert paths(cli("pre-push", "-C", clone)) == ["lib"]


def test_half_of_a_rebase_is_not_judged_in_silence(cli, project):
    project.conflict()
    clone = project.clone("feature")
    clone.run("rebase", "origin/main")
    assert "`git rebase --abort`" in cli("format-ci", "-C", clone)["taskDirective"].partition("```sh")[0]
    clone.write({"app.txt": lines(l5="both")})
    clone.git("add", "app.txt")
    assert "rebase is in progress" in cli("pre-push", "-C", clone).stderr
