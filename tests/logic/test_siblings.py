"""Collisions with other open work, before either has landed."""

import pytest

from merge_gate.transports.mcp.tools import Toolbox
from tests.support.repos import Repo, lines


@pytest.fixture
def clone(project):
    project.start({"f": lines(20), "g": lines(20)})
    return project.clone()


def worktree(clone, name, files, start="origin/main", *, is_saved=True):
    clone.git("worktree", "add", "-q", "-b", name, clone.path.parent / name, start)
    repo = Repo(clone.path.parent / name)
    if is_saved:
        repo.commit(files)
    else:
        repo.write(files)
    return repo


def collisions(report):
    return {each["id"].rpartition("/")[2]: each["files"] for each in report["collisions"]}


def test_worktrees_that_dispute_a_line_are_named(cli, clone):
    mine = worktree(clone, "mine", {"f": lines(20, l5="mine")}, is_saved=False)
    worktree(clone, "saved", {"f": lines(20, l5="saved")})
    worktree(clone, "unsaved", {"f": lines(20, l5="unsaved")}, is_saved=False)
    worktree(clone, "apart", {"f": lines(20, l15="apart")})
    worktree(clone, "same", {"f": lines(20, l5="mine")})
    report = cli("pre-push", "-C", mine, "--siblings")
    assert (report.code, collisions(report)) == (0, {"saved": ["f"], "unsaved": ["f"]})
    assert "Would collide with 2 other changes" in cli("pre-push", "-C", mine, "--siblings", "--format", "text").stdout
    assert cli("pre-push", "-C", mine)["collisions"] is None


def test_a_conflict_with_the_base_is_not_laid_on_a_sibling(cli, project, clone):
    mine = worktree(clone, "mine", {"f": lines(20, l5="mine"), "g": lines(20, l5="mine")})
    worktree(clone, "apart", {"f": lines(20, l15="apart")})
    worktree(clone, "broken", {"g": lines(20, l15="broken")})
    worktree(clone, "rival", {"g": lines(20, l5="rival", l15="rival")})
    project.land({"f": lines(20, l5="base"), "g": lines(20, l15="base")})
    report = cli("pre-push", "-C", mine, "--siblings")
    assert (report.code, collisions(report)) == (1, {"rival": ["g"]})


def test_a_stack_and_landed_work_are_no_rivals(cli, project, clone):
    worktree(clone, "landed", {"g": lines(20, l5="landed")})
    project.land({"g": lines(20, l5="landed")})
    clone.git("fetch", "-q")
    worktree(clone, "parent", {"f": lines(20, l5="parent")})
    mine = worktree(clone, "mine", {"f": lines(20, l5="mine"), "g": lines(20, l5="mine")}, "parent")
    worktree(clone, "child", {"f": lines(20, l5="child")}, "mine")
    assert collisions(cli("pre-push", "-C", mine, "--siblings")) == {}


def test_open_pull_requests_count_but_not_ones_own(cli, project, clone, github):
    for number, branch in enumerate(("mine", "rival"), 1):
        project.push(branch, {"f": lines(20, l5=f"pushed to {branch}")})
        github.open_pull(number, branch)
    mine = worktree(clone, "mine", {"f": lines(20, l5="rewritten")})
    assert collisions(cli("pre-push", "-C", mine, "--siblings")) == {"#2": ["f"]}


def test_a_server_that_does_not_answer_changes_no_verdict(cli, clone, monkeypatch):
    mine = worktree(clone, "mine", {"f": lines(20, l5="mine")})
    monkeypatch.setenv("GITHUB_TOKEN", "a-token-for-nobody")
    monkeypatch.setenv("GITHUB_REPOSITORY", "acme/shop")
    report = cli("pre-push", "-C", mine, "--siblings")
    assert report.code == 0
    assert "No collision was looked for with open pull requests" in report["warnings"][0]


def test_over_mcp_a_bare_scan_without_a_token_judges_the_worktrees(clone):
    worktree(clone, "one", {"f": lines(20, l5="one")})
    worktree(clone, "two", {"f": lines(20, l5="two")}, is_saved=False)
    reply = Toolbox(str(clone.path), allow_writes=False).call("scan", {})
    assert [each["files"] for each in reply["data"]["collisions"]] == [["f"]]


def test_the_base_against_itself_is_not_just_clean(clone):
    data = Toolbox(str(clone.path), allow_writes=False).call("validate_branch_for_conflicts", {})["data"]
    assert "there was no work to judge" in data["message"]
    assert "Only the base itself was judged" in data["warnings"][0]
