"""Asks git at once what the judging of many branches would ask it branch by branch.

It changes no result. What it has not asked, or git could not answer, is asked when it is needed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeVar

from merge_gate.adapters.git.batches import diff_all, merge_each
from merge_gate.adapters.git.scratch import FIND_RENAMES, Scratch
from merge_gate.conflicts.generated import with_regenerate_commands
from merge_gate.conflicts.hunks import has_lines, with_hunks
from merge_gate.conflicts.judge import run_trial
from merge_gate.conflicts.reporting import fitting
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base, RawConflict, Work
from merge_gate.repository.attributes import merge_rules
from merge_gate.repository.workspace import Workspace

# Their diffs and their conflicted files are all in memory together.
_BATCH_SIZE = 50
_BYTES_IN_A_BATCH = 32 << 20

Item = TypeVar("Item")


class ToJudge(NamedTuple):
    work: Work
    base: Base
    # As `find_ancestor` would give it: no history that a shallow clone lacks may change it.
    ancestor: str


def batches_to_judge(
    workspace: Workspace,
    items: Sequence[Item],
    to_judge: Callable[[Item], ToJudge | None],
    *,
    is_shown: bool = True,
) -> Iterator[Sequence[Item]]:
    """Git's answers for a batch are kept until the next batch is taken. `is_shown` is as for `explain`."""
    for start in range(0, len(items), _BATCH_SIZE):
        batch = items[start : start + _BATCH_SIZE]
        by_base = defaultdict(list)
        for merge in filter(None, map(to_judge, batch)):
            by_base[merge.base].append(merge)
        with workspace.scratch.answers.kept():
            for base, merges in by_base.items():
                with suppress(GateError):  # the branch that is to blame meets it again
                    _ask_ahead(workspace, base, merges, is_shown=is_shown)
            yield batch


def _ask_ahead(workspace: Workspace, base: Base, merges: Sequence[ToJudge], *, is_shown: bool) -> None:
    scratch = workspace.scratch
    ancestors = {(merge.work.commit, base.sha): merge.ancestor for merge in merges}
    scratch.answers.about("ancestor").update(ancestors)
    sides = [(ancestor, tip) for tips, ancestor in ancestors.items() for tip in tips]
    changed_paths = {change.path for diff in diff_all(scratch, sides) for change in diff}
    merge_rules(scratch, base.sha, changed_paths)
    if is_shown:  # for the removed names
        diff_all(scratch, sides, *FIND_RENAMES)
    merged = merge_each(scratch, list(ancestors), (), with_messages=True)
    scratch.answers.about("merge").update(zip(ancestors, merged, strict=True))
    conflicts: list[RawConflict] = []
    for merge in merges:
        _, found = run_trial(workspace, merge.work, base)
        conflicts += with_regenerate_commands(found, workspace.config(base).conflicts.regenerate)
    _read_files_and_hunks(scratch, conflicts)


def _read_files_and_hunks(scratch: Scratch, conflicts: Sequence[RawConflict]) -> None:
    # `with_hunks` tells files apart by their paths, and many of these have the same.
    files = {str(number): conflict for number, conflict in enumerate(conflicts) if has_lines(conflict)}
    blobs = {name: [entry.sha for entry in file.stages if entry and entry.is_file] for name, file in files.items()}
    sizes = scratch.sizes(sha for ids in blobs.values() for sha in ids)
    costs = {name: sum(sizes[sha] for sha in ids) for name, ids in blobs.items()}
    chosen = fitting(sorted(costs, key=costs.__getitem__), costs, _BYTES_IN_A_BATCH)
    scratch.answers.about("object").update(scratch.objects.read(sha for name in chosen for sha in blobs[name]))
    with_hunks(scratch, [replace(files[name], path=name) for name in sorted(chosen)], ())
