"""Compares the plan of small random fleets with oldest-first, and with the optimum over every order of real merges."""

import argparse
import random
from collections import defaultdict
from collections.abc import Sequence

from benchmarks.harness import Repository, finish, print_table, scratch_home
from benchmarks.scan_reference import METHODS, PlainGit, feed, import_history, scan
from tests.support.fleets import fleet_history

SIZE = 12
SIGNATURE = "a <a@example.com> 1800000000 +0000"


def optimum(git: PlainGit, refs: Sequence[str]) -> int:
    """Breadth first. Orders that land the same changes and give the same tree have the same future."""
    repository = git.repository
    heads = repository.git("rev-parse", *refs).split()
    tips, size = [(frozenset[str](), repository.git("rev-parse", git.base))], 0
    while tries := [(landed, tip, head) for landed, tip in tips for head in heads if head not in landed]:
        stdin = "".join(f"{tip} {head}\n" for _, tip, head in tries).encode()
        merges = feed(repository, stdin, "merge-tree", "--stdin", "--no-messages", "--name-only").decode()
        commits = {}
        for (landed, tip, head), merged in zip(tries, merges.split("\0\0")[:-1], strict=True):
            is_clean, tree = merged.split("\0")[:2]
            if is_clean == "1":
                parents = f"parent {tip}\n" + (f"parent {head}\n" if git.method == "merge" else "")
                commits[landed | {head}, tree] = f"tree {tree}\n{parents}author {SIGNATURE}\ncommitter {SIGNATURE}\n\n"
        if not commits:
            break
        tips = list(zip((landed for landed, _ in commits), write_commits(repository, [*commits.values()]), strict=True))
        size += 1
    return size


def write_commits(repository: Repository, texts: Sequence[str]) -> list[str]:
    files = [repository.home / f"commit-{number}" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    stdin = "".join(f"{file}\n" for file in files).encode()
    return feed(repository, stdin, "hash-object", "-w", "-t", "commit", "--stdin-paths").decode().split()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleets", type=int, default=60, help="how many, half under each method (default: 60)")
    sizes, misses = defaultdict(list), []
    fleets = parser.parse_args().fleets
    with scratch_home() as scratch:
        for seed in range(fleets):
            history = fleet_history(random.Random(seed), SIZE)
            git = PlainGit(import_history(scratch, f"fleet-{seed}", history), METHODS[seed % 2])
            statuses = git.statuses(f"refs/heads/c{number}" for number in range(SIZE))
            clean = [ref for ref in statuses if statuses[ref] == "clean"]
            land = scan(git.repository, "c*", git.method)[0]["plans"][0]["land"]
            oldest, best = len(git.in_order(clean)), optimum(git, clean)
            if git.in_order(land) != land or not oldest <= len(land) <= best:
                misses.append(f"seed {seed}: {land} does not merge, or is not between {oldest} and {best} changes")
            for name, size in (("optimum", best), ("scan", len(land)), ("oldest first", oldest)):
                sizes[name].append((size, best - size))
    print_table(
        ("", "changes landed", "fleets at the optimum", "largest shortfall"),
        *(
            (name, sum(size for size, _ in found), sum(not gap for _, gap in found), max(gap for _, gap in found))
            for name, found in sizes.items()
        ),
    )
    finish(misses)


if __name__ == "__main__":
    main()
