"""Rules out pairs that cannot collide, so that only the others are merged. It never says that a pair does collide.

Landing A changes the base only at A's own paths. B merged cleanly before, so it can conflict now only if:
- it touches one of those paths, unless `pair_lines` proves that the two edits are apart;
- it has a file where A has a folder, or the other way round;
- one of them removes a folder that the other adds to, which git may take for a renamed directory;
- it touches something that the base has removed since B began, and A changes what git takes to be its new name;
- A changes B's ancestor, because they share commits or because B has more than one.

That leaves out an A that changes the base's merge attributes, which `pairs` merges with every B.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.output import FileChange
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.change import Change
from merge_gate.landing.planning.pair_lines import edits_apart
from merge_gate.repository.attributes import folders_of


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
