"""Times a local `pre-push` beside importing GitPython and pydantic-settings, and beside 1.1.0's."""

import argparse
import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.harness import MERGE_GATE, Repository, Run, borrowed_clone, finish, print_table, scratch_home
from benchmarks.release import RELEASE, release_command

MOST_TIMES_THE_IMPORTS = 1.1
IMPORTS = "import git; from pydantic_settings import BaseSettings"

# Each command's run, by its name.
Round = dict[str, Run]


def commit_edit(repository: Repository, path: str, old: str, new: str) -> None:
    file = repository.path / path
    file.write_text(file.read_text().replace(old, new))
    repository.git("commit", "--all", "--message", f"Edit {path}")


def make_checkouts(scratch: Repository) -> dict[str, Repository]:
    """By the status that each must get. The base has moved since they were cloned, so every run has to fetch."""
    remote, clean, conflict = (
        Repository(scratch.path / name, scratch.home) for name in ("remote", "clean", "conflict")
    )
    scratch.git("init", "remote")
    for module in range(20):
        (remote.path / f"module_{module}.py").write_text("".join(f"value_{line} = None\n" for line in range(100)))
    remote.git("add", "--all")
    remote.git("commit", "--message", "Start")
    for checkout, line in ((clean, 10), (conflict, 50)):
        scratch.git("clone", "remote", checkout.path.name)
        checkout.git("switch", "--create", "work")
        commit_edit(checkout, "module_0.py", f"value_{line} = None", f"value_{line} = 'branch'")
    commit_edit(remote, "module_0.py", "value_50 = None", "value_50 = 'base'")
    return {"clean": clean, "conflict": conflict}


def generated_rounds(rounds: int) -> Iterator[Round]:
    with scratch_home() as scratch:
        checkouts = make_checkouts(scratch)
        for _ in range(rounds):
            yield one_round(scratch, checkouts)


def real_rounds(clone: Path, rounds: int) -> Iterator[Round]:
    """Each conflicted merge's branch is checked out, and the remote's `main` stands at its base."""
    with borrowed_clone(clone) as checkout:
        remote = Repository(checkout.home / "remote", checkout.home)
        checkout.git("clone", "--quiet", "--bare", "--shared", ".", str(remote.path))
        remote.git("symbolic-ref", "HEAD", "refs/heads/main")
        checkout.git("config", "remote.origin.url", str(remote.path))
        for merge, _ in islice(checkout.conflicted_merges(), rounds):
            remote.git("update-ref", "refs/heads/main", merge.base)
            checkout.check_out(merge.branch)
            checkout.git("checkout", "--quiet", "-B", "work")
            yield one_round(checkout, {"conflict": checkout})


def one_round(anywhere: Repository, checkouts: dict[str, Repository]) -> Round:
    runs = {IMPORTS: anywhere.measure(sys.executable, "-c", IMPORTS)}
    runs["--version"] = anywhere.measure(MERGE_GATE, "--version")
    for status, checkout in checkouts.items():
        run = checkout.measure(MERGE_GATE, "pre-push", ok=(0, 1))
        if (reported := json.loads(run.stdout)["status"]) != status:
            finish([f"the {status} checkout was reported as {reported}"])
        runs[f"pre-push, {status}"] = run
        runs[f"{RELEASE}, {status}"] = checkout.measure(*release_command(anywhere), "pre-push", ok=(0, 1))
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, nargs="?", help="judge this clone's conflicts (default: generated work)")
    parser.add_argument("--rounds", type=int, default=30, help="how often to run each command (default: 30)")
    arguments = parser.parse_args()
    wanted = 1 + arguments.rounds
    # The first round compiles the bytecode, so it does not count.
    first, *rounds = real_rounds(arguments.clone, wanted) if arguments.clone else generated_rounds(wanted)

    rows, misses = [], []
    for name in first:
        # Round by round, so that a change in the machine's load reaches both sides of the ratio.
        ratio = median(runs[name].seconds / runs[IMPORTS].seconds for runs in rounds)
        seconds = median(runs[name].seconds for runs in rounds)
        peak = max(runs[name].peak_mib for runs in rounds)
        rows.append((name, f"{seconds * 1000:.0f}", f"{ratio:.2f}", f"{peak:.0f}"))
        if ratio >= MOST_TIMES_THE_IMPORTS and not name.startswith(RELEASE):
            misses.append(f"{name} takes {ratio:.2f} times the imports; the target is under {MOST_TIMES_THE_IMPORTS}")
    print_table(("", "median ms", "times the imports", "peak MiB"), *rows)
    finish(misses)


if __name__ == "__main__":
    main()
