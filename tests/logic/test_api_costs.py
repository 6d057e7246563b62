"""How many API calls a run makes. A number that rises here is a cost to every user, in every run."""

from collections import Counter

import pytest

from tests.support.batches import BatchDay
from tests.support.days import disputed, plain

TELLING = ("--comment", "--label", "merge-conflict", "--commit-status")


@pytest.fixture
def day(cli, project, github, tmp_path):
    return BatchDay(cli, project, github, tmp_path)


def calls_of(github, run, *flags):
    """How often the run made each request."""
    github.requests.clear()
    run(*flags)
    return Counter(f"{call}?{call.raw_query}" for call in github.api_calls)


def repeated(calls):
    return {call: times for call, times in calls.items() if times > 1 and "graphql" not in call}


def test_an_idle_run_costs_the_same_for_any_number_of_pull_requests(day, cli, github):
    def land(*flags):
        return cli("land", "--all", "--only-label", "ship", *TELLING, *flags)

    for names in ("a", "bcde"):
        for name in names:
            day.open(plain(name))
            github.add_check(max(github.pulls), "test", status="in_progress", run=100 + max(github.pulls))
        day.open(plain(f"draft-{names}"), draft=True)
        day.open(plain(f"out-{names}"), labels=[])
        land()
        # The pull requests, their CI, the base's protection and rulesets, the recent comments, and whose token it is.
        assert (calls_of(github, land).total(), github.writes) == (6, [])
        # And the finished batches.
        assert (calls_of(github, land, "--batch-pr").total(), github.writes) == (7, [])


def test_a_run_that_no_pull_request_has_opted_in_to_reads_no_ci(day, github):
    day.open(plain("a"), plain("b"), labels=[])
    assert calls_of(github, day.land).total() == 1


def test_landing_one_pull_request(day, cli, github):
    day.ready(plain("a"))
    calls = calls_of(github, cli, "land", "--pr", 1)
    assert (day.modules, calls.total()) == ("a", 16)
    # It is read before the tests and after them: itself, its reviews, and its three kinds of CI.
    assert list(repeated(calls).values()) == [2] * 5


@pytest.mark.parametrize("members", ["ab", "abcd"])
def test_one_round_of_a_batch(day, github, members):
    day.ready(*map(plain, members))
    opening = calls_of(github, day.land)
    assert (opening.total(), repeated(opening)) == (10 + 6 * len(members), {})

    github.add_check(day.batches[0].number, "test", status="in_progress", run=100)
    assert calls_of(github, day.land).total() == 5

    github.check_runs.pop(day.batches[0].head_sha)
    github.workflow_runs.pop((day.batches[0].head_sha, 100))
    day.run_ci()
    landing = calls_of(github, day.land)
    assert (day.modules, landing.total()) == (members, 14 + 7 * len(members))


def test_the_comments_of_one_that_the_agent_could_not_resolve_are_read_once_to_spare_it(day, github):
    day.ready(disputed("a"))
    day.push_to_main({"limit.txt": "limit = 2\n"})
    flags = ("--comment", "--agent", "echo wrong > limit.txt", "--attempts", "1")
    day.land(*flags)
    calls = calls_of(github, day.land, *flags)
    assert (github.writes, repeated(calls)) == ([], {})
