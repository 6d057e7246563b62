"""A directive's commands harm nothing, wherever they are run, and even if the agent goes on after a failure."""

import re
from itertools import chain

import pytest

from merge_gate.directives.repair import repair_directive
from merge_gate.model.facts import Base, Work
from merge_gate.model.validation import Check, Finding, validation_of
from tests.support.agent import choices, follow, git_block, keep_both_sides, run, shell, steps
from tests.support.cli import run_cli
from tests.support.kinds import KINDS
from tests.support.repos import Repo, lines


def run_whatever_fails(directive, repo):
    """The whole block, and then each step and each file's commands in a shell of their own."""
    for script in (git_block(directive), *(script for _, script in steps(directive)), *chain(*choices(directive))):
        shell(repo, f"set +e\n{script}")


def state_of(repo):
    return repo.git("status", "--porcelain=v2", "--branch"), repo.git("diff", "HEAD")


def worktree_for(clone, branch, start):
    folder = clone.path.parent / f"work on {branch}"
    clone.git("worktree", "add", "-q", "-b", branch, folder, start)
    return Repo(folder)


@pytest.mark.parametrize("has_unsaved_edits", [False, True])
def test_they_go_to_the_worktree_of_the_work(cli, project, has_unsaved_edits):
    project.conflict()
    clone = project.clone()
    mine = worktree_for(clone, "feature", "origin/feature")
    other = worktree_for(clone, "other", "origin/main")
    other.write({"app.txt": "another agent's edit\n"})
    if has_unsaved_edits:
        mine.write({"new": "mine\n"})
    before = state_of(other)
    follow(cli("pre-push", "-C", mine)["taskDirective"], other, work_in=mine)
    assert state_of(other) == before
    assert project.origin.sha("feature") == mine.sha()
    assert project.origin.sha("feature^2") == project.origin.sha("main")


def test_a_runners_folder_is_never_named(cli, project, monkeypatch):
    project.conflict()
    clone = project.clone("feature")
    clone.write({"new": "made by the job\n"})
    monkeypatch.setenv("GITHUB_RUN_ID", "1")
    assert str(clone.path) not in cli("pre-push", "-C", clone)["taskDirective"]


@pytest.mark.parametrize("branch", ["feature", "main"])
def test_they_stop_on_unsaved_edits(cli, project, branch):
    _, head, _ = project.diverge({"f": lines(), "g": "old\n"}, {"f": lines(l5="branch")}, {"f": lines(l5="base")})
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    clone = project.clone(branch)
    clone.write({"g": "unsaved\n"})
    before = state_of(clone)
    run_whatever_fails(directive, clone)
    assert state_of(clone) == before
    assert project.origin.sha("feature") == head


@pytest.mark.parametrize("has_unsaved_edits", [False, True])
def test_they_stop_once_the_worktree_is_on_another_branch(cli, project, has_unsaved_edits):
    _, head, _ = project.conflict()
    mine = worktree_for(project.clone(), "feature", "origin/feature")
    if has_unsaved_edits:
        mine.write({"new": "mine\n"})
    directive = cli("pre-push", "-C", mine)["taskDirective"]
    mine.git("switch", "-q", "-c", "next-task")
    before = state_of(mine)
    run_whatever_fails(directive, mine)
    assert state_of(mine) == before
    assert project.origin.sha("feature") == head


@pytest.mark.parametrize("branch", ["feature", "main"])
def test_a_repair_stops_on_unsaved_edits(cli, project, branch):
    marked = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n"
    _, head, _ = project.diverge({"f": "old\n", "g": "old\n"}, {"f": marked}, {"h": "base\n"})
    directive = cli("validate", "-C", project.author, "--head", "feature", "--checks", "markers")["taskDirective"]
    clone = project.clone(branch)
    clone.write({"g": "unsaved\n"})
    before = state_of(clone)
    run_whatever_fails(directive, clone)
    assert state_of(clone) == before
    assert project.origin.sha("feature") == head


@pytest.mark.parametrize("name", KINDS)
def test_a_files_own_commands_lose_no_edit_outside_the_merge(cli, project, name):
    project.diverge(*KINDS[name][:3])
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    clone = project.clone("feature")
    files = [clone.path / path for path in clone.git("ls-files").split()]
    files = [file for file in files if file.is_file() and not file.is_symlink()]
    for file in files:
        file.write_text("unsaved\n")
    run_whatever_fails(directive, clone)
    assert [file for file in files if file.read_text() != "unsaved\n"] == []


