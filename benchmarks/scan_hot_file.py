"""Scans generated changes that all edit one file, beside one `git merge-tree` process per pair."""

import argparse
import random

from benchmarks.harness import finish, scratch_home
from benchmarks.scale_repositories import generate
from benchmarks.scan import GLOB, beside_brute_force
from benchmarks.scan_reference import HEADS, PlainGit, scan

TIMES_THE_BRUTE_FORCE = 20
LINES = 2000


def history(size: int) -> list[tuple[str, dict[str, bytes]]]:
    """Each change rewrites up to three lines, at a random place."""
    chance = random.Random(0)
    lines = [b"value_%d = None\n" % line for line in range(LINES)]
    commits = [("main", {"app.py": b"".join(lines)})]
    for number in range(size):
        start = chance.randrange(LINES)
        end = start + chance.randint(0, 3)
        edited = [*lines[:start], b"change_%d = True\n" % number, *lines[end:]]
        commits.append((f"pull-{number}", {"app.py": b"".join(edited)}))
    return commits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=200, help="how many changes there are (default: 200)")
    size = parser.parse_args().changes
    refs = [f"{HEADS}pull-{number}" for number in range(size)]
    with scratch_home() as scratch:
        # Two copies, or the scan would find the objects that the brute force wrote.
        ours, theirs = (generate(scratch, name, history(size), "--bare") for name in ("ours", "theirs"))
        scan(ours, GLOB)  # compiles the bytecode
        misses = list(beside_brute_force(ours, PlainGit(theirs, "merge"), refs, TIMES_THE_BRUTE_FORCE))
    finish(misses)


if __name__ == "__main__":
    main()
