"""Rules out pairs that cannot collide, so that only the others are merged. It never says that a pair does collide.

Landing A changes the base only at A's own paths. B merged cleanly before, so it can conflict now only if:
- it touches one of those paths, or has a file where A has a folder, or the other way round;
- one of them removes a folder that the other adds to, which git may take for a renamed directory;
- it touches something that the base has removed since B began, and A changes what git takes to be its new name;
- A changes B's ancestor, because they share commits or because B has more than one.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.output import Change
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.fleet.survey import Entrant, Survey
from merge_gate.merging.attributes import folders_of

_FOLDER = "040000"


def _is_folder(change: Change) -> bool:
    return any(entry and entry.mode == _FOLDER for entry in (change.old, change.new))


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


def _files(changes: Iterable[Change]) -> list[str]:
    return [change.path for change in changes if not _is_folder(change)]


def _folders(changes: Iterable[Change]) -> list[str]:
    return [change.path for change in changes if _is_folder(change)]


def _removed_folders(changes: Iterable[Change]) -> list[str]:
    return [change.path for change in changes if _is_folder(change) and not change.new]


def disturbers(
    scratch: Scratch, survey: Survey, clean: Sequence[Entrant], effects: Sequence[Sequence[Change]]
) -> list[int]:
    """For each change, the set of those whose landing could make it conflict. `effects` is what landing each does."""
    files, folders, removed = (_Index(map(part, effects)) for part in (_files, _folders, _removed_folders))
    commits = _Index(entrant.own_commits for entrant in clean)
    adds_or_deletes = sum(
        1 << n for n, effect in enumerate(effects) if not all(each.old and each.new for each in effect)
    )

    base_files = set(survey.base_files)
    base_folders = {folder for path in base_files for folder in folders_of(path)}

    def is_gone(change: Change) -> bool:
        return bool(change.old) and change.path not in (base_folders if _is_folder(change) else base_files)

    outdated = sorted({entrant.ancestors[0] for entrant in clean if any(map(is_gone, entrant.changes))})
    since = diff_all(scratch, [(ancestor, survey.base.sha) for ancestor in outdated], "--diff-filter=A")
    new_names = {ancestor: files.holding(_files(added)) for ancestor, added in zip(outdated, since, strict=True)}

    found = []
    for position, entrant in enumerate(clean):
        touched = entrant.changes
        near = files.holding(change.path for change in touched) | commits.holding(entrant.own_commits)
        near |= folders.holding([*_files(touched), *_removed_folders(touched)]) | removed.holding(_folders(touched))
        if any(map(is_gone, touched)):
            near |= adds_or_deletes | new_names[entrant.ancestors[0]]
        if len(entrant.ancestors) > 1:
            near = (1 << len(clean)) - 1
        found.append(near & ~(1 << position))
    return found
