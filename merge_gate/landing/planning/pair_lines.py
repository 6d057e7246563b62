"""Proves that two changes edit one file too far apart to conflict in it.

Git merges a file by diffing each side against the ancestor's version, and stops only where hunks of the two diffs
overlap or touch. So we have git make those very diffs. Changes that have the same version as their ancestor share them,
and so n changes cost 2n diffs in place of n * n merges.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from merge_gate.adapters.git.batches import workers
from merge_gate.adapters.git.output import Edit, FileChange
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.change import Change
from merge_gate.landing.planning.independent_set import members
from merge_gate.model.facts import Entry

# A merge's own diff. With no context at all, git first cuts off the files' common end, which can move a hunk.
_AS_IN_A_MERGE = ("--histogram", "--no-indent-heuristic", "-U1", "--full-index")
_EVERY_LINE = -1
_DIFFS_IN_A_BATCH = 500

# For a change's position and a path, the set of changes whose landing cannot make it conflict in that path.
Apart = dict[tuple[int, str], int]


@dataclass(frozen=True)
class _SharedFile:
    """The versions of a file that merges would compare with one ancestor, each by its change's position."""

    path: str
    ancestor: Entry
    # As the change has it.
    own: Mapping[int, Entry]
    # As the base has it once the change has landed.
    landed: Mapping[int, Entry]

    @property
    def diffs(self) -> list[tuple[Entry, Entry]]:
        return [(self.ancestor, version) for version in (*self.own.values(), *self.landed.values())]


def edits_apart(
    scratch: Scratch,
    survey: Survey,
    changes: Sequence[Change],
    effects: Sequence[Sequence[FileChange]],
    merged_anyway: Sequence[int],
) -> Apart:
    """`merged_anyway` has, for each change, the set of those about which no proof is wanted."""
    files = _shared_files(survey, changes, effects, merged_anyway)
    apart: Apart = {}
    with workers() as pool:
        for found in pool.map(partial(_compare, scratch), _batches(files)):
            apart |= found
    return apart


def _shared_files(
    survey: Survey, changes: Sequence[Change], effects: Sequence[Sequence[FileChange]], merged_anyway: Sequence[int]
) -> Iterator[_SharedFile]:
    landed: dict[str, dict[int, Entry]] = defaultdict(dict)
    for position, effect in enumerate(effects):
        for path, _, new in _edited_in_place(effect):
            landed[path][position] = new
    own: dict[tuple[str, Entry], dict[int, Entry]] = defaultdict(dict)
    for position, change in enumerate(changes):
        for path, old, new in _edited_in_place(change.diff):
            if path not in survey.rules.unmergeable:
                own[path, old][position] = new
    for (path, ancestor), versions in own.items():
        editors = sum(1 << position for position in landed[path])
        wanted = 0
        pair_count = 0
        for position in versions:
            others = editors & ~merged_anyway[position] & ~(1 << position)
            wanted |= others
            pair_count += others.bit_count()
        if pair_count > len(versions) + wanted.bit_count():  # else there would be no fewer diffs than merges
            yield _SharedFile(path, ancestor, versions, {other: landed[path][other] for other in members(wanted)})


def _edited_in_place(changes: Iterable[FileChange]) -> Iterator[tuple[str, Entry, Entry]]:
    """Such a file is in all three trees of the merge, so no rename can involve it."""
    for change in changes:
        if change.old and change.new and change.old.mode == change.new.mode and change.new.is_file:
            yield change.path, change.old, change.new


def _batches(files: Iterable[_SharedFile]) -> Iterator[list[_SharedFile]]:
    batch: list[_SharedFile] = []
    diff_count = 0
    for file in files:
        batch.append(file)
        diff_count += len(file.own) + len(file.landed)
        if diff_count >= _DIFFS_IN_A_BATCH:
            yield batch
            batch, diff_count = [], 0
    if batch:
        yield batch


def _compare(scratch: Scratch, files: Sequence[_SharedFile]) -> Apart:
    diffs = [diff for file in files for diff in file.diffs]
    lines = dict(zip(diffs, map(_lines_shown, scratch.line_edits(diffs, _AS_IN_A_MERGE)), strict=True))
    apart: Apart = {}
    for file in files:
        landed = [(1 << other, lines[file.ancestor, version]) for other, version in file.landed.items()]
        for position, version in file.own.items():
            own_lines = lines[file.ancestor, version]
            apart[position, file.path] = sum(other for other, its_lines in landed if not its_lines & own_lines)
    return apart


def _lines_shown(edits: Sequence[Edit]) -> int:
    """The ancestor's lines in a diff's hunks, as bits. Thanks to their context, hunks that touch have one in common."""
    lines = 0
    for edit in edits:
        start, end = edit.old
        lines |= (1 << end) - (1 << start)
    # The diff of a binary file shows no line, nor does that of an empty ancestor. Neither proves anything.
    return lines or _EVERY_LINE
