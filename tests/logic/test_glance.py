"""What the one query for the fleet says of each pull request, beside what a full read says."""

import pytest

from merge_gate.landing.assess.pulls import ReadinessReader
from merge_gate.landing.reasons import Cause
from tests.support.days import PullDay, plain
from tests.support.github import NOT_FOUND
from tests.support.readiness import causes, readiness_of

MIXED = [
    [],
    [Cause.CHECK_UNFINISHED],
    [Cause.CHECK_TIMED_OUT],
    [Cause.CHECK_FAILED],
    [Cause.CHECK_MISSING],
    [Cause.WORKFLOW_UNAPPROVED, Cause.CHECK_MISSING],
    [Cause.APPROVALS_MISSING],
    [Cause.APPROVALS_MISSING],
    [Cause.RULE_UNMET],
    [],
]


@pytest.fixture
def day(cli, project, github, clock, tmp_path):
    return PullDay(cli, project, github, tmp_path)


@pytest.fixture
def mixed(day, github, clock):
    github.require_checks("test")
    github.require_approvals(require_code_owner_review=True, required_review_thread_resolution=True)
    day.open(*map(plain, "abcdefghij"))
    github.add_check(3, "test", status="in_progress", run=3)
    clock.advance(hours=3)
    github.pulls[5].created_at = github.now()
    day.pass_checks(1, 7, 8, 9)
    github.add_check(2, "test", status="queued", run=2)
    github.add_check(4, "test", "failure", run=4)
    github.workflow_runs[github.pulls[4].head_sha, 4]["run_attempt"] = 2
    github.add_run(6, "action_required", run=6)
    github.add_status(10, "test", "success")
    for number in set(github.pulls) - {7}:
        github.add_review(number, "ada", "APPROVED")
    github.pulls[8].awaits_code_owner = True
    github.pulls[9].open_threads = 2


def calls_about_one(github):
    return [str(call) for call in github.api_calls if "/pulls/" in call.path or "/commits/" in call.path]


@pytest.mark.parametrize("unknown_fields", [[], ["runAttempt", "resourcePath"]])
def test_it_agrees_with_a_full_read_and_makes_no_call_for_any_one(mixed, github, unknown_fields):
    github.unknown_fields = unknown_fields
    seen = readiness_of(ReadinessReader.at_a_glance)
    assert list(map(causes, seen)) == MIXED
    assert [run.attempt for run in seen[3].failed_runs] == [2]
    assert calls_about_one(github) == []
    assert len(github.api_calls) <= (6 if unknown_fields else 4)
    assert list(map(causes, readiness_of(ReadinessReader.in_full))) == MIXED


def test_what_the_query_leaves_out_neither_holds_one_nor_hides_a_timeout(mixed, github):
    review = ["number", "reviewDecision", "latestOpinionatedReviews", "reviewThreads"]
    github.omitted_fields = [*review, "createdAt", "updatedAt", "startedAt", "checkSuites", "timelineItems"]
    assert list(map(causes, readiness_of(ReadinessReader.at_a_glance))) == [*MIXED[:6], [], [], [], []]


def test_without_graphql_each_is_read_in_full(mixed, github):
    github.inject("graphql", NOT_FOUND)
    assert list(map(causes, readiness_of(ReadinessReader.at_a_glance))) == [*MIXED[:7], [Cause.RULE_UNMET], *MIXED[8:]]


def test_what_a_full_read_has_shown_stands_for_the_rest_of_the_run(day):
    def glance_around_a_full_read(*arguments):
        return [
            causes(read(*arguments))
            for read in (ReadinessReader.at_a_glance, ReadinessReader.in_full, ReadinessReader.at_a_glance)
        ]

    day.open(plain("a"), merge_state="blocked")
    assert readiness_of(glance_around_a_full_read) == [[[], [Cause.RULE_UNMET], [Cause.RULE_UNMET]]]


@pytest.mark.parametrize("read", [ReadinessReader.at_a_glance, ReadinessReader.in_full])
def test_a_forks_head_is_covered_by_the_label_or_by_a_maintainers_approval(day, github, read):
    day.open(*map(plain, "abcde"), head_repo="visitor/shop")
    day.pass_checks(1)
    for number in github.pulls:
        github.label(number, "ship")
    github.add_review(5, "ada", "APPROVED")
    for number in (2, 3, 4, 5):
        day.project.push(f"agent/{number}", plain("later"))
    day.pass_checks(2, 3, 4, 5)
    github.readers.add("rex")
    github.add_review(3, "ada", "APPROVED")
    github.add_review(4, "rex", "APPROVED")
    out = [Cause.LABEL_OUTDATED]
    assert list(map(causes, readiness_of(read))) == [[], out, [], out, out]
    if read is ReadinessReader.at_a_glance:
        assert not [call for call in calls_about_one(github) if "/pulls/1" in call or "/pulls/3" in call]
    may_join = [not each.unjudged_rule for each in readiness_of(read, label=None)]
    assert may_join == [False, False, True, False, False]


def test_without_batches_too_an_idle_run_makes_no_call_for_those_that_wait_their_turn(day, github):
    github.require_checks("test", strict=True)
    day.open(*map(plain, "abcde"))
    day.pass_checks()
    day.project.land(plain("news"))
    day.land()
    github.requests.clear()
    day.land()
    heads = [github.pulls[number].head_sha for number in (2, 3, 4, 5)]
    assert [str(call) for call in github.api_calls if any(head in str(call) for head in heads)] == []
