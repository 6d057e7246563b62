"""A pull request whose CI has failed gets one more try for each push of its author's, before any agent."""

import pytest

from tests.support.batches import BatchDay
from tests.support.days import LoggedAgent, PullDay, bad, change, disputed, listed, plain, statuses
from tests.support.github import FORBIDDEN

WAKING = ("--comment", "--dispatch-event", "fix", "--wake", "next")
WAITING, BLOCKED = {"#1": "waiting"}, {"#1": "blocked"}


@pytest.fixture
def day(cli, project, github, tmp_path):
    day = PullDay(cli, project, github, tmp_path)
    day.test.flags = ()
    github.require_checks("test", strict=True)
    return day


def fail(github, number=1):
    """Also the job that a rerun has queued."""
    github.check_runs[head(github, number)].clear()
    github.fail_job(number, "test", "It failed", run=int(head(github, number)[:7], 16))


def head(github, number=1):
    return github.pulls[number].head_sha


def test_it_is_run_again_once_for_each_push_and_only_then_is_an_agent_woken(day, github):
    day.open(plain("a"))
    fail(github)
    for _ in range(2):
        assert (statuses(day.land(*WAKING)), len(github.reruns), github.dispatches) == (WAITING, 1, [])
    fail(github)
    day.project.land(plain("news"))
    before = head(github)
    assert (statuses(day.land(*WAKING)), len(github.reruns), len(github.dispatches)) == (BLOCKED, 1, 1)
    assert head(github) == before
    day.project.push("agent/1", plain("b"))
    fail(github)
    assert statuses(day.land(*WAKING)) == WAITING


@pytest.mark.parametrize("kind", [plain, listed])
def test_where_the_base_has_moved_it_is_brought_up_to_date_once(day, github, kind):
    day.open(kind("a"))
    fail(github)
    tip = day.project.land(kind("news"))
    assert (statuses(day.land(*WAKING)), day.origin.sha("agent/1^2"), github.dispatches) == (WAITING, tip, [])
    fail(github)
    day.project.land(plain("more"))
    report, moved = day.writes_of()
    assert (statuses(report), moved) == (BLOCKED, [])


def test_one_that_fails_after_an_ordinary_update_has_not_had_its_try(day, github):
    day.open(plain("a"))
    day.pass_checks()
    day.project.land(plain("news"))
    day.land()
    fail(github)
    assert (statuses(day.land()), len(github.reruns)) == (WAITING, 1)


def test_the_try_comes_before_a_repair_and_a_repair_earns_no_other(day, github, tmp_path):
    day.open(plain("a"))
    agent = LoggedAgent(tmp_path, "echo $RUN > mended-$RUN")
    for starts in range(3):
        fail(github)
        day.land(*agent.flags)
        assert (agent.starts, len(github.reruns)) == (starts, 1)


def test_the_try_is_kept_while_the_base_fails_too(day, github):
    day.open(plain("a"))
    fail(github)
    github.fail_on_base("test")
    assert (statuses(day.land()), github.writes) == (BLOCKED, [])
    tip = day.project.land(plain("mended"))
    assert (statuses(day.land()), day.origin.sha("agent/1^2")) == (WAITING, tip)


def test_a_workflow_must_end_before_it_is_run_again(day, github):
    day.open(plain("a"))
    github.add_check(1, "test", "failure")
    github.add_check(1, "lint", None, "in_progress")
    assert (statuses(day.land()), github.writes) == (WAITING, [])
    github.check_runs[head(github)].pop()
    github.add_run(1, "failure")
    assert (statuses(day.land()), len(github.reruns)) == (WAITING, 1)


@pytest.mark.parametrize("has_moved", [False, True], ids=["run again", "updated"])
def test_it_takes_no_turn_from_one_that_is_ready(day, github, has_moved):
    day.open(plain("a"), plain("b"), labels=[])
    github.label(1, "ship")
    day.pass_checks()
    tip = day.project.land(plain("news"))
    if not has_moved:
        day.land()
    fail(github)
    day.land()
    github.add_check(1, "test", None, "in_progress", run=int(head(github)[:7], 16))
    github.label(2, "ship")
    day.land()
    assert day.origin.sha("agent/2^2") == tip


