"""Scans a clone's latest unmerged pull requests, beside one `git merge-tree` process per pair and beside mergeset."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from statistics import median

from benchmarks.harness import Repository, borrowed_clone, clone_parser, finish, print_table
from benchmarks.release import RELEASE, release_command
from benchmarks.scan_reference import HEADS, METHODS, PlainGit, name_recent_pulls, scan

GLOB = "pull-*"
ROUNDS = 5
TIMES_THE_BRUTE_FORCE = 15
TIMES_MERGESET = 20
TIMED_OUT = 124


def beside_brute_force(ours: Repository, git: PlainGit, refs: Sequence[str], target: int) -> Iterator[str]:
    """Yields the misses. Of the brute force, only the merges of pairs are timed."""
    statuses = git.statuses(refs)
    tips = {ref: tip for ref in refs if statuses[ref] == "clean" and (tip := git.land(git.base, ref))}
    pairs = list(permutations(tips, 2))
    collisions, brute_seconds, runs, of_release = set(), 0.0, [], []
    options = ("--base", git.base, "--refs", GLOB, "--method", git.method)
    # In turns, so that a change in the machine's load reaches both sides of the ratio.
    for turn in range(ROUNDS):
        report, run = scan(ours, GLOB, git.method, git.base)
        runs.append(run)
        of_release.append(ours.measure(*release_command(ours), "scan", *options, ok=(0, 1)))
        started = time.perf_counter()
        collisions |= {frozenset(pair) for pair in pairs[turn::ROUNDS] if not git.merge(tips[pair[0]], pair[1])}
        brute_seconds += time.perf_counter() - started
    seconds, land = median(run.seconds for run in runs), report["plans"][0]["land"]
    release_seconds = median(run.seconds for run in of_release)
    release_pairs = len(json.loads(of_release[0].stdout)["collisions"])
    found = {frozenset((each["a"], each["b"])) for each in report["collisions"]}
    wrong = [change["id"] for change in report["changes"] if change["status"] != statuses.get(change["id"])]
    print(f"\n--method {git.method}. {report['message']}")
    print_table(
        ("", "colliding pairs", "seconds", "times as long"),
        (f"scan ({max(run.peak_mib for run in runs):.0f} MiB)", len(found), f"{seconds:.2f}", 1),
        (RELEASE, release_pairs, f"{release_seconds:.2f}", f"{release_seconds / seconds:.1f}"),
        (f"{len(pairs)} processes", len(collisions), f"{brute_seconds:.2f}", f"{brute_seconds / seconds:.1f}"),
    )
    if wrong or len(report["changes"]) != len(refs):
        yield f"{git.method}: the statuses differ from git's: {wrong}"
    if found != collisions:
        yield f"{git.method}: these pairs differ from git's: {sorted(map(sorted, found ^ collisions))}"
    if git.in_order(land) != land:
        yield f"{git.method}: the plan does not merge"
    if len({run.stdout for run in runs}) > 1:
        yield f"{git.method}: a rerun gave another report"
    if brute_seconds < target * seconds:
        yield f"{git.method}: less than {target} times as fast as the brute force"


def beside_mergeset(ours: Repository, git: PlainGit, refs: Sequence[str], venv: Path, limit: int) -> Iterator[str]:
    names = [ref.removeprefix(HEADS) for ref in refs]
    options = ("--base", git.base, "--merge-only", "--max-sets", "1", "--quiet", "--report-format", "markdown")
    before = [scan(ours, GLOB, base=git.base) for _ in range(3)]
    peer = git.repository.measure(
        "timeout", str(limit), str(venv / "bin/mergeset"), "branches", *names, *options, ok=(0, TIMED_OUT)
    )
    runs = before + [scan(ours, GLOB, base=git.base) for _ in range(3)]
    seconds, land = median(run.seconds for _, run in runs), runs[0][0]["plans"][0]["land"]
    statuses = git.statuses(refs)
    # Its list leaves out the parents of stacked changes, so count all that it does not drop.
    dropped = re.search(r"(?m)^Dropped: (.*)", peer.stdout.decode())
    kept = [ref for ref in refs if dropped and f"`{ref.removeprefix(HEADS)}`" not in dropped[1]]
    theirs = sum(statuses[ref] != "landed" for ref in kept)
    print()
    print_table(
        ("", "lands", "more that add nothing", "seconds", "times as long"),
        ("scan", len(land), 0, f"{seconds:.2f}", 1),
        ("mergeset", theirs, len(kept) - theirs, f"{peer.seconds:.2f}", f"{peer.seconds / seconds:.1f}"),
    )
    if not dropped:
        yield f"mergeset gave no plan within {limit} seconds, so the plans were not compared"
    if len(land) < theirs:
        yield "mergeset lands more"
    if peer.seconds < TIMES_MERGESET * seconds:
        yield f"less than {TIMES_MERGESET} times as fast as mergeset"


def main() -> None:
    parser = clone_parser(__doc__)
    parser.add_argument("--base", default="main", help="the branch to land on (default: main)")
    parser.add_argument("--pulls", type=int, default=100, help="how many pull requests (default: 100)")
    parser.add_argument("--mergeset", type=Path, metavar="VENV", help="a virtual environment that has mergeset")
    parser.add_argument("--limit", type=int, default=240, help="the seconds that mergeset may take (default: 240)")
    arguments = parser.parse_args()
    misses: list[str] = []
    # Two clones, or the scan would find the objects that the others wrote.
    with borrowed_clone(arguments.clone) as ours, borrowed_clone(arguments.clone) as theirs:
        refs, _ = (name_recent_pulls(each, arguments.base, arguments.pulls) for each in (ours, theirs))
        print(f"{refs[0]} to {refs[-1]} on {ours.git('rev-parse', '--short', arguments.base)}, {ours.git('version')}")
        scan(ours, GLOB, base=arguments.base)  # compiles the bytecode
        for method in METHODS:
            misses += beside_brute_force(ours, PlainGit(theirs, method, arguments.base), refs, TIMES_THE_BRUTE_FORCE)
        if arguments.mergeset:
            git = PlainGit(theirs, "merge", arguments.base)
            misses += beside_mergeset(ours, git, refs, arguments.mergeset.resolve(), arguments.limit)
    finish(misses)


if __name__ == "__main__":
    main()
