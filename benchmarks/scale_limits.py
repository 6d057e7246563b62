"""Runs `pre-push` past its limits on size, under a cap on memory and time."""

from collections.abc import Callable, Iterator

from benchmarks.harness import finish, print_table, scratch_home
from benchmarks.scale_repositories import Files, History, binaries, diverging, generate, pre_push, source_path

MOST_SECONDS = 120
MOST_MIB = 1024  # of heap, in each process
CAPPED = ("timeout", str(MOST_SECONDS), "prlimit", f"--data={MOST_MIB << 20}")


def rewritten(commits: int) -> Iterator[tuple[str, Files]]:
    """Every commit replaces all 2 MB of one file."""
    for number, branch in enumerate(["main", "work", *["main"] * commits]):
        yield branch, {source_path(0): f"{number:099}\n".encode() * 20_000}


CASES: dict[str, Callable[[], History]] = {
    "a text file of 35 MB": lambda: diverging(1, 1_500_000),
    "a text file of 100 MB": lambda: diverging(1, 4_400_000),
    "a binary file of 250 MiB": lambda: binaries(250 << 20),
    "200 text files of 1 MB": lambda: diverging(200, 43_000),
    "50,000 conflicted files": lambda: diverging(50_000, 20),
    "10,000 hunks in one file": lambda: diverging(1, 100_000, hunks=10_000),
    "150 rewrites of a 2 MB file": lambda: rewritten(150),
}


def try_case(name: str) -> tuple[list[object], bool]:
    """Its row, and whether the answer is git's. Where git cannot merge under the cap, that is a refusal."""
    with scratch_home() as scratch:
        pre_push(generate(scratch, "warm-up", diverging(1, 100)))  # compiles the bytecode
        repository = generate(scratch, "large", CASES[name](), "--bare")
        report, run = pre_push(repository, *CAPPED)
        merge_tree = ("git", "merge-tree", "--name-only", "--no-messages", "work", "main")
        git = repository.measure(*CAPPED, *merge_tree, ok=(1, 128))
    row: list[object] = [name, *(f"{each.seconds:.1f} s, {each.peak_mib:.0f} MiB" for each in (run, git))]
    if error := report.get("error"):
        return [*row, f"{error['code']}: {error['message'][-70:]}"], not git.stdout
    paths = {each["filePath"] for each in report["conflicts"]}
    cut = sum(each["truncated"] for each in report["conflicts"])
    is_right = bool(paths) and paths == set(git.stdout.decode().splitlines()[1:])
    return [*row, f"{len(paths):,} named, {cut:,} truncated"], is_right and bool(cut) == bool(report.get("warnings"))


def main() -> None:
    results = {name: try_case(name) for name in CASES}
    print_table(("", "pre-push", "git merge-tree", "answer"), *(row for row, _ in results.values()))
    finish(f"{name}: the answer is not git's, or a cut is not told" for name, (_, ok) in results.items() if not ok)


if __name__ == "__main__":
    main()