@pytest.mark.parametrize(("branch", "merged"), [("other", "origin/main"), ("feature", "origin/third")])
def test_another_merge_that_has_stopped_is_not_committed(cli, project, branch, merged):
    _, head, _ = project.conflict()
    project.push("third", {"third": "x\n"})
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    clone = project.clone()
    clone.git("switch", "-q", "-c", branch, "origin/feature")
    clone.git("merge", "--no-commit", "-Xours", merged)
    clone.write({"new": "x\n"})
    clone.git("add", "new")
    run_whatever_fails(directive, clone)
    assert clone.sha() == project.origin.sha("feature") == head


def test_the_step_that_saves_edits_never_commits_the_merge(cli, project):
    _, head, _ = project.conflict()
    clone = project.clone("feature")
    clone.write({"notes": "not to be committed\n"})
    block = "set +e\n" + git_block(cli("pre-push", "-C", clone)["taskDirective"])
    clone.write({"notes": None})
    for _ in range(2):
        shell(clone, block)
        assert clone.sha() == head
    keep_both_sides(clone)
    clone.git("add", "app.txt")
    run(clone, block)
    assert project.origin.sha("feature^2") == project.origin.sha("main")


def test_the_step_that_saves_edits_commits_no_other_conflict(cli, project):
    _, head, _ = project.conflict()
    project.push("third", {"app.txt": lines(l5="third")})
    clone = project.clone("feature")
    clone.write({"new": "mine\n"})
    directive = cli("pre-push", "-C", clone)["taskDirective"]
    clone.run("cherry-pick", "origin/third")
    run_whatever_fails(directive, clone)
    assert clone.sha() == head


def test_pasting_again_after_a_failed_push_keeps_a_resolution_that_is_on_no_branch(cli, project):
    project.conflict()
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    clone = project.clone("main", "--depth=1")
    clone.git("config", "remote.origin.pushurl", project.folder / "unreachable")
    with pytest.raises(AssertionError, match="unreachable"):
        follow(directive, clone)
    resolution = clone.sha()
    run_whatever_fails(directive, clone)
    assert clone.sha() == resolution


def test_a_known_fix_overwrites_no_unsaved_edit(project):
    _, head, base = project.diverge({"lock": "old\n"}, {"f": "branch\n"}, {"g": "base\n"})
    finding = Finding(file_path="lock", message="Twice.", clash="key", fix=f"git checkout {base} -- lock")
    validation = validation_of([Check.of("merge", [finding])])
    directive = repair_directive(validation, Work(head, head, "feature"), Base("main", base, "origin"), "")
    clone = project.clone("feature")
    clone.write({"lock": "unsaved\n"})
    run_whatever_fails(directive, clone)
    assert clone.read("lock") == "unsaved\n"


def test_a_push_never_replaces_what_someone_else_has_pushed(cli, project):
    project.conflict()
    directive, clone = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"], project.clone()
    theirs = project.push("feature", {"theirs": "x\n"})
    with pytest.raises(AssertionError, match="rejected"):
        follow(directive, clone)
    assert project.origin.sha("feature") == theirs


@pytest.mark.parametrize("choice", [0, 1])
def test_an_ignored_file_is_never_staged(cli, project, choice):
    start = {".gitignore": ".env\n*.moved\n", "keep": "x\n"}
    project.diverge(start, {"conf/a": "branch\n"}, {"conf": "base\n"})
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    clone = project.clone("feature")
    clone.write({".env": "SECRET\n", "conf/.env": "SECRET\n"})
    follow(directive, clone, choice)
    assert ".env" not in project.origin.git("ls-tree", "-r", "--name-only", "feature")
    assert (clone.path / "conf/.env").read_text() == "SECRET\n"


def test_a_move_overwrites_nothing(cli, project):
    project.diverge({".gitignore": "*.moved\n"}, {"conf/a": "branch\n"}, {"conf": "base\n"})
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    clone = project.clone("feature")
    clone.write({"conf.moved": "SECRET\n"})
    with pytest.raises(AssertionError, match="test ! -e"):
        follow(directive, clone)
    assert (clone.path / "conf.moved").read_text() == "SECRET\n"


def test_a_configured_command_with_several_parts_waits_for_the_merge(cli, project):
    config = '[conflicts]\nregenerate = { "out" = "true; touch ran" }\n'
    project.diverge({".merge-gate.toml": config, "out": "old\n"}, {"out": "branch\n"}, {"out": "base\n"})
    directive = cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"]
    clone = project.clone()
    clone.write({"out": "unsaved\n"})
    run_whatever_fails(directive, clone)
    assert not (clone.path / "ran").exists()


