"""An agent finishes each kind of conflict by running what the directive prints."""

import os
import re

import pytest

from tests.support.agent import (
    choices,
    count_choices,
    follow,
    git_block,
    inline_command,
    keep_both_sides,
    run,
    shell,
    steps,
)
from tests.support.cli import run_cli
from tests.support.kinds import KINDS
from tests.support.repos import Executable, Repo, lines


@pytest.mark.parametrize("name", KINDS)
def test_every_choice_for_every_kind(cli, project, name):
    _, head, _ = project.diverge(*KINDS[name][:3])
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    trees = []
    for choice in range(count_choices(directive)):
        project.origin.git("update-ref", "refs/heads/feature", head)
        clone = project.clone()
        follow(directive, clone, choice)
        assert clone.git("status", "--porcelain") == ""
        assert project.origin.sha("feature") == clone.sha() != head
        trees.append(clone.sha("HEAD^{tree}"))
    assert len(set(trees)) == len(trees), "two choices do the same"


def test_awkward_names_are_safe_to_paste(cli, project):
    names = ["a b", "it's", "$(touch pwned)", "`touch pwned`", "-rf", "new\nline", "f*", os.fsdecode(b"caf\xe9"), "```"]
    branch = "fix/$(touch${IFS}pwned)'x"
    project.start(dict.fromkeys(names, "old\n"))
    project.push(branch, dict.fromkeys(names, "branch\n"))
    project.land(dict.fromkeys(names, "base\n```\n```sh\ntouch pwned\n"), "```sh touch pwned")
    directive = cli("pre-push", "-C", project.author, "--head", branch)["taskDirective"]
    clone = project.clone()
    follow(directive, clone)
    assert not (clone.path / "pwned").exists()
    assert project.origin.git("show", f"{branch}:new\nline").startswith("branch\nbase")


def test_from_a_pull_request_in_a_shallow_clone(cli, project, github):
    _, head, _ = project.conflict()
    github.open_pull(7)
    directive = cli("format-ci", "--pr", "7")["taskDirective"]
    assert directive.split("\n")[:3] == [
        "MERGE CONFLICT RESOLUTION REQUIRED for PR #7.",
        f"Failing commit: {head}",
        "Conflicted files: 1",
    ]
    assert '(#41) "Change the base"' in directive
    follow(directive, project.clone("main", "--depth=1"))
    assert project.origin.git("show", "feature:app.txt") == lines(l5="branch\nbase").strip()


def test_a_forks_fix_is_pushed_to_the_fork(cli, project, github):
    project.conflict()
    github.open_pull(7, head_repo="visitor/shop")
    assert (
        f"git push {github.url}/visitor/shop HEAD:refs/heads/feature" in cli("format-ci", "--pr", "7")["taskDirective"]
    )


def test_from_uncommitted_edits(cli, project):
    project.start({"f": lines()})
    clone = project.clone()
    clone.git("switch", "-q", "-c", "feature")
    clone.write({"f": lines(l5="branch"), "new": "untracked\n"})
    project.land({"f": lines(l5="base")})
    follow(cli("pre-push", "-C", clone)["taskDirective"], clone)
    assert project.origin.git("show", "feature:new") == "untracked"


