"""Simulated days on a base that wants branches up to date: the autopilot's batches, beside one at a time.

The workflows are those that `init --autopilot --agent claude` writes. GitHub is the tests' loopback server, and the
clock is simulated: CI takes 10 minutes, a woken agent 3, and any other job half a minute.
"""

import argparse
import io
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from statistics import median

import pytest

from benchmarks.harness import finish, print_table, scratch_home
from tests.support.action import ActionRunner
from tests.support.autopilot import ONE_AT_A_TIME, Day, work
from tests.support.cli import Cli
from tests.support.clock import Clock
from tests.support.github import FakeGitHub
from tests.support.repos import Project

BATCHES = "batches"
WAYS = {BATCHES: {}, "one at a time": ONE_AT_A_TIME}
WITH_AGENT = {"agent": "claude"}
BUSY_HOURS = 3
MOST_MINUTES_FOR_HALF = 30
MOST_CALLS_AN_HOUR = 5000
MOST_CALLS_WHEN_IDLE = 15

Ways = Mapping[str, Mapping[str, str]]


class Captured:
    """What merge-gate prints, as pytest's `capfd` gives it."""

    def __init__(self, patch: pytest.MonkeyPatch) -> None:
        self._patch = patch
        self._streams: list[io.BytesIO] = []

    def readouterr(self) -> list[str]:
        printed = [stream.getvalue().decode() for stream in self._streams]
        self._streams = [io.BytesIO(), io.BytesIO()]
        for name, stream in zip(("stdout", "stderr"), self._streams, strict=True):
            self._patch.setattr(sys, name, io.TextIOWrapper(stream, "utf-8", write_through=True))
        return printed


@contextmanager
def new_day() -> Iterator[Day]:
    """With none of the user's tokens or config."""
    with scratch_home() as scratch, pytest.MonkeyPatch.context() as patch:
        for name in set(os.environ) - {"PATH"}:
            patch.delenv(name)
        patch.setenv("HOME", str(scratch.home))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.chdir(scratch.home)
        (scratch.home / ".gitconfig").unlink()
        with FakeGitHub(Project(scratch.path)) as github:
            for name, value in github.environment().items():
                patch.setenv(name, value)
            printed = Captured(patch)
            action = ActionRunner(scratch.path, github, printed)
            day = Day(action, Cli(printed), github, Clock(patch.setattr), patch, work.FILES)
            yield day
    if day.unproved:
        raise SystemExit("The base moved to a tree that had not passed.")


def land_twenty(
    name: str, prepare: Callable[[Day], None], target: int, ways: Ways, landing: int = work.READY, **inputs: str
) -> list[str]:
    rows, misses = [], []
    for way, changed in ways.items():
        with new_day() as day:
            prepare(day)
            day.begin(**changed, **inputs)
            day.run()
        landed = len(day.landed.keys() & day.numbers.keys())
        minutes = f"{max(day.landed.values(), default=day.began) - day.began:.0f}"
        calls = sum(run.calls for run in day.runs)
        rows.append((way, landed, day.rounds, len(day.ci_runs), day.agent_runs, minutes, calls))
        if way == BATCHES and (landed != landing or day.rounds > target):
            misses.append(f"{name}: {landed} landed in {day.rounds} rounds; the target is {landing} in {target}")
    print(f"\n{work.READY} ready pull requests, {name}. The target for rounds of CI is {target} at most.")
    print_table(("landed by", "landed", "rounds of CI", "CI runs", "agent runs", "minutes", "API calls"), *rows)
    return misses


def by_rule(ways: Ways) -> list[str]:
    return land_twenty("with list and lock conflicts", work.lists_and_locks, 1, ways)


def by_agent(ways: Ways) -> list[str]:
    misses = land_twenty("five pairs that conflict, and --agent", work.five_pairs, 2, ways, **WITH_AGENT)
    return misses + land_twenty("five on one line, and --agent", work.five_on_one_line, 2, ways, **WITH_AGENT)


def by_woken_workflow(ways: Ways) -> list[str]:
    misses = land_twenty("five pairs that conflict, and the woken workflow", work.five_pairs, 4, ways)
    return misses + land_twenty("five on one line, and the woken workflow", work.five_on_one_line, 4, ways)


