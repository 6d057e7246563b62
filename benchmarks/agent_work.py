"""Gives `resolve` each of a clone's conflicted merges that the rules leave, with scripts as agents.

One agent writes the files that the authors committed, and gives a reason for each file that then comes back to it. Two
others keep one side of every conflict, and give none. Each exception is printed, to be read.
"""

import os
import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.harness import Merge, Repository, borrowed_clone, clone_parser, finish, print_table
from benchmarks.resolve_rules import TAKES_IN_THE_BASE
from merge_gate.catalog import COMMANDS
from merge_gate.commands.resolve.spec import ResolveReport
from merge_gate.conflicts.generated import is_lock_file
from merge_gate.model.context import Context
from merge_gate.model.result import Failure
from merge_gate.transports.call import call

LEFT = "merges that the rules leave"
AS_THEY_ARE = "the authors' files pass as they are"
WITH_REASONS = "pass once reasons are given"
WITH_THE_FLAG = "pass with --allow-undone as well"
AUTHORS_LOSE = "the authors kept one side of a file, and lost a line"
EDITS_OTHERS = "the authors also edited a file that neither side changed"
LOSING = "one side alone loses a line"
LOSING_PASSES = "and passes"
# Copies a folder over its own, and deletes the listed paths. On a later run it gives the reasons that are asked for.
AGENT = r"""
import re, shutil, sys
from pathlib import Path
answer, task = Path(sys.argv[1]), sys.stdin.read()
other_names = dict(re.findall(r"(?m)^- (.+): edit (merging_.+)$", task))
for path in filter(None, (answer / "deleted").read_text().split("\0")):
    if not Path(other_names.get(path, path)).is_dir():
        Path(other_names.get(path, path)).unlink(missing_ok=True)
for file in (answer / "files").rglob("*"):
    path = str(file.relative_to(answer / "files"))
    if file.is_file():
        target = Path(other_names.get(path, path))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
own = Path(".merge-gate-resolve")
if (answer / "decides").exists() and (own / "choices.txt").exists():
    (own / "choices.txt").write_text(re.sub(r"(?m)^\? (.+)", lambda line: (
        "keep " + line[1] if line[1] in (answer / "decides").read_text().split("\0") else line[0]
    ), (own / "choices.txt").read_text()))
faults = task.partition("## Fix this first")[2].partition("\n## ")[0]
with (own / "dropped.txt").open("a") as reasons:
    for path, commit in re.findall(r"(?m)^- (.+?)(?::\d+)?: (?:This takes back (\w+))?", faults):
        print(f"{path}: the authors decided so {commit}", file=reasons)
"""
KEEP_ONE_SIDE = {
    "branch": r"/^<<<<<<< branch/d; /^||||||| ancestor/,/^>>>>>>> /d",
    "base": r"/^<<<<<<< branch/,/^=======\r\?$/d; /^>>>>>>> /d",
}


class Result(NamedTuple):
    counts: Counter[str]
    exceptions: list[str]


def conflicted_merges(repository: Repository) -> list[Merge]:
    """One for each tree, since a clone may hold its history twice."""
    merges = {}
    for merge in repository.merges():
        if repository.run("git", "merge-tree", merge.branch, merge.base, ok=(0, 1, 128)).returncode != 1:
            continue
        if TAKES_IN_THE_BASE.search(repository.git("log", "-1", "--format=%s", merge.sha)):
            merge = Merge(merge.sha, merge.branch, merge.base)
        merges[repository.git("rev-parse", f"{merge.sha}^{{tree}}")] = merge
    return list(merges.values())


def resolve(repository: Repository, merge: Merge, **flags: object) -> ResolveReport | str:
    given = {"directory": str(repository.path), "head": merge.branch, "base": merge.base, "no_fetch": True}
    given |= {"checks": ["markers", "undone"], "dry_run": True, "no_cache": True}
    result = call(COMMANDS["resolve"], given | flags, Context())
    return result.error.message if isinstance(result, Failure) else result.data


def has_passed(report: ResolveReport | str) -> bool:
    return not isinstance(report, str) and report.status == "resolved"


def write_answer(repository: Repository, merge: Merge, by_git: str, conflicted: list[str], folder: Path) -> bool:
    """Each file that the authors' commit has otherwise than git's merge. To leave a conflict as it is means `keep`.

    Edits to files that neither side changed are no part of a resolution. It returns whether there were any.
    """
    changed = {path for path in repository.touched(by_git, merge.sha) if not is_lock_file(path)}
    changed = {re.sub(f"~{merge.base}$", "~base", re.sub(f"~{merge.branch}$", "~branch", path)) for path in changed}
    unchanged = set(repository.fields("ls-tree", "-r", "--name-only", merge.base)) - repository.touched(
        merge.base, merge.branch
    )
    ancestor = repository.ancestors(merge)[0]
    others = changed & unchanged - repository.touched(ancestor, merge.base)
    changed -= others
    committed = set(repository.fields("ls-tree", "-r", "--name-only", merge.sha))
    (folder / "files").mkdir()
    for path in changed & committed:
        file = folder / "files" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(repository.run("git", "cat-file", "blob", f"{merge.sha}:{path}", ok=(0, 128)).stdout)
    (folder / "deleted").write_text("\0".join(changed - committed))
    (folder / "decides").write_text("\0".join(set(conflicted) - changed))
    (folder / "agent.py").write_text(AGENT)
    return bool(others)


class OneSide(NamedTuple):
    path: str
    lines: set[bytes]
    # One that the other side added.
    loses_a_line: bool


