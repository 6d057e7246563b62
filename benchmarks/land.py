"""Times `land --head`, with a test that does nothing, beside a `pre-push` of the same work."""

import argparse
import json
from collections import defaultdict
from statistics import median

from benchmarks.harness import MERGE_GATE, Repository, finish, print_table, scratch_home

MOST_TIMES_A_PRE_PUSH = 3
METHODS = ("merge", "squash")


def commit_line(repository: Repository, path: str, line: str) -> None:
    with (repository.path / path).open("a") as file:
        file.write(f"{line}\n")
    repository.git("commit", "--all", "--message", f"Edit {path}")


def make_clones(scratch: Repository, files: int) -> tuple[Repository, Repository]:
    """Someone else's clone of a bare remote, and ours."""
    other, ours = (Repository(scratch.path / name, scratch.home) for name in ("other", "ours"))
    scratch.git("init", "--bare", "remote")
    scratch.git("clone", "remote", "other")
    for module in range(files):
        (other.path / f"module_{module}.py").write_text("".join(f"value_{n} = {module}\n" for n in range(100)))
    other.git("add", "--all")
    other.git("commit", "--message", "Start")
    other.git("push", "origin", "main")
    scratch.git("clone", "remote", "ours")
    return other, ours


def diverge(other: Repository, ours: Repository, name: str) -> None:
    """The base moves after our last fetch, so both commands have to fetch and to merge."""
    ours.git("fetch")
    ours.git("switch", "--no-track", "--create", name, "origin/main")
    commit_line(ours, "module_0.py", f"{name} = 'branch'")
    other.git("pull", "--ff-only")
    commit_line(other, "module_1.py", f"{name} = 'base'")
    other.git("push")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15, help="how often to land by each method (default: 15)")
    parser.add_argument("--files", type=int, default=20, help="how many files the repository has (default: 20)")
    options = parser.parse_args()
    pairs, misses = defaultdict(list), set()
    with scratch_home() as scratch:
        other, ours = make_clones(scratch, options.files)
        for turn in range(1 + options.rounds):
            for method in METHODS:
                diverge(other, ours, name := f"{method}_{turn}")
                check = ours.measure(MERGE_GATE, "pre-push")
                land = ours.measure(MERGE_GATE, "land", "--head", name, "--method", method, "--test", "true")
                pairs[method].append((check, land))
                tip = scratch.git("-C", "remote", "rev-parse", "main")
                sides = scratch.git("-C", "remote", "grep", "--fixed-strings", f"{name} = ", tip).splitlines()
                if json.loads(land.stdout)["mergedSha"] != tip or len(sides) != 2:
                    misses.add(f"a {method} did not leave the work of both sides on the remote")

    rows = []
    # The first round compiles the bytecode, so it does not count.
    for method, (_, *timed) in pairs.items():
        ratio = median(land.seconds / check.seconds for check, land in timed)
        times = (f"{median(run.seconds for run in runs) * 1000:.0f}" for runs in zip(*timed, strict=True))
        rows.append((method, *times, f"{ratio:.2f}", f"{max(land.peak_mib for _, land in timed):.0f}"))
        if ratio > MOST_TIMES_A_PRE_PUSH:
            misses.add(f"a {method} takes {ratio:.2f} times a pre-push; the target is {MOST_TIMES_A_PRE_PUSH}")
    print_table(("method", "pre-push ms", "land ms", "times a pre-push", "peak MiB"), *rows)
    finish(sorted(misses))


if __name__ == "__main__":
    main()
