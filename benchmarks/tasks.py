"""Times the triage of a queue, and of one ten times as long. Each event is a conflict that becomes its own issue."""

import argparse
import json
import shutil
from collections import defaultdict
from statistics import median

from benchmarks.harness import MERGE_GATE, Repository, finish, print_table, scratch_home
from merge_gate.model.context import Context
from merge_gate.task_queue.problems import Problem, Subject
from merge_gate.task_queue.store import Exchange, ours

MOST_TIMES = 11  # ten, and a tenth for noise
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
    checkout = Repository(scratch.path / str(events), scratch.home)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1, help="how often to triage each queue (default: 1)")
    parser.add_argument("--events", type=int, default=100, help="the length of the shorter queue (default: 100)")
    options = parser.parse_args()
    sizes = (options.events, 10 * options.events)
    runs, misses = defaultdict(list), set()
    with scratch_home() as scratch:
        checkouts = {size: observed_checkout(scratch, size) for size in sizes}
        checkouts[sizes[0]].run(MERGE_GATE, "tasks", "list")  # compiles the bytecode
        for turn in range(options.rounds):
            for size, checkout in checkouts.items():
                exchange = shutil.copytree(checkout.path / "observed", checkout.path / f"exchange-{turn}")
                run = checkout.measure(MERGE_GATE, "tasks", "triage", "--no-fetch", "--exchange", exchange.name)
                runs[size].append(run)
                left, issues = (len(list(exchange.glob(f"{folder}/*/*.yml"))) for folder in ("events", "issues"))
                if (left, issues, len(json.loads(run.stdout)["created"])) != (0, size, size):
                    misses.add(f"{size} events became {issues} issues, and {left} were left")

    rows = []
    for size, timed in runs.items():
        ratio = median(run.seconds / small.seconds for run, small in zip(timed, runs[sizes[0]], strict=True))
        seconds, peak = median(run.seconds for run in timed), max(run.peak_mib for run in timed)
        rows.append((size, f"{seconds:.1f}", f"{ratio:.1f}", f"{peak:.0f}"))
        if ratio > MOST_TIMES:
            misses.add(f"{size} events take {ratio:.1f} times what {sizes[0]} do; the target is {MOST_TIMES}")
    print_table(("events", "seconds", "times the first", "peak MiB"), *rows)
    finish(sorted(misses))


if __name__ == "__main__":
    main()
