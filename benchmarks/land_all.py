"""Lands generated days of work with `land --all`, beside landing the same changes one at a time."""

import argparse
import json
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks import scan_scale
from benchmarks.harness import MERGE_GATE, Repository, finish, print_table, scratch_home
from benchmarks.scan_reference import import_history, scan
from tests.support import days
from tests.support.github import FakeGitHub
from tests.support.repos import Project

NAMES = "abcdefghijklmnop"
MOST_RUNS_WITH_A_BAD_CHANGE = 9
# The culprit, the base beside it, and the repeat.
MOST_RUNS_AFTER_A_DRY_RUN = 3
MOST_TIMES_A_SCAN = 3
DISPUTED = "dhlp"

Day = Mapping[str, Mapping[str, str]]


@dataclass
class Cost:
    """Test and agent runs are counted by the commands themselves, and what landed is read from the remote."""

    landed: int = 0
    commands: int = 0
    test_runs: int = 0
    agent_runs: int = 0
    seconds: float = 0


def day_of(special: Callable[[str], Mapping[str, str]], names: str) -> Day:
    """Sixteen changes. Those that are not in `names` add to the changelog or to the lock file, by turns."""
    usual = (days.listed, days.locked)
    return {name: (special if name in names else usual[place % 2])(name) for place, name in enumerate(NAMES)}


def publish(folder: Path, day: Day) -> Project:
    project = Project(folder)
    project.start(days.START)
    for name, files in day.items():
        project.push(f"agent/{name}", files, f"Add {name}", start="main")
    project.author.git("switch", "main")
    return project


def cost_of(scratch: Repository, day: Day, land: Callable[[Callable[..., str], tuple[str, ...]], None]) -> Cost:
    folder = scratch.path / "day"
    project, cost = publish(folder, day), Cost()
    clone = Repository(project.author.path, scratch.home)
    tests, agents = folder / "tests", folder / "agents"
    tests.touch()
    agents.touch()

    def run(*arguments: str) -> str:
        done = clone.measure(MERGE_GATE, *arguments, ok=(0, 1))
        cost.commands += 1
        cost.seconds += done.seconds
        return json.loads(done.stdout)["status"]

    land(run, ("--test", f"echo >> {tests}; ! test -e bad", "--agent", f"echo >> {agents}; {days.AGENT}"))
    cost.landed = len(project.origin.git("ls-tree", "--name-only", "main", "src/").split())
    cost.test_runs, cost.agent_runs = len(tests.read_text()), len(agents.read_text())
    shutil.rmtree(folder)
    return cost


def all_at_once(run: Callable[..., str], flags: tuple[str, ...]) -> None:
    run("land", "--all", "--refs", "agent/*", *flags)


def one_at_a_time(run: Callable[..., str], flags: tuple[str, ...]) -> None:
    """At its cheapest: `resolve` runs no test, so that each change is tested once, by `land`."""
    test, agent = flags[:2], flags[2:]
    for name in NAMES:
        run("resolve", "--head", f"agent/{name}", "--checks", "markers,undone", *agent)
        run("land", "--head", f"agent/{name}", *test)


def dry_then_real(scratch: Repository) -> list[str]:
    """A day with three real conflicts, and one change whose failure the agent repairs."""
    folder = scratch.path / "twice"
    project = publish(folder, {**day_of(days.disputed, DISPUTED), "f": days.plain("f") | {"call": "old(1, 2, 3)\n"}})
    clone = Repository(project.author.path, scratch.home)
    agent = f"if grep -q '^<<<' limit.txt; then {days.AGENT}; else echo 'new(1, 2, 3)' > call; fi"
    flags = ("land", "--all", "--refs", "agent/*", "--test", "! grep -s old call", "--agent", agent)
    runs = {
        "--dry-run": clone.measure(MERGE_GATE, *flags, "--dry-run"),
        "the real run": clone.measure(MERGE_GATE, *flags),
    }
    dry, real = (json.loads(run.stdout) for run in runs.values())
    rows = [
        (name, report["testRuns"], report["agentRuns"], f"{run.seconds:.1f}")
        for (name, run), report in zip(runs.items(), (dry, real), strict=True)
    ]
    print_table(("16 changes", "test runs", "agent runs", "seconds"), *rows)
    if real["agentRuns"] or real["testRuns"] > MOST_RUNS_AFTER_A_DRY_RUN:
        return ["the real run paid again for what the dry run had done"]
    if [each["id"] for each in real["changes"]] != [each["id"] for each in dry["changes"]]:
        return ["the real run landed in another order than the dry run showed"]
    return []


