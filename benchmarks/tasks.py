"""Times the triage of a queue, beside 1.1.0's and beside a queue a tenth as long. Each event is a conflict."""

import argparse
import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benchmarks.harness import MERGE_GATE, Repository, Run, finish, print_table, scratch_home
from benchmarks.release import release_command
from merge_gate.model.context import Context
from merge_gate.task_queue.problems import Problem, Subject
from merge_gate.task_queue.store import Exchange, ours

TIMES_THE_RELEASE = 5
MOST_GROWTH = 11  # ten, and a tenth for noise
FILES = 20


def commit(branch: str, files: dict[str, str], parent: str | None = "start") -> str:
    """As `git fast-import` reads it."""
    text = f"commit refs/heads/{branch}\ncommitter Benchmark <benchmark@example.invalid> now\ndata 4\nEdit\n"
    text += f"from refs/heads/{parent}\n" if parent else ""
    return text + "".join(f"M 644 inline {path}\ndata {len(body)}\n{body}\n" for path, body in files.items())


def module(value: str) -> str:
    return "".join(f"value_{line} = {value if line == 50 else None}\n" for line in range(100))


def observed_checkout(scratch: Repository, events: int) -> Repository:
    """With its events in `observed`. They are written directly, since a scan would take as long as the triage."""
    checkout = Repository(Path(tempfile.mkdtemp(dir=scratch.path)), scratch.home)
    paths = [f"module_{number}.py" for number in range(FILES)]
    history = [commit("start", dict.fromkeys(paths, module("None")), None)]
    history += [commit("main", dict.fromkeys(paths, module("'base'")))]
    history += [commit(f"agent/{n}", {paths[n % FILES]: module(str(n))}) for n in range(events)]
    (scratch.path / "history").write_text("".join(history))
    scratch.git("init", checkout.path.name)
    checkout.run("sh", "-c", "git fast-import --date-format=now < ../history")
    checkout.git("reset", "--hard")
    base, *heads = checkout.git("rev-parse", "main", *(f"agent/{n}" for n in range(events))).split()
    exchange = Exchange(checkout.path / "observed", Context())
    for n, head in enumerate(heads):
        subjects, path = [Subject(head_sha=head, branch=f"agent/{n}")], paths[n % FILES]
        problem = Problem(
            category="conflict", base="main", base_sha=base, subjects=subjects, paths=[path], signature=head
        )
        event = ours(problem, id=problem.fingerprint, title=problem.title, affected_areas=problem.paths)
        exchange.write(exchange.folder / "events/conflict" / f"{problem.fingerprint}.yml", event)
    return checkout


def triage(checkout: Repository, command: Sequence[str], events: int) -> Run:
    """Of a fresh copy of the events, each of which must become an issue."""
    exchange = checkout.path / "exchange"
    shutil.rmtree(exchange, ignore_errors=True)
    shutil.copytree(checkout.path / "observed", exchange)
    run = checkout.measure(*command, "tasks", "triage", "--no-fetch", "--exchange", exchange.name)
    left, issues = (len(list(exchange.glob(f"{folder}/*/*.yml"))) for folder in ("events", "issues"))
    if left or issues != events or len(json.loads(run.stdout)["created"]) != events:
        finish([f"{events} events became {issues} issues, and {left} were left"])
    return run


def times_as_long(runs: Sequence[Run], others: Sequence[Run]) -> float:
    return median(run.seconds / other.seconds for run, other in zip(runs, others, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1, help="how often to triage each queue (default: 1)")
    parser.add_argument("--events", type=int, default=1000, help="the length of the longer queue (default: 1000)")
    options = parser.parse_args()
    many, few = options.events, options.events // 10
    of_few, of_many, of_release = [], [], []
    with scratch_home() as scratch:
        release = release_command(scratch)
        short, long = observed_checkout(scratch, few), observed_checkout(scratch, many)
        tiny = observed_checkout(scratch, 1)
        for command in ([MERGE_GATE], release):
            triage(tiny, command, 1)  # compiles the bytecode
        for _ in range(options.rounds):
            of_few.append(triage(short, [MERGE_GATE], few))
            of_many.append(triage(long, [MERGE_GATE], many))
            of_release.append(triage(long, release, many))

    rows = []
    for version, events, runs in (("ours", few, of_few), ("ours", many, of_many), ("1.1.0", many, of_release)):
        seconds, peak = median(run.seconds for run in runs), max(run.peak_mib for run in runs)
        rows.append((version, events, f"{seconds:.1f}", f"{peak:.0f}"))
    print_table(("", "events", "seconds", "peak MiB"), *rows)
    growth, gain = times_as_long(of_many, of_few), times_as_long(of_release, of_many)
    print(f"Ten times the events take {growth:.1f} times as long. 1.1.0 takes {gain:.1f} times as long as ours.")
    misses = []
    if growth > MOST_GROWTH:
        misses.append(f"ten times the events take more than {MOST_GROWTH} times as long")
    if gain < TIMES_THE_RELEASE:
        misses.append(f"less than {TIMES_THE_RELEASE} times as fast as 1.1.0")
    finish(misses)


if __name__ == "__main__":
    main()
