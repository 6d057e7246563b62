"""Runs merge-gate, @google/jules-merge and bare `git merge-tree` on a clone's conflicted merges.

Install the peer first: npm install --ignore-scripts --prefix FOLDER @google/jules-merge@0.0.2
"""

import json
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.harness import (
    MERGE_GATE,
    Merge,
    Repository,
    Run,
    borrowed_clone,
    clone_parser,
    finish,
    merge_command,
    print_table,
    without_label,
)
from benchmarks.release import RELEASE, release_command

MOST_TIMES_THE_PEER = 1.5
OURS = "merge-gate format-ci"
PEER = "git merge BASE, jules-merge"
# What our two libraries cost before any work: their imports, and the first use of one model.
FLOOR = "import git, pydantic; pydantic.create_model('Input', base=str)(base='main')"


class Answer(NamedTuple):
    run: Run
    paths: set[str]
    ancestors: set[str] | None  # None from a tool that does not name one


def from_report(run: Run, files: list[dict[str, str]]) -> Answer:
    return Answer(run, {file["filePath"] for file in files}, {file["baseCommitSha"] for file in files})


def ask_merge_gate(repository: Repository, merge: Merge, *, as_released: bool = False) -> Answer:
    repository.check_out(merge.branch)
    command = release_command(repository) if as_released else (MERGE_GATE,)
    run = repository.measure(*command, "format-ci", "--base", merge.base, "--sha", merge.branch, "--no-fetch")
    return from_report(run, json.loads(run.stdout)["affectedFiles"])


def ask_peer(program: Path, repository: Repository, merge: Merge, *, on_base: bool) -> Answer:
    """The workflow that the peer generates merges the base into the branch; `on_base` goes the other way."""
    here, incoming = (merge.base, merge.branch) if on_base else (merge.branch, merge.base)
    repository.check_out(here)
    merging = repository.measure(*merge_command(incoming), ok=(1,))
    # --pr selects the mode that reads the failed merge and calls no service. --repo is required but unused there.
    flags = ("--repo", "owner/name", "--pr", "1", "--sha", merge.branch)
    reading = repository.measure("node", str(program), "check-conflicts", *flags, ok=(0, 1))
    result = json.loads(reading.stdout)
    run = Run(reading.stdout, merging.seconds + reading.seconds, max(merging.peak_mib, reading.peak_mib))
    return from_report(run, result["data"]["affectedFiles"] if result["success"] else [])


def ask_merge_tree(repository: Repository, merge: Merge) -> Answer:
    repository.check_out(merge.branch)
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    run = repository.measure("git", "merge-tree", *options, merge.branch, merge.base, ok=(0, 1))
    return Answer(run, {without_label(path, merge) for path in run.stdout.decode().split("\0")[1:-1]}, None)


def main() -> None:
    parser = clone_parser(__doc__)
    parser.add_argument("peer", type=Path, help="the FOLDER that the peer is installed in")
    parser.add_argument("--sample", type=int, metavar="N", help="use N conflicted merges (default: all)")
    arguments = parser.parse_args()
    program = (arguments.peer / "node_modules/@google/jules-merge/dist/cli/index.mjs").resolve()
    if not program.is_file():
        parser.error(f"@google/jules-merge is not installed in {arguments.peer}")
    tools: dict[str, Callable[[Repository, Merge], Answer]] = {
        OURS: ask_merge_gate,
        RELEASE: partial(ask_merge_gate, as_released=True),
        PEER: partial(ask_peer, program, on_base=False),
        "git merge BRANCH, jules-merge": partial(ask_peer, program, on_base=True),
        "git merge-tree": ask_merge_tree,
    }
    answers, floors, truths = defaultdict(list), [], []
    with borrowed_clone(arguments.clone) as repository:
        for merge, paths in islice(repository.conflicted_merges(), arguments.sample):
            if not truths:  # compiles the bytecode and fills the file cache
                for ask in tools.values():
                    ask(repository, merge)
            truths.append((paths, set(repository.ancestors(merge))))
            for name, ask in tools.items():
                answers[name].append(ask(repository, merge))
            floors.append(repository.measure(sys.executable, "-c", FLOOR))
    if not truths:
        finish(["the clone has no conflicted merge"])

    def cost(runs: list[Run]) -> tuple[float, float, float]:
        ratio = median(run.seconds / peer.run.seconds for run, peer in zip(runs, answers[PEER], strict=True))
        return round(median(run.seconds for run in runs) * 1000), round(ratio, 2), round(max(r.peak_mib for r in runs))

    scores = {name: score(given, truths) for name, given in answers.items()}
    costs = {name: cost([answer.run for answer in given]) for name, given in answers.items()}
    files = sum(len(paths) for paths, _ in truths)
    print(f"{len(truths)} conflicted merges, {files} conflicted files")
    print_table(
        ("", "files found", "wrong files", "right ancestor", "median ms", "times the peer", "peak MiB"),
        *((name, *scores[name], *costs[name]) for name in tools),
        ("importing GitPython and pydantic", "-", "-", "-", *cost(floors)),
    )
    misses = []
    if scores[OURS] != (files, 0, len(truths)):
        misses.append("merge-gate must find every file, no other, and every ancestor")
    if costs[OURS][1] >= MOST_TIMES_THE_PEER:
        misses.append(f"merge-gate takes {costs[OURS][1]} times the peer; the target is under {MOST_TIMES_THE_PEER}")
    finish(misses)


def score(answers: list[Answer], truths: list[tuple[frozenset[str], set[str]]]) -> tuple[int, int, int | str]:
    """Files found, files wrongly named, and merges for which the tool names only a true ancestor."""
    found = wrong = right = 0
    for answer, (paths, ancestors) in zip(answers, truths, strict=True):
        found += len(answer.paths & paths)
        wrong += len(answer.paths - paths)
        right += bool(answer.ancestors and answer.ancestors <= ancestors)
    return found, wrong, "-" if answers[0].ancestors is None else right


if __name__ == "__main__":
    main()
