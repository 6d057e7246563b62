"""Runs `pre-push` on ten times the conflicts, the history and the file size, and on 2,000 conflicts beside git."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from statistics import median

from benchmarks.harness import Repository, Run, finish, merge_command, print_table, scratch_home
from benchmarks.scale_repositories import History, diverging, generate, long_history, pre_push

MOST_GROWTH = 10
MOST_TIMES_GIT = 10
CONFLICTS = 2000
# What grows, its smaller size, and the history of a given size.
DIMENSIONS: list[tuple[str, int, Callable[[int], History]]] = [
    ("conflicted files", 1000, lambda files: diverging(files, 100)),
    ("commits on the base", 2000, long_history),
    ("lines in the file", 30_000, lambda lines: diverging(1, lines, hunks=20)),
]


def times(runs: Sequence[Run], others: Sequence[Run]) -> float:
    """Round by round, so that a change in the machine's load reaches both sides of the ratio."""
    return median(run.seconds / other.seconds for run, other in zip(runs, others, strict=True))


def milliseconds(runs: Sequence[Run]) -> str:
    return f"{median(run.seconds for run in runs) * 1000:.0f}"


def peak(runs: Sequence[Run]) -> float:
    return max(run.peak_mib for run in runs)


def explain_all(repository: Repository) -> Run:
    """A run counts only if it did all the work."""
    report, run = pre_push(repository)
    conflicts, expected = report.get("conflicts", ()), repository.touched("main", "work")
    if {each["filePath"] for each in conflicts if each["hunks"] and len(each["causedBy"]) == 1} != expected:
        finish([f"{repository.path.name}: a conflict lacks its hunks or its one cause"])
    return run


def growth(scratch: Repository, rounds: int) -> Iterator[str]:
    rows = []
    for name, size, history in DIMENSIONS:
        pair = [generate(scratch, f"{each} {name}", history(each), "--bare") for each in (size, size * 10)]
        small, large = zip(*([explain_all(each) for each in pair] for _ in range(rounds)), strict=True)
        slower, larger = times(large, small), peak(large) / peak(small)
        time = f"{milliseconds(small)} to {milliseconds(large)}"
        memory = f"{peak(small):.0f} to {peak(large):.0f}"
        rows.append((f"{size:,} to {size * 10:,} {name}", time, f"{slower:.1f}", memory, f"{larger:.1f}"))
        if max(slower, larger) > MOST_GROWTH:
            yield f"ten times the {name} cost {max(slower, larger):.1f} times as much"
    print_table(("", "median ms", "times", "peak MiB", "times"), *rows)


def beside_git(scratch: Repository, rounds: int) -> Iterator[str]:
    ours, merge_tree, merge = [], [], []
    for number in range(rounds):
        # A repository each, since git is quicker once it has the merged objects.
        one, two = (generate(scratch, f"{name}-{number}", diverging(CONFLICTS, 100)) for name in ("one", "two"))
        two.check_out("work")
        ours.append(explain_all(one))
        merge_tree.append(one.measure("git", "merge-tree", "--write-tree", "work", "main", ok=(1,)))
        merge.append(two.measure(*merge_command("main"), ok=(1,)))
    tools = {"pre-push": ours, "git merge": merge, "git merge-tree": merge_tree}
    print_table(
        (f"{CONFLICTS:,} conflicts", "median ms", "pre-push takes, times", "peak MiB"),
        *((name, milliseconds(runs), f"{times(ours, runs):.1f}", f"{peak(runs):.0f}") for name, runs in tools.items()),
    )
    for name in ("git merge", "git merge-tree"):
        if (ratio := times(ours, tools[name])) >= MOST_TIMES_GIT:
            yield f"{CONFLICTS:,} conflicts take {ratio:.1f} times `{name}`; the target is under {MOST_TIMES_GIT}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="how often to run each command (default: 3)")
    rounds = parser.parse_args().rounds
    with scratch_home() as scratch:
        pre_push(generate(scratch, "warm-up", diverging(1, 100)))  # compiles the bytecode
        misses = [*growth(scratch, rounds), *beside_git(scratch, rounds)]
    finish(misses)


if __name__ == "__main__":
    main()
