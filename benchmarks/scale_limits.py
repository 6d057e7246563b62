"""Runs `pre-push` past its limits on size, under a cap on memory and time."""

from collections.abc import Callable, Iterator

from benchmarks.harness import CommandFailed, finish, print_table, scratch_home
from benchmarks.scale_repositories import Files, History, binaries, diverging, generate, pre_push, source_path

MOST_SECONDS = 60
MOST_MIB = 1024  # of heap, in each process
CAPPED = ("timeout", str(MOST_SECONDS), "prlimit", f"--data={MOST_MIB << 20}")


def rewritten(commits: int) -> Iterator[tuple[str, Files]]:
    """Every commit replaces all 2 MB of one file."""
    for number, branch in enumerate(["main", "work", *["main"] * commits]):
        yield branch, {source_path(0): f"{number:099}\n".encode() * 20_000}


CASES: dict[str, Callable[[], History]] = {
    "a text file of 100 MB": lambda: diverging(1, 4_400_000),
    "a binary file of 250 MiB": lambda: binaries(250 << 20),
    "200 text files of 1 MB": lambda: diverging(200, 43_000),
    "50,000 conflicted files": lambda: diverging(50_000, 20),
    "10,000 hunks in one file": lambda: diverging(1, 100_000, hunks=10_000),
    "300 rewrites of a 2 MB file": lambda: rewritten(300),
}


def main() -> None:
    rows, misses = [], []
    for name, history in CASES.items():
        with scratch_home() as scratch:
            pre_push(generate(scratch, "warm-up", diverging(1, 100)))  # compiles the bytecode
            repository = generate(scratch, "large", history(), "--bare")
            try:
                report, run = pre_push(repository, *CAPPED)
            except CommandFailed as failure:
                misses.append(f"{name}: {failure}")
                continue
            git = repository.measure("git", "merge-tree", "--name-only", "--no-messages", "work", "main", ok=(1,))
        conflicts = report["conflicts"]
        if {each["filePath"] for each in conflicts} != set(git.stdout.decode().splitlines()[1:]):
            misses.append(f"{name}: the paths are not git's")
        costs = (f"{each.seconds:.1f} s, {each.peak_mib:.0f} MiB" for each in (run, git))
        rows.append((name, *costs, sum(each["truncated"] for each in conflicts), len(report.get("warnings", ()))))
    print_table(("", "pre-push", "git merge-tree", "files truncated", "warnings"), *rows)
    finish(misses)


if __name__ == "__main__":
    main()