def one_side_of(repository: Repository, merge: Merge, kept: str) -> Iterator[OneSide]:
    """Each conflicted text, as `git merge-file --ours` leaves it."""
    ours, theirs = (merge.branch, merge.base) if kept == "branch" else (merge.base, merge.branch)
    stages: dict[str, dict[str, str]] = {}
    for entry in repository.git("merge-tree", "-z", "--no-messages", ours, theirs, ok=(1,)).split("\0")[1:-1]:
        details, path = entry.split("\t", 1)
        mode, sha, stage = details.split()
        stages.setdefault(path, {}).update({stage: sha} if mode.startswith("100") else {})
    for path, blobs in stages.items():
        if not {"2", "3"} <= blobs.keys():
            continue
        with TemporaryDirectory() as folder:
            files = [Path(folder, stage) for stage in "213"]
            for file in files:
                blob = blobs.get(file.name)
                file.write_bytes(repository.run("git", "cat-file", "blob", blob).stdout if blob else b"")
            merged = repository.run("git", "merge-file", "--ours", "-p", *map(str, files), ok=range(256)).stdout
            ancestor, other = (_lines(file.read_bytes()) for file in files[1:])
        yield OneSide(path, _lines(merged), bool(other - ancestor - _lines(merged)))


def takes_a_side_and_loses(repository: Repository, merge: Merge) -> bool:
    """Whether the authors themselves did to a file what must never pass."""
    for file in (file for side in KEEP_ONE_SIDE for file in one_side_of(repository, merge, side)):
        committed = repository.run("git", "cat-file", "blob", f"{merge.sha}:{file.path}", ok=(0, 128)).stdout
        if file.loses_a_line and _lines(committed) == file.lines:
            return True
    return False


def _lines(content: bytes) -> set[bytes]:
    return set(re.findall(rb"\S(?:.*\S)?", content))


def keep_one_side(repository: Repository, merge: Merge, side: str, result: Result) -> None:
    """With `undone` off and tests free to go, so that neither hides a dropped line that was missed."""
    marked_files = "git grep -lz '^<<<<<<< branch' -- ':!.merge-gate-resolve'"
    agent = f"{marked_files} | xargs -0r sed -i {shlex.quote(KEEP_ONE_SIDE[side])}"
    report = resolve(repository, merge, agent=agent, attempts=1, checks=["markers"], allow_undone=True)
    result.counts[LOSING] += 1
    if isinstance(report, str) or not any("dropped.txt" in finding.message for finding in report.findings):
        result.counts[LOSING_PASSES] += has_passed(report)
        said = report if isinstance(report, str) else f"{report.status}. {' '.join(report.reasons)}"
        result.exceptions.append(f"{merge.sha[:8]}, keeping the {side}, drops no line: {said[:400]}")


def judge(repository: Repository, merge: Merge) -> Result:
    by_git, *conflicted = repository.git(
        "merge-tree", "-z", "--name-only", "--no-messages", merge.branch, merge.base, ok=(1,)
    ).split("\0")[:-1]
    if any(map(is_lock_file, conflicted)):
        return Result(Counter(["merges with a conflict in a lock, left out"]), [])
    with TemporaryDirectory() as folder:
        edits_others = write_answer(repository, merge, by_git, conflicted, Path(folder))
        authors = shlex.join([sys.executable, "-IS", f"{folder}/agent.py", folder])
        report = resolve(repository, merge, agent=authors)
        if has_passed(report) and not report.agent_runs:
            return Result(Counter(["merges that the rules settle"]), [])
        result = Result(Counter({LEFT: 1, EDITS_OTHERS: edits_others}), [])
        needed_a_reason = not has_passed(report) or report.agent_runs > 1
        if has_passed(report):
            result.counts.update({WITH_REASONS: 1, WITH_THE_FLAG: 1, AS_THEY_ARE: not needed_a_reason})
        else:
            said = report if isinstance(report, str) else " ".join(report.reasons)
            result.exceptions.append(f"{merge.sha[:8]} is refused: {said[:400]}")
            result.counts[WITH_THE_FLAG] += has_passed(resolve(repository, merge, agent=authors, allow_undone=True))
    result.counts[AUTHORS_LOSE] += needed_a_reason and takes_a_side_and_loses(repository, merge)
    # The authors may have edited a file that a rule settles, and in which no side can be kept.
    left = set() if isinstance(report, str) else {file.file_path for file in report.files if not file.rule}
    for side in KEEP_ONE_SIDE:
        if any(file.path in left and file.loses_a_line for file in one_side_of(repository, merge, side)):
            keep_one_side(repository, merge, side, result)
    return result


def main() -> None:
    parser = clone_parser(__doc__)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only one conflicted merge in N")
    arguments = parser.parse_args()
    counts: Counter[str] = Counter(
        dict.fromkeys([LEFT, AS_THEY_ARE, WITH_REASONS, WITH_THE_FLAG, LOSING, LOSING_PASSES], 0)
    )
    with borrowed_clone(arguments.clone) as repository, ProcessPoolExecutor(os.cpu_count()) as pool:
        for result in pool.map(partial(judge, repository), conflicted_merges(repository)[:: arguments.every]):
            counts.update(result.counts)
            for exception in result.exceptions:
                print(exception, flush=True)
    print_table(*counts.items())
    targets = {
        "the clone has no merge that the rules leave": counts[LEFT],
        "under half pass as they are": counts[AS_THEY_ARE] >= 0.5 * counts[LEFT],
        "under 95% pass with reasons": counts[WITH_REASONS] >= 0.95 * counts[LEFT],
        "one side alone passes": not counts[LOSING_PASSES],
    }
    finish(miss for miss, is_met in targets.items() if not is_met)


if __name__ == "__main__":
    main()