@pytest.mark.parametrize("has_moved", [False, True])
def test_a_dry_run_only_says_so(day, github, has_moved):
    day.open(plain("a"))
    fail(github)
    if has_moved:
        day.project.land(plain("news"))
    report, moved = day.writes_of("--dry-run")
    assert (statuses(report), moved) == (WAITING, [])
    assert "would be" in change(report, "#1")["reasons"][0]


def test_a_token_that_may_not_run_it_again_holds_up_no_agent(day, github):
    day.open(plain("a"), plain("b"))
    for number in (1, 2):
        fail(github, number)
    github.inject("rerun", FORBIDDEN)
    report = day.land(*WAKING)
    assert set(statuses(report).values()) == {"blocked"} and github.dispatches
    assert sum("rerun" in each for each in github.writes) == 1 and "actions: write" in str(report["warnings"])


def test_an_outside_check_cannot_be_run_again(day, github):
    day.open(plain("a"))
    github.add_status(1, "test", "failure")
    assert (statuses(day.land()), github.writes) == (BLOCKED, [])


@pytest.mark.parametrize(("name", "expected"), [("test", WAITING), ("licence", BLOCKED)])
def test_no_update_hides_the_failure_of_an_outside_check_that_is_not_required(day, github, name, expected):
    day.open(plain("a"))
    github.add_check(1, "build", "success")
    github.add_status(1, name, "failure")
    day.project.land(plain("news"))
    assert statuses(day.land()) == expected


def test_a_conflict_for_an_agent_is_not_tried_again(day, github):
    day.open(disputed("a"))
    fail(github)
    day.project.land(disputed("news"))
    assert (statuses(day.land()), github.writes) == (BLOCKED, [])


def test_a_bots_branch_is_brought_up_to_date_by_github(day, github):
    day.open(plain("a"), branch="dependabot/pip/a")
    fail(github)
    day.project.land(plain("news"))
    assert (statuses(day.land()), github.reruns, github.is_signed(head(github))) == (WAITING, [], True)


def test_a_failure_that_a_second_run_has_repeated_gets_no_other_try(day, github):
    day.open(plain("a"))
    github.fail_job(1, "test", "It failed", run=1)
    github.fail_job(1, "test", "It failed", run=2)
    assert (statuses(day.land()), github.writes) == (BLOCKED, [])


@pytest.mark.parametrize("may_be_updated", [True, False])
def test_a_forks_tries_end_however_often_the_base_moves(day, github, may_be_updated):
    day.open(plain("a"), head_repo="visitor/shop", maintainer_can_modify=may_be_updated)
    for number in range(4):
        fail(github)
        github.label(1, "ship")
        day.project.land(plain(f"news-{number}"))
        report = day.land()
    assert (statuses(report), [each.rpartition("/")[2] for each in github.writes]) == (
        BLOCKED,
        ["update-branch", "rerun-failed-jobs"],
    )


def test_a_glance_at_those_that_have_had_their_try_costs_no_call_for_each(day, github):
    day.open(*map(plain, "abcdefgh"))
    for _ in range(2):
        for number in github.pulls:
            fail(github, number)
        github.requests.clear()
        report = day.land("--batch-pr")
    assert (set(statuses(report).values()), len(github.reruns), github.writes) == ({"blocked"}, 8, [])
    assert not [call for call in github.api_calls if "/pulls/" in call.path or head(github) in call.path]


def test_a_batchs_culprit_gets_no_try_and_its_repair_is_only_pushed(cli, project, github, tmp_path):
    day = BatchDay(cli, project, github, tmp_path)
    day.ready(plain("a"), bad("b"))
    before = head(github, 2)
    day.finish()
    assert (day.modules, head(github, 2)) == ("a", before)
    github.rules.clear()
    day.land("--test", "true", "--agent", 'rm bad; echo "bad: It broke the total" > .merge-gate-resolve/dropped.txt')
    assert (day.modules, day.origin.sha("agent/2^")) == ("a", before)