def with_a_culprit(ways: Ways, places: tuple[int, ...] = (0, 7, 13, 19)) -> list[str]:
    misses = []
    for place in places:
        name = f"of which number {place + 1} breaks the batch"
        misses += land_twenty(name, partial(work.one_that_breaks, place=place), 5, ways, work.READY - 1)
        # One at a time, the place makes no difference.
        ways = {way: ways[way] for way in ways if way == BATCHES}
        if not ways:
            break
    return misses


def with_a_culprit_in_each_place(ways: Ways) -> list[str]:
    return with_a_culprit(ways, tuple(range(work.READY)))


def busy_hours(ways: Ways) -> list[str]:
    """One at a time is stopped after the first hour, since its backlog makes each run slower to simulate."""
    rows, misses = [], []
    for way, changed in ways.items():
        with new_day() as day:
            day.begin(**changed)
            ready = work.arrivals(day, BUSY_HOURS)
            end = 60 * (BUSY_HOURS + 1 if way == BATCHES else 1)
            day.run(until=lambda day=day, end=end: day.timeline.minute >= end)
        wait = median(day.landed.get(name, float("inf")) - since for name, since in ready.items())
        backlogs = [work.most_waiting(day, ready, hour) for hour in range(min(BUSY_HOURS, end // 60))]
        calls = day.most_calls_in_an_hour
        shown_wait = f"{wait:.0f}" if len(day.landed) > len(ready) / 2 else "most still wait"
        rows.append((way, len(day.landed), shown_wait, ", ".join(map(str, backlogs)), len(day.runs), calls))
        if way != BATCHES:
            continue
        if wait > MOST_MINUTES_FOR_HALF or len(day.landed) < len(ready):
            misses.append(f"the busy day: {len(day.landed)} landed, and the median wait is {wait:.0f} minutes")
        if backlogs[-1] > backlogs[-2] + 1:  # an hour need not hold a whole number of rounds
            misses.append("the busy day: the backlog grows")
        if calls > MOST_CALLS_AN_HOUR:
            misses.append(f"the busy day: {calls} API calls in an hour; an App has {MOST_CALLS_AN_HOUR}")
    print(f"\n30 pull requests an hour for {BUSY_HOURS} hours. One at a time is shown for the first hour only.")
    titles = ("landed", "median wait, minutes", "longest backlog in each hour", "runs", "most API calls in an hour")
    print_table(("landed by", *titles), *rows)
    return misses


def idle(ways: Ways) -> list[str]:
    rows, misses = [], []
    for way, changed in ways.items():
        with new_day() as day:
            work.a_hundred_that_wait(day)
            day.begin(**changed)
            run = day.run_with_nothing_new()
        rows.append((way, day.runs[0].calls, run.calls, len(run.writes)))
        if way == BATCHES and (run.writes or run.calls > MOST_CALLS_WHEN_IDLE):
            misses.append(f"a run with nothing new made {run.calls} API calls, of which {len(run.writes)} wrote")
    print(f"\n100 pull requests that wait. The target is no write, and {MOST_CALLS_WHEN_IDLE} calls or fewer.")
    print_table(("landed by", "API calls of the first run", "of a run with nothing new", "its writes"), *rows)
    return misses


PARTS = {
    "rules": by_rule,
    "agent": by_agent,
    "woken": by_woken_workflow,
    "culprit": with_a_culprit,
    "busy": busy_hours,
    "idle": idle,
}
ON_REQUEST = {"every-culprit": with_a_culprit_in_each_place}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = PARTS | ON_REQUEST
    parser.add_argument("--only", choices=parts, nargs="+", help="the parts to run (default: all but every-culprit)")
    parser.add_argument("--way", choices=WAYS, help="land in this way only (default: both)")
    arguments = parser.parse_args()
    ways = {way: WAYS[way] for way in WAYS if arguments.way in (None, way)}
    finish([miss for name in arguments.only or PARTS for miss in parts[name](ways)])


if __name__ == "__main__":
    main()