def compare_days(scratch: Repository) -> list[str]:
    kinds = {
        "lists and locks": day_of(days.plain, ""),
        "one bad change": day_of(days.bad, "f"),
        "three real conflicts": day_of(days.disputed, DISPUTED),
    }
    rows, costs = [], []
    for kind, day in kinds.items():
        together, apart = cost_of(scratch, day, all_at_once), cost_of(scratch, day, one_at_a_time)
        costs.append(together)
        for way, cost in (("land --all", together), ("one at a time", apart)):
            counts = (cost.landed, cost.commands, cost.test_runs, cost.agent_runs)
            rows.append((kind, way, *counts, f"{cost.seconds:.1f}"))
    print_table(("16 changes", "landed by", "landed", "commands", "test runs", "agent runs", "seconds"), *rows)
    by_rule, with_bad, by_agent = costs
    misses = []
    if (by_rule.landed, by_rule.test_runs, by_rule.agent_runs) != (len(NAMES), 1, 0):
        misses.append("list and lock conflicts did not all land with one test run and no agent")
    if with_bad.landed != len(NAMES) - 1 or with_bad.test_runs > MOST_RUNS_WITH_A_BAD_CHANGE:
        misses.append(f"one bad change held another up, or cost more than {MOST_RUNS_WITH_A_BAD_CHANGE} test runs")
    if by_agent.landed != len(NAMES) or by_agent.agent_runs > len(DISPUTED) - 1:
        misses.append("a real conflict did not land, or took more than one agent run")
    return misses


def move_the_bad_change(scratch: Repository) -> list[str]:
    runs = []
    for bad in NAMES:
        day = {name: days.bad(name) if name == bad else days.plain(name) for name in NAMES}
        cost = cost_of(scratch, day, all_at_once)
        if cost.landed != len(NAMES) - 1:
            return [f"with {bad} as the bad change, {cost.landed} landed"]
        runs.append(cost.test_runs)
    print(f"Test runs with the bad change in each place: {' '.join(map(str, runs))}")
    if max(runs) > MOST_RUNS_WITH_A_BAD_CHANGE:
        return [f"one bad change cost {max(runs)} test runs"]
    return []


def time_beside_scan(scratch: Repository, rounds: int = 3) -> list[str]:
    """The test does nothing, and its checkout counts as ours. Each round lands the same trees, and tests them anew."""
    remote = import_history(scratch, "fleet", scan_scale.history(100))
    scratch.git("clone", "fleet", "clone")
    clone, start = Repository(scratch.path / "clone", scratch.home), remote.git("rev-parse", "main")
    pairs = []
    for _ in range(1 + rounds):
        remote.git("update-ref", "refs/heads/main", start)
        scanned = scan(clone, "origin/change-*")[1]
        landed = clone.measure(
            MERGE_GATE, "land", "--all", "--refs", "origin/change-*", "--test", "true", "--no-cache", ok=(0, 1)
        )
        pairs.append((scanned.seconds, landed.seconds))
    timed = pairs[1:]  # the first round compiles the bytecode
    ratio = median(landing / scanning for scanning, landing in timed)
    times = (f"{median(seconds):.2f}" for seconds in zip(*timed, strict=True))
    landings = remote.git("rev-list", "--count", "--first-parent", f"{start}..main")
    print_table(
        ("changes", "landed", "scan s", "land --all s", "times a scan"), (100, landings, *times, f"{ratio:.2f}")
    )
    if ratio >= MOST_TIMES_A_SCAN:
        return [f"100 changes take {ratio:.2f} times a scan; the target is under {MOST_TIMES_A_SCAN}"]
    return []


def api_calls(scratch: Repository, size: int) -> int:
    """Every fourth pull request adds to the changelog, and so has a resolution pushed to it."""
    day = {f"n{number}": (days.plain if number % 4 else days.listed)(f"n{number}") for number in range(size)}
    project = publish(scratch.path / f"pulls-{size}", day)
    with FakeGitHub(project) as github:
        for number, name in enumerate(day, 1):
            github.open_pull(number, f"agent/{name}", labels=["ship"])
        environment = [f"{name}={value}" for name, value in github.environment().items()]
        scratch.run("env", *environment, MERGE_GATE, "land", "--all", "--only-label", "ship", "--test", "true")
        if not all(pull.merge_sha for pull in github.pulls.values()):
            raise SystemExit(f"Not all of {size} pull requests landed.")
        return len(github.api_calls)


def count_api_calls(scratch: Repository) -> list[str]:
    calls = {size: api_calls(scratch, size) for size in (10, 100)}
    rows = [(size, number, f"{number / size:.1f}") for size, number in calls.items()]
    print_table(("pull requests", "API calls", "for each"), *rows)
    if calls[100] > 10 * calls[10]:
        return ["API calls grow faster than the pull requests"]
    return []


PARTS = {
    "days": compare_days,
    "twice": dry_then_real,
    "culprit": move_the_bad_change,
    "time": time_beside_scan,
    "calls": count_api_calls,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="run one part (default: all)")
    only = parser.parse_args().only
    misses = []
    with scratch_home() as scratch:
        for name in [only] if only else PARTS:
            misses += PARTS[name](scratch)
    finish(misses)


if __name__ == "__main__":
    main()
