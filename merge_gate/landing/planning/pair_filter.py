"""Rules out pairs that cannot collide, so that only the others are merged. It never says that a pair does collide.

Landing A changes the base only at A's own paths. B merged cleanly before, so it can conflict now only if:
- it touches one of those paths, unless the two edits are proven to be apart;
- it has a file where A has a folder, or the other way round;
- one of them removes a folder that the other adds to, which git may take for a renamed directory;
- it touches something that the base has removed since B began, and A changes what git takes to be its new name;
- A changes B's ancestor, because they share commits or because B has more than one.

That leaves out an A that changes the base's merge attributes, which `pairs` merges with every B.

Git merges a file by diffing each side against the ancestor's version, and stops only where hunks of the two diffs
overlap or touch. So we have git make those very diffs: n changes cost 2n diffs in place of n * n merges.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

from merge_gate.adapters.git.batches import diff_all, workers
from merge_gate.adapters.git.output import Edit, FileChange
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.change import Change
from merge_gate.landing.planning.independent_set import members
from merge_gate.model.facts import Entry
from merge_gate.repository.attributes import folders_of

# A merge's own diff. With no context at all, git first cuts off the files' common end, which can move a hunk.
_AS_IN_A_MERGE = ("--histogram", "--no-indent-heuristic", "-U1", "--full-index")
_EVERY_LINE = -1
_DIFFS_IN_A_BATCH = 500
# For a change's position and a path, the set of changes whose landing cannot make it conflict in that path.
Apart = dict[tuple[int, str], int]


class _Index:
    """For each key, the set of changes that have it, as bits."""

    def __init__(self, keys_by_change: Iterable[Iterable[str]]) -> None:
        self._holders: dict[str, int] = defaultdict(int)
        for position, keys in enumerate(keys_by_change):
            for key in keys:
                self._holders[key] |= 1 << position

    def holding(self, keys: Iterable[str]) -> int:
        holders = 0
        for key in keys:
            holders |= self._holders.get(key, 0)
        return holders


def _files(changes: Iterable[FileChange]) -> list[str]:
    return [change.path for change in changes if not change.is_folder]


def _folders(changes: Iterable[FileChange]) -> list[str]:
    return [change.path for change in changes if change.is_folder]


def _removed_folders(changes: Iterable[FileChange]) -> list[str]:
    return [change.path for change in changes if change.is_folder and not change.new]


def possible_blockers(
    scratch: Scratch, survey: Survey, changes: Sequence[Change], effects: Sequence[Sequence[FileChange]]
) -> list[int]:
    """For each change, the set of those whose landing could make it conflict. `effects` is what landing each does."""
    files = _Index(map(_files, effects))
    folders = _Index(map(_folders, effects))
    removed_folders = _Index(map(_removed_folders, effects))
    commits = _Index(change.own_commits for change in changes)
    adds_or_deletes = sum(1 << position for position, effect in enumerate(effects) if _adds_or_deletes(effect))
    touches_removed = _touches_what_the_base_removed(survey, changes)
    outdated = sorted({change.ancestors[0] for change in compress(changes, touches_removed)})
    added_since = diff_all(scratch, [(ancestor, survey.base.sha) for ancestor in outdated], "--diff-filter=A")
    new_names = {ancestor: files.holding(_files(added)) for ancestor, added in zip(outdated, added_since, strict=True)}
    everyone = (1 << len(changes)) - 1
    found = []
    for position, change in enumerate(changes):
        blockers = folders.holding([*_files(change.diff), *_removed_folders(change.diff)])
        blockers |= removed_folders.holding(_folders(change.diff))
        blockers |= commits.holding(change.own_commits)
        if touches_removed[position]:
            blockers |= adds_or_deletes | new_names[change.ancestors[0]]
        if len(change.ancestors) > 1:
            blockers = everyone
        found.append(blockers)
    apart = edits_apart(scratch, survey, changes, effects, found)
    for position, change in enumerate(changes):
        for edit in change.diff:
            found[position] |= files.holding([edit.path]) & ~apart.get((position, edit.path), 0)
        found[position] &= ~(1 << position)
    return found


def _adds_or_deletes(changes: Iterable[FileChange]) -> bool:
    return not all(change.old and change.new for change in changes)


def _touches_what_the_base_removed(survey: Survey, changes: Sequence[Change]) -> list[bool]:
    base_files = set(survey.base_files)
    base_folders = {folder for path in base_files for folder in folders_of(path)}

    def is_gone(change: FileChange) -> bool:
        present = base_folders if change.is_folder else base_files
        return bool(change.old) and change.path not in present

    return [any(map(is_gone, change.diff)) for change in changes]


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
