"""Gives `resolve` each of a clone's conflicted merges that the rules leave, with scripts as agents.

One agent writes the files that the authors committed, and gives a reason for each file that then comes back to it. Two
others keep one side of every conflict, and give none. Each exception is printed, to be read.
"""

import os
import re
import shlex
import sys
from collections import Counter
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
LOSING = "one side alone loses a line"
LOSING_PASSES = "and passes"
# Copies a folder over its own, and deletes the listed paths. On a later run it gives the reasons that are asked for.
AGENT = r"""
import re, shutil, sys
from pathlib import Path
answer, task = Path(sys.argv[1]), sys.stdin.read()
other_names = dict(re.findall(r"(?m)^- (.+): edit (merging_.+)$", task))
for path in filter(None, (answer / "deleted").read_text().split("\0")):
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
    for path in re.findall(r"(?m)^- (.+?)(?::\d+)?: ", faults):
        print(f"{path}: the authors decided so", file=reasons)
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


def write_answer(repository: Repository, merge: Merge, by_git: str, conflicted: list[str], folder: Path) -> None:
    """Each file that the authors' commit has otherwise than git's merge. To leave a conflict as it is means `keep`."""
    changed = {path for path in repository.touched(by_git, merge.sha) if not is_lock_file(path)}
    committed = set(repository.fields("ls-tree", "-r", "--name-only", merge.sha))
    (folder / "files").mkdir()
    for path in changed & committed:
        file = folder / "files" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(repository.run("git", "cat-file", "blob", f"{merge.sha}:{path}", ok=(0, 128)).stdout)
    (folder / "deleted").write_text("\0".join(changed - committed))
    (folder / "decides").write_text("\0".join(set(conflicted) - changed))
    (folder / "agent.py").write_text(AGENT)


def lines_lost(repository: Repository, merge: Merge, kept: str, paths: list[str]) -> bool:
    """By git's own merge with one side preferred, and by counting: the file lacks a line that the other side added."""
    ours, theirs = (merge.branch, merge.base) if kept == "branch" else (merge.base, merge.branch)
    stages: dict[str, dict[str, str]] = {}
    for entry in repository.git("merge-tree", "-z", "--no-messages", ours, theirs, ok=(1,)).split("\0")[1:-1]:
        details, path = entry.split("\t", 1)
        stages.setdefault(path, {})[details[-1]] = details.split()[1]
    for path in paths:
        if not {"2", "3"} <= stages.get(path, {}).keys():
            continue
        with TemporaryDirectory() as folder:
            files = [Path(folder, stage) for stage in "213"]
            for file in files:
                blob = stages[path].get(file.name)
                file.write_bytes(repository.run("git", "cat-file", "blob", blob).stdout if blob else b"")
            merged = repository.run("git", "merge-file", "--ours", "-p", *map(str, files), ok=range(256)).stdout
            ancestor, other = (_lines(file.read_bytes()) for file in files[1:])
        if other - ancestor - _lines(merged):
            return True
    return False


def _lines(content: bytes) -> set[bytes]:
    return set(re.findall(rb"\S(?:.*\S)?", content))


def judge(repository: Repository, merge: Merge) -> Result:
    by_git, *conflicted = repository.git(
        "merge-tree", "-z", "--name-only", "--no-messages", merge.branch, merge.base, ok=(1,)
    ).split("\0")[:-1]
    if any(map(is_lock_file, conflicted)):
        return Result(Counter(["merges with a conflict in a lock, left out"]), [])
    with TemporaryDirectory() as folder:
        write_answer(repository, merge, by_git, conflicted, Path(folder))
        authors = shlex.join([sys.executable, "-IS", f"{folder}/agent.py", folder])
        report = resolve(repository, merge, agent=authors)
        if has_passed(report) and not report.agent_runs:
            return Result(Counter(["merges that the rules settle"]), [])
        result = Result(Counter([LEFT]), [])
        if has_passed(report):
            result.counts.update([WITH_REASONS, WITH_THE_FLAG, *[AS_THEY_ARE][: report.agent_runs == 1]])
        else:
            said = report if isinstance(report, str) else " ".join(report.reasons)
            result.exceptions.append(f"{merge.sha[:8]} is refused: {said[:400]}")
            result.counts[WITH_THE_FLAG] += has_passed(resolve(repository, merge, agent=authors, allow_undone=True))
    for side, script in KEEP_ONE_SIDE.items():
        agent = f"git grep -lz '^<<<<<<< branch' -- ':!.merge-gate-resolve' | xargs -0r sed -i {shlex.quote(script)}"
        report = resolve(repository, merge, agent=agent, attempts=1)
        if isinstance(report, str):
            result.exceptions.append(f"{merge.sha[:8]}, keeping the {side}, is an error: {report[:400]}")
            continue
        left = [file.file_path for file in report.files if file.resolved_by in (None, "agent")]
        if lines_lost(repository, merge, side, left):
            result.counts.update([LOSING, *[LOSING_PASSES][: has_passed(report)]])
            if has_passed(report):
                result.exceptions.append(f"{merge.sha[:8]} PASSES with the {side} alone")
    return result


def main() -> None:
    arguments = clone_parser(__doc__).parse_args()
    counts: Counter[str] = Counter(
        dict.fromkeys([LEFT, AS_THEY_ARE, WITH_REASONS, WITH_THE_FLAG, LOSING, LOSING_PASSES], 0)
    )
    with borrowed_clone(arguments.clone) as repository, ProcessPoolExecutor(os.cpu_count()) as pool:
        for result in pool.map(partial(judge, repository), conflicted_merges(repository)):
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
