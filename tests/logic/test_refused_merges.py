"""What GitHub refuses to merge holds up no other pull request."""

import pytest

from tests.support.days import PullDay, change, listed, plain, statuses
from tests.support.github import FORBIDDEN, NOT_FOUND
from tests.support.server import Reply

OUT_OF_DATE = Reply(409, {"message": "Head branch is out of date. Review and try the merge again."})
NO_WORKFLOWS = Reply(403, {"message": "refusing to allow a GitHub App to create or update workflow `ci.yml`"})
CHECK_EXPECTED = Reply(405, {"message": 'Required status check "test" is expected.'})
WORKFLOW = {".github/workflows/ci.yml": "on: push\n"}


@pytest.fixture
def day(cli, project, github, tmp_path):
    return PullDay(cli, project, github, tmp_path)


@pytest.mark.parametrize(
    ("files", "reply", "actor", "advice"),
    [
        (plain("a"), OUT_OF_DATE, "author", "Push to it"),
        (WORKFLOW, NO_WORKFLOWS, "maintainer", "`workflows`"),
        (WORKFLOW, FORBIDDEN, "maintainer", "`workflows`"),
        (plain("a"), FORBIDDEN, "maintainer", "`contents: write`"),
    ],
)
def test_one_that_is_always_refused_is_set_aside_and_the_others_land(day, github, files, reply, actor, advice):
    day.open(files, plain("b"), plain("c"))
    github.inject("PUT .*/1/merge", reply)
    report = day.land()
    assert (report.code, statuses(report)) == (1, {"#1": "blocked", "#2": "landed", "#3": "landed"})
    refused = change(report, "#1")
    assert refused["mustAct"] == actor
    assert reply.body["message"] in refused["reasons"][0] and advice in refused["reasons"][0]
    assert statuses(day.land()) == {"#1": "blocked"}


def test_many_that_change_a_workflow_do_not_end_the_run(day, github):
    day.open(*({f".github/workflows/{name}.yml": "on: push\n"} for name in "abc"), plain("d"))
    github.inject("PUT .*/[123]/merge", FORBIDDEN)
    assert statuses(day.land())["#4"] == "landed"


@pytest.mark.parametrize(("reply", "size", "tries"), [(FORBIDDEN, 2, 2), (FORBIDDEN, 5, 3), (NOT_FOUND, 2, 2)])
def test_a_token_that_may_merge_nothing_is_an_error(day, github, reply, size, tries):
    day.open(*map(plain, "abcde"[:size]))
    github.inject("PUT .*/merge", reply)
    report = day.land()
    assert (report.code, len(github.writes)) == (2, tries)
    assert "contents: write" in report["error"]["suggestion"]


def test_it_is_an_error_for_a_named_pull_request_too(day, github, cli):
    day.open(plain("a"))
    github.inject("PUT .*/merge", FORBIDDEN)
    assert cli("land", "--pr", 1, "--test", "true").code == 2


@pytest.mark.parametrize("message", ["Pull Request has merge conflicts", "This branch can't be rebased"])
def test_what_github_says_of_the_head_before_our_push_is_waited_out(day, github, message):
    day.open(listed("a"), listed("b"))
    github.inject("PUT .*/2/merge", Reply(405, {"message": message}), times=2)
    assert statuses(day.land()) == {"#1": "landed", "#2": "landed"}


def test_protection_that_hides_its_wish_for_the_tip_is_learnt_from_one_refusal(day, github):
    day.open(plain("a"), plain("b"))
    day.pass_checks()
    tip = day.project.land(plain("news"))
    github.inject("PUT .*/merge", CHECK_EXPECTED, times=1)
    report, moved = day.writes_of()
    assert (statuses(report), moved) == ({"#1": "waiting", "#2": "waiting"}, ["agent/1"])
    assert (day.origin.sha("agent/1^2"), len(github.writes)) == (tip, 1)


def test_the_same_refusal_of_one_that_holds_the_tip_is_reported(day, github):
    day.open(plain("a"))
    github.inject("PUT .*/merge", CHECK_EXPECTED)
    report = day.land()
    assert "is expected" in change(report, "#1")["reasons"][0]
    assert day.origin.sha("agent/1^") == day.origin.sha("main")