def test_two_agents_share_no_file_or_branch(project):
    start, _, _ = project.conflict()
    names = []
    for agent in ("one", "two"):
        clone = project.clone()
        clone.git("switch", "-q", "--detach", start)
        clone.write({"app.txt": lines(l5=agent)})
        report = run_cli("pre-push", "-C", clone, "--patch", "-", "--patch-base", start, input=clone.run("diff").stdout)
        names.append(set(re.findall(r"\.\./[\w.-]*\w", report["taskDirective"])))
    assert len(names[0]) == 3
    assert names[0].isdisjoint(names[1])


def test_marker_lines_that_the_branch_meant_do_not_stop_the_push(cli, project):
    manual = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n"
    project.diverge({"f": lines()}, {"f": lines(l5="branch"), "manual": manual}, {"f": lines(l5="base")})
    follow(cli("pre-push", "-C", project.author, "--head", "feature")["taskDirective"], project.clone())
    assert project.origin.sha("feature^2") == project.origin.sha("main")


@pytest.fixture
def stopped_stash(project):
    project.start({"f": lines()})
    project.push("feature", {"g": "first\n"})
    clone = project.clone("feature")
    clone.write({"f": lines(l5="stashed")})
    clone.git("stash", "push", "-q", "-m", "Try another way")
    clone.write({"g": "of another task\n"})
    clone.git("stash", "push", "-q")
    clone.commit({"f": lines(l5="committed")}, "Change the line")
    assert clone.run("stash", "pop", "stash@{1}").returncode == 1
    return clone


def test_a_stopped_stash_pop_gets_a_directive(cli, project, stopped_stash):
    report = cli("format-ci", "-C", stopped_stash)
    (hunk,) = report["affectedFiles"][0]["hunks"]
    assert (hunk["branch"], hunk["remote"]) == ("stashed\n", "committed\n")
    assert "Try another way" in report["taskDirective"]
    stopped_stash.git("add", "f")
    with pytest.raises(AssertionError, match=r"[+]>{7} Stashed changes"):
        run(stopped_stash, git_block(report["taskDirective"]))
    stopped_stash.write({"f": lines(l5="both")})
    stopped_stash.git("add", "f")
    run(stopped_stash, git_block(report["taskDirective"]))
    assert project.origin.git("show", "feature:f") == lines(l5="both").strip()
    assert len(stopped_stash.git("stash", "list").splitlines()) == 2


def test_a_stashs_file_without_markers_is_not_committed_undecided(cli, project):
    project.start({"f": lines()})
    clone = project.clone()
    clone.write({"f": lines(l5="stashed")})
    clone.git("stash", "push", "-q")
    head = clone.commit({"f": None})
    clone.run("stash", "pop")
    directive = cli("format-ci", "-C", clone)["taskDirective"]
    run_whatever_fails(directive, clone)
    assert clone.sha() == head
    clone.git("add", "f")
    run(clone, git_block(directive))
    assert clone.git("show", "HEAD:f") == lines(l5="stashed").strip()


def test_other_work_is_not_committed_for_a_stash_that_was_given_up(cli, stopped_stash):
    directive, head = cli("format-ci", "-C", stopped_stash)["taskDirective"], stopped_stash.sha()
    stopped_stash.git("reset", "--hard")
    stopped_stash.write({"new": "other work\n"})
    stopped_stash.git("add", "new")
    run_whatever_fails(directive, stopped_stash)
    assert stopped_stash.sha() == head


def test_files_without_markers_take_no_room_from_a_stashs_hunks(cli, project):
    def files(side):
        return {f"a{number}.bin": f"\0{side}".encode() for number in range(6)} | {"z": lines(l5=f"{side} text")}

    project.start(files("old"))
    clone = project.clone()
    clone.write(files("stashed"))
    clone.git("stash", "push", "-q")
    clone.commit(files("committed"))
    assert clone.run("stash", "pop").returncode == 1
    assert "stashed text" in cli("format-ci", "-C", clone)["taskDirective"]


def test_a_stash_on_the_base_is_not_pushed(cli, stopped_stash):
    stopped_stash.git("branch", "-M", "main")
    assert "git push" not in cli("format-ci", "-C", stopped_stash)["taskDirective"]
