"""Which approvals of an earlier commit stand for a pull request's head."""

import pytest

from tests.support.github import NOT_FOUND
from tests.support.repos import lines
from tests.support.resolving import BOTH_SIDES, DISPUTE, KEEP_BOTH, LIST, together

NEW_HEAD = "an approval of the new head"
WIDENS_ACCESS = {"access.txt": "everyone\n"}


@pytest.fixture
def approved(project, github):
    """Opens #7 for a base that requires one approval, and gives it that."""

    def open_pull(*situation):
        commits = project.diverge(*together(*situation))
        github.require_approvals()
        github.open_pull(7, labels=["automerge"])
        github.add_review(7, "ada", "APPROVED")
        return commits

    return open_pull


@pytest.fixture
def land(cli):
    """Gives the change of #7."""
    return lambda *flags: cli("land", "--all", "--only-label", "automerge", "--test", "true", *flags)["changes"][0]


def merge_by_hand(project, files):
    """With no record, and so with nothing but its contents to go by."""
    project.author.switch("feature")
    project.author.run("merge", "--no-commit", "main")
    project.push("feature", files, "Merge main")


@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_it_stands_after_the_rules_and_an_agent_inside_the_hunks(cli, approved, land, method):
    approved(LIST, DISPUTE)
    assert cli("resolve", "--pr", "7", "--push", "--method", method, "--agent", KEEP_BOTH).code == 0
    assert land()["status"] == "landed"


@pytest.mark.parametrize(
    "files",
    [
        {"app.txt": BOTH_SIDES, **WIDENS_ACCESS},
        {"app.txt": BOTH_SIDES.replace("line 16", "changed")},
        {"app.txt": lines(l5="base", l12="own work", l18="landed work")},
    ],
    ids=["a new file", "outside the hunk", "a dropped line"],
)
def test_it_waits_after_anything_more_and_lands_once_approved_again(cli, project, github, approved, land, files):
    approved(DISPUTE)
    merge_by_hand(project, files)
    change = land("--comment", "--dispatch-event", "fix")
    assert (change["status"], change["mustAct"], change["waitsFor"]) == ("waiting", "maintainer", NEW_HEAD)
    assert "approval by ada" in github.bodies(7)[0]
    assert github.dispatches == []
    assert cli("land", "--pr", "7", "--test", "true")["status"] == "waiting"
    assert cli("scan")["changes"][0]["waitsFor"] == NEW_HEAD
    github.add_review(7, "ada", "APPROVED")
    assert land("--comment", "--allow-undone")["status"] == "landed"
    assert "approval by ada" not in github.bodies(7)[0]


def test_a_scan_finds_the_same_without_graphql(cli, project, github, approved):
    approved(DISPUTE)
    merge_by_hand(project, {"app.txt": BOTH_SIDES, **WIDENS_ACCESS})
    github.inject("graphql", NOT_FOUND)
    assert cli("scan")["changes"][0]["waitsFor"] == NEW_HEAD


def test_a_repair_needs_a_new_approval(cli, github, approved, land):
    approved(({"a": "1\n"}, {"b": "old name\n"}, {"c": "1\n"}))
    github.fail_job(7, "test", "b is wrong")
    assert cli("resolve", "--pr", "7", "--push", "--agent", "echo old name, mended > b")["status"] == "resolved"
    assert land()["waitsFor"] == NEW_HEAD


def test_the_authors_own_commits_are_for_the_bases_rule_to_judge(project, approved, land):
    approved(({"a": "1\n"}, {"b": "1\n"}, {"c": "1\n"}))
    project.push("feature", {"b": "2\n"})
    merge_by_hand(project, {})
    assert land()["status"] == "landed"


def test_a_commit_on_top_of_a_resolution_brings_in_nothing(project, approved, land):
    approved(DISPUTE)
    merge_by_hand(project, {"app.txt": BOTH_SIDES})
    project.push("feature", WIDENS_ACCESS)
    assert land()["waitsFor"] == NEW_HEAD


def test_nor_does_one_below_a_resolution_that_the_landing_itself_makes(project, approved, land):
    approved(LIST)
    project.push("feature", WIDENS_ACCESS)
    assert land()["waitsFor"] == NEW_HEAD
    assert project.origin.sha("feature^2") == project.origin.sha("main")


def test_it_stands_over_several_resolutions(project, approved, land):
    approved(DISPUTE)
    merge_by_hand(project, {"app.txt": BOTH_SIDES})
    project.land({"app.txt": lines(l5="base", l12="later", l18="landed work")})
    merge_by_hand(project, {"app.txt": BOTH_SIDES.replace("own work", "own work\nlater")})
    assert land()["status"] == "landed"


def test_a_force_push_with_other_work_is_not_covered(project, approved, land):
    start, _, _ = approved(({"a": "1\n"}, {"b": "1\n"}, {"c": "1\n"}))
    project.push("feature", {"b": "1\n", **WIDENS_ACCESS}, start=start)
    assert land()["waitsFor"] == NEW_HEAD


def test_nor_is_a_commit_that_cannot_be_fetched(github, approved, land):
    approved(LIST)
    github.pulls[7].reviews[0]["commit_id"] = "1" * 40
    assert land()["waitsFor"] == NEW_HEAD


def test_only_those_that_stand_are_counted(project, github, approved, land):
    approved(DISPUTE)
    github.require_approvals(2)
    merge_by_hand(project, {"app.txt": BOTH_SIDES, **WIDENS_ACCESS})
    github.add_review(7, "grace", "APPROVED")
    assert "requires 2 approving reviews; it has 1" in land()["reasons"][0]
    github.add_review(7, "edsger", "APPROVED")
    assert land()["status"] == "landed"


def test_a_scan_asks_for_no_rule_while_the_approvals_are_on_the_heads(cli, github, approved):
    approved(LIST)
    cli("scan")
    assert not [call for call in github.api_calls if "/rules/" in call.path or "/reviews" in call.path]