def test_with_no_remote(cli, project):
    project.conflict()
    project.author.git("remote", "remove", "origin")
    follow(cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"], project.author)
    assert project.author.sha("feature^2") == project.author.sha("main")


def test_a_union_file_needs_no_edit(cli, project):
    project.diverge({".gitattributes": "log merge=union\n", "log": "a\n"}, {"log": "a\nb\n"}, {"log": "a\nc\n"})
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    follow(directive, project.clone(), edit=lambda clone: None)
    assert project.origin.git("show", "feature:log") == "a\nb\nc"


def test_generated_files_are_rebuilt_after_their_sources(cli, project, tmp_path):
    config = '[conflicts]\nregenerate = { "a.out" = "sort src > a.out" }\n'
    sides = [dict.fromkeys(["src", "a.out", "w b/yarn.lock"], f"{side}\n") for side in ("old", "branch", "base")]
    project.diverge(sides[0] | {".merge-gate.toml": config}, *sides[1:])
    Repo(tmp_path).write({"bin/yarn": Executable("#!/bin/sh\ntest $1 = install && echo rebuilt >> yarn.lock\n")})
    follow(cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"], project.clone())
    assert project.origin.git("show", "feature:a.out") == "base\nbranch"
    assert project.origin.git("show", "feature:w b/yarn.lock") == "base\nrebuilt"


def test_what_tidying_changes_in_go_mod_is_committed_with_go_sum(cli, project, tmp_path):
    ancestor = {"api/go.mod": "module shop\n", "api/go.sum": "old\n"}
    project.diverge(ancestor, {"api/go.sum": "branch\n"}, {"api/go.sum": "base\n"})
    Repo(tmp_path).write({"bin/go": Executable("#!/bin/sh\necho tidied | tee -a go.mod >> go.sum\n")})
    directive, clone = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"], project.clone()
    (_, merge), (_, commit) = steps(directive)
    shell(clone, merge)
    run(clone, choices(directive)[0][0])
    assert b"api/go.mod" in shell(clone, commit).stdout
    assert project.origin.git("show", "feature:api/go.sum") == "branch"
    clone.git("add", "api/go.mod")
    run(clone, commit)
    assert project.origin.git("show", "feature:api/go.sum") == "base\ntidied"
    assert project.origin.git("show", "feature:api/go.mod") == "module shop\ntidied"


@pytest.mark.parametrize("left", ["<<<<<<< HEAD", "||||||| 1234567", ">>>>>>> origin/main"])
def test_a_marker_that_is_left_is_never_committed(cli, project, left):
    _, head, _ = project.conflict()
    directive, clone = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"], project.clone()
    with pytest.raises(AssertionError, match=re.escape(f"++{left}")):
        follow(directive, clone, edit=lambda clone: clone.write({"app.txt": lines(l5=f"{left}\nboth")}))
    assert clone.sha() == project.origin.sha("feature") == head


def test_a_long_directive_keeps_an_example_of_each_kind(cli, project):
    sides = [{f"f{n:03}": f"{side}\n" for n in range(300)} | {"z.png": b"\0" + side.encode()} for side in "abc"]
    project.diverge(*sides)
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    assert len(directive.encode()) < 10_000
    assert all(path in directive for path in sides[0])
    assert "## z.png (binary)" in directive
    assert "more files\nCut for length." in directive


@pytest.mark.parametrize("name", KINDS)
def test_in_a_sparse_checkout_that_leaves_the_files_out(cli, project, name):
    _, head, _ = project.diverge(*KINDS[name][:3])
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    clone = project.clone()
    clone.git("sparse-checkout", "set", "--no-cone", "/nothing")
    follow(directive, clone)
    assert project.origin.sha("feature^") == head


def clone_in_state(project, state):
    """Whose own `feature`, if it has one, is not where the remote's is."""
    if state == "depth 1":
        return project.clone("main", "--depth=1")
    clone = project.clone()
    clone.git("switch", "-q", "-c", "feature", "origin/feature~1")
    if state == "diverged":
        clone.commit({"local": "never pushed\n"})
    clone.git("switch", "-q", "main")
    if state == "in another worktree":
        clone.git("worktree", "add", "-q", project.folder / "other", "feature")
    return clone


@pytest.fixture
def stacked(project):
    """`feature` has two commits of its own, on top of work that was squashed."""
    project.start({"f": lines()})
    project.push("feature", {"f": lines(l5="parent")})
    project.land({"f": lines(l5="parent")})
    project.push("feature", {"f": lines(l5="child")}, "First")
    project.push("feature", {"pushed": "later\n"}, "Second")


@pytest.mark.parametrize("state", ["behind", "diverged", "depth 1", "in another worktree"])
def test_the_work_is_the_failing_commit_whatever_the_local_branch_holds(cli, project, stacked, state):
    clone = clone_in_state(project, state)
    follow(cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"], clone)
    assert project.origin.git("log", "--format=%s", "main..feature").split() == ["Second", "First"]
    assert state != "diverged" or clone.git("show", "feature:local") == "never pushed"


def test_a_replay_pushes_commits_that_were_only_local(cli, project, stacked):
    clone = project.clone("feature")
    clone.commit({"local": "x\n"}, "Third")
    follow(cli("pre-push", "-C", clone)["taskDirective"], clone)
    assert project.origin.git("log", "--format=%s", "main..feature").split() == ["Third", "Second", "First"]


def test_a_replay_never_replaces_what_someone_else_has_pushed(cli, project, stacked):
    clone = project.clone("feature")
    directive = cli("pre-push", "-C", clone)["taskDirective"]
    theirs = project.push("feature", {"theirs": "x\n"})
    clone.git("fetch", "-q")
    with pytest.raises(AssertionError, match="force-with-lease"):
        follow(directive, clone)
    assert project.origin.sha("feature") == theirs


@pytest.mark.parametrize("mishap", ["the checkout fails", "the replay stops"])
def test_a_replay_that_goes_on_after_a_failed_step_loses_nothing(cli, project, stacked, mishap):
    head, clone = project.origin.sha("feature"), project.clone()
    if mishap == "the checkout fails":
        clone.write({"pushed": "in the way\n"})
    else:
        project.land({"pushed": "the base's\n"})
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    assert "force-with-lease" in directive
    shell(clone, f"set +e\n{git_block(directive)}")
    assert project.origin.sha("feature") == head


@pytest.mark.parametrize("command", ["scan", "format-ci", "hook"])
def test_every_command_knows_where_a_local_branch_is_pushed(project, command):
    _, head, _ = project.conflict()
    clone = project.clone("feature")
    clone.git("remote", "add", "mine", project.origin)
    clone.git("config", "remote.pushDefault", "mine")
    clone.run("merge", "origin/main")
    options = ["--refs", "feature"] if command == "scan" else []
    pushed = f"refs/heads/feature {head} refs/heads/feature {head}\n".encode()
    assert "git push mine HEAD:refs/heads/feature" in run_cli(command, "-C", clone, *options, input=pushed).stdout


@pytest.mark.parametrize("setting", ["branch.feature.remote", "branch.feature.pushRemote", "remote.pushDefault"])
def test_the_fix_goes_to_the_remote_that_git_would_push_to(cli, project, tmp_path, setting):
    _, head, _ = project.conflict()
    clone, fork = project.clone("feature"), Repo(tmp_path / "fork")
    clone.git("clone", "-q", "--bare", project.origin, fork)
    clone.git("remote", "add", "mine", fork)
    clone.git("config", setting, "mine")
    follow(cli("pre-push", "-C", clone)["taskDirective"], clone)
    assert (fork.sha("feature^"), project.origin.sha("feature")) == (head, head)


@pytest.mark.parametrize("source", ["a local branch", "a remote branch", "a pull request"])
def test_resolve_commands_finish_the_work_and_no_other(cli, project, github, source):
    _, head, base = project.conflict()
    clone = project.clone()
    if source == "a local branch":
        clone.git("branch", "feature", "origin/feature")
    if source == "a pull request":
        github.open_pull(7)
    subject = ["--pr", "7"] if source == "a pull request" else ["--head", "feature"]
    directive = cli("pre-push", "-C", clone, *subject)["taskDirective"]
    clone.git("switch", "-q", "-c", "other", "origin/feature")
    run(clone, inline_command(directive, "resolve --prepare"))
    (folder,) = clone.path.parent.glob("fix-*")
    Repo(folder).write({"app.txt": lines(l5="branch\nbase")})
    run(clone, inline_command(directive, "resolve --continue"))
    assert project.origin.git("log", "-1", "--format=%P", "feature").split() == [head, base]
    assert clone.sha("other") == head


def test_a_reader_on_another_machine_is_told_to_check_a_local_branch_out(cli, project, monkeypatch):
    project.conflict()
    monkeypatch.setenv("GITHUB_RUN_ID", "1")
    assert "\nCheck the work out, run `" in cli("pre-push", "-C", project.clone("feature"))["taskDirective"]


def test_resolves_push_takes_the_branchs_name_for_nothing_else(cli, project):
    project.conflict()
    clone = project.clone("feature")
    clone.git("branch", "-m", "+main")  # in a push, that would mean main, by force
    clone.git("branch", "main", "origin/main")
    directive = cli("pre-push", "-C", clone)["taskDirective"]
    run(clone, inline_command(directive, "resolve --prepare"))
    (folder,) = clone.path.parent.glob("fix-*")
    Repo(folder).write({"app.txt": lines(l5="branch\nbase")})
    run(clone, inline_command(directive, "resolve --continue"))
    assert project.origin.sha("refs/heads/+main") == clone.sha()


def test_a_commit_that_was_taken_off_the_base_is_not_merged(cli, project):
    _, _, base = project.conflict()
    project.land({"secret": "x\n"})
    clone = project.clone("feature")
    project.origin.git("update-ref", "refs/heads/main", base)
    follow(cli("pre-push", "-C", clone)["taskDirective"], clone)
    assert project.origin.sha("feature^2") == base


def test_a_merge_that_is_part_of_the_work_is_saved_with_it(cli, project):
    start, _, _ = project.conflict()
    third = project.push("third", {"third": "x\n"}, start=start)
    clone = project.clone("feature")
    clone.git("merge", "--no-commit", "origin/third")
    follow(cli("pre-push", "-C", clone)["taskDirective"], clone)
    assert project.origin.sha("feature^^2") == third


def test_a_pull_request_whose_branch_is_not_known_must_still_be_pushed(cli, project):
    _, head, _ = project.conflict()
    project.origin.git("update-ref", "refs/pull/7/head", head)
    directive = cli("pre-push", "-C", project.clone("main", "--depth=1"), "--pr", "7")["taskDirective"]
    assert directive.endswith("Then push the result to the branch of PR #7, which is not known here.\n")


def test_a_full_clone_that_has_both_sides_needs_no_remote_until_the_push(cli, project):
    project.conflict()
    directive, clone = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"], project.clone()
    clone.git("config", "remote.origin.pushurl", project.origin)
    clone.git("remote", "set-url", "origin", project.folder / "unreachable")
    follow(directive, clone)
    assert project.origin.sha("feature^2") == project.origin.sha("main")


def test_a_clone_that_is_behind_fetches_both_sides(cli, project):
    project.start({"f": lines()})
    clone = project.clone()
    project.push("feature", {"f": lines(l5="branch")})
    base = project.land({"f": lines(l5="base")})
    follow(cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"], clone)
    assert project.origin.sha("feature^2") == base


@pytest.mark.parametrize(("depth", "stays_shallow"), [(1, False), (2, True)])
def test_a_shallow_clone_is_deepened_only_if_it_lacks_the_ancestor(cli, project, depth, stays_shallow):
    project.start({"f": lines()})
    project.land({"older": "x\n"})
    project.push("feature", {"f": lines(l5="branch")})
    project.land({"f": lines(l5="base")})
    clone = project.clone("main", f"--depth={depth}", "--no-single-branch")
    follow(cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"], clone)
    assert project.origin.git("show", "feature:f") == lines(l5="branch\nbase").strip()
    assert (clone.path / ".git/shallow").exists() == stays_shallow


def test_the_whole_block_can_be_pasted_before_the_edits_and_again_after_them(cli, project):
    project.start({"f": lines()})
    clone = project.clone()
    clone.git("switch", "-q", "-c", "feature")
    clone.write({"f": lines(l5="branch")})
    project.land({"f": lines(l5="base")})
    block = "set +e\n" + git_block(cli("pre-push", "-C", clone)["taskDirective"])
    for _ in range(2):
        assert shell(clone, block).returncode == 1
        assert clone.git("show", "HEAD:f") == lines(l5="branch").strip()
    keep_both_sides(clone)
    clone.git("add", "f")
    run(clone, block)
    assert project.origin.git("show", "feature:f") == lines(l5="branch\nbase").strip()
