"""Times a local `pre-push` beside importing GitPython and pydantic-settings, which must take longer."""

import argparse
import json
import sys
from collections import defaultdict
from statistics import median

from benchmarks.harness import MERGE_GATE, Repository, finish, print_table, scratch_home

MOST_TIMES_THE_IMPORTS = 1
IMPORTS = "import git, pydantic_settings"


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30, help="how often to run each command (default: 30)")
    rounds = parser.parse_args().rounds
    runs, misses = defaultdict(list), set()
    with scratch_home() as scratch:
        checkouts = make_checkouts(scratch)
        for _ in range(1 + rounds):
            runs[IMPORTS].append(scratch.measure(sys.executable, "-c", IMPORTS))
            for status, checkout in checkouts.items():
                run = checkout.measure(MERGE_GATE, "pre-push", ok=(0, 1))
                runs[f"pre-push, {status}"].append(run)
                if (reported := json.loads(run.stdout)["status"]) != status:
                    misses.add(f"the {status} checkout was reported as {reported}")

    rows = []
    # The first round compiles the bytecode, so it does not count.
    for name, (_, *timed) in runs.items():
        # Round by round, so that a change in the machine's load reaches both sides of the ratio.
        ratio = median(run.seconds / imports.seconds for run, imports in zip(timed, runs[IMPORTS][1:], strict=True))
        seconds, peak = median(run.seconds for run in timed), max(run.peak_mib for run in timed)
        rows.append((name, f"{seconds * 1000:.0f}", f"{ratio:.2f}", f"{peak:.0f}"))
        if ratio > MOST_TIMES_THE_IMPORTS:
            misses.add(f"{name} takes {ratio:.2f} times the imports; the target is {MOST_TIMES_THE_IMPORTS}")
    print_table(("", "median ms", "times the imports", "peak MiB"), *rows)
    finish(sorted(misses))


if __name__ == "__main__":
    main()
