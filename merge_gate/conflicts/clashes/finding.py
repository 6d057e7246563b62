"""Finds the clashes of a merge. None is found that one side has by itself.

Each finder first says where a change could clash, from its path, and then what the change claims there, from its
added lines. Only where two sides share a claim is anything parsed, so a merge without a clash starts no process.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from merge_gate.adapters.git.log import Commit, read_commits
from merge_gate.adapters.git.output import FileChange
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.clashes.commits import with_commits
from merge_gate.conflicts.clashes.doubles import DOUBLES_IN_A_FILE, DOUBLES_IN_A_PACKAGE
from merge_gate.conflicts.clashes.numbers import NUMBERS
from merge_gate.conflicts.clashes.parents import PARENTS
from merge_gate.conflicts.clashes.releases import RELEASES
from merge_gate.conflicts.clashes.sides import ANYTHING, Finder, MergedSides, entry_at, list_folder, read_ahead
from merge_gate.model.facts import Clash, MergeSides

_FINDERS = (NUMBERS, PARENTS, DOUBLES_IN_A_FILE, DOUBLES_IN_A_PACKAGE, RELEASES)
_MOST_EARLIER_MERGES = 20
_FILES_AT_ONCE = 20

Warn = Callable[[str], None]


class _Area(NamedTuple):
    finder: Finder
    # One of its files or folders.
    path: str

    @property
    def is_folder(self) -> bool:
        return self.path.endswith("/")


def find_clashes(
    scratch: Scratch, commits: MergeSides, merged: str, warn: Warn, changes: Sequence[FileChange] | None = None
) -> list[Clash]:
    """`merged` is a tree or a commit. `changes` are the branch's since the ancestor, if the caller has them."""
    if commits.ancestor in (commits.branch, commits.base):
        return []
    if changes is None:
        changes = scratch.changes(commits.ancestor, commits.branch)
    sides = MergedSides(scratch, commits, merged, warn)
    clashes: list[Clash] = []
    on_branch = _by_area(changes)
    on_base = {area: _changes_in(scratch, commits.ancestor, commits.base, area) for area in on_branch}
    shared = [area for area in on_branch if on_base[area]]
    files = [area for area in shared if not area.is_folder]
    _work_out_claims(scratch, ((area, change) for area in files for change in (*on_branch[area], *on_base[area])))
    for area in shared:
        if _may_clash(scratch, area, on_branch[area], on_base[area]):
            clashes += area.finder.find(sides, area.path)
    return clashes


def clashes_of_branch(
    scratch: Scratch,
    commits: MergeSides,
    merged: str,
    warn: Warn,
    own: Mapping[str, Commit],
    changes: Sequence[FileChange] | None = None,
) -> list[Clash]:
    """Also those that came about when the branch merged the base in, and are still there. `own` are its commits."""
    clashes = {clash.identity: clash for clash in find_clashes(scratch, commits, merged, warn, changes)}
    for earlier in earlier_merges(scratch, own):
        found = find_clashes(scratch, earlier, merged, warn)
        on_the_base = find_clashes(scratch, earlier, commits.base, warn) if found else []
        for clash in found:
            if all(clash.identity != other.identity for other in on_the_base):
                clashes.setdefault(clash.identity, clash)
    return list(clashes.values())


def clashes_of_merge(
    scratch: Scratch, head: str, base: str, merged: str, warn: Warn, unsearched: Collection[str] = ()
) -> list[Clash]:
    """The same for a caller that has only the two commits, each clash with the commits behind it."""
    ancestors = scratch.last_merge_bases(head, base)
    if not ancestors:
        return []
    own = read_commits(scratch, [head, f"^{base}"])
    changes = scratch.known.get(("side", ancestors[0], head)) or scratch.changes(ancestors[0], head)
    changes = [change for change in changes if change.path not in unsearched]
    clashes = clashes_of_branch(scratch, MergeSides(ancestors[0], head, base), merged, warn, own, changes)
    return with_commits(scratch, clashes)


def earlier_merges(scratch: Scratch, own: Mapping[str, Commit]) -> Iterator[MergeSides]:
    """Those in which a branch with these commits took the base in."""
    merges = [commit for commit in own.values() if len(commit.parents) == 2]
    for commit in merges[:_MOST_EARLIER_MERGES]:
        branch, base = sorted(commit.parents, key=lambda parent: parent not in own)
        if branch in own and base not in own:
            ancestors = scratch.last_merge_bases(branch, base)
            yield from (MergeSides(ancestor, branch, base) for ancestor in ancestors[:1])


def pairs_that_may_clash(scratch: Scratch, effects: Sequence[Sequence[FileChange]]) -> dict[tuple[int, int], set[str]]:
    """Of many changes to one commit, the positions that are worth `find_clashes`, each with its files and folders."""
    editors: dict[_Area, dict[int, list[FileChange]]] = defaultdict(dict)
    for position, effect in enumerate(effects):
        for area, changes in _by_area(effect).items():
            editors[area][position] = changes
    pairs: dict[tuple[int, int], set[str]] = defaultdict(set)
    shared = {area: by_position for area, by_position in editors.items() if len(by_position) > 1}
    edits = [(area, change) for area in shared for changes in shared[area].values() for change in changes]
    _work_out_claims(scratch, edits)
    for area, by_position in shared.items():
        claimants = defaultdict(list)
        for position, changes in by_position.items():
            for claim in _claims(scratch, area, changes):
                claimants[claim].append(position)
        groups = {tuple(positions) for claim, positions in claimants.items() if claim != ANYTHING}
        groups.update((one, other) for one in claimants[ANYTHING] for other in by_position if one != other)
        for positions in groups:
            for pair in combinations(sorted(positions), 2):
                pairs[pair].add(area.path)
    return pairs


def _by_area(changes: Iterable[FileChange]) -> dict[_Area, list[FileChange]]:
    areas = defaultdict(list)
    for change in _without_renames(changes):
        for finder in _FINDERS:
            for path in finder.areas(change.path):
                areas[_Area(finder, path)].append(change)
    return areas


def _without_renames(changes: Iterable[FileChange]) -> Iterator[FileChange]:
    for change in changes:
        if change.old_path != change.path:
            yield FileChange(change.old_path, change.old_path, change.old, None)
            yield FileChange(change.path, change.path, None, change.new)
        elif not change.is_folder:
            yield change


def _changes_in(scratch: Scratch, old: str, new: str, area: _Area) -> list[FileChange]:
    """Read from the trees themselves, since a diff of all that the base did could be long, and takes a process."""
    finder, path = area
    if not area.is_folder:
        change = FileChange(path, path, entry_at(scratch, old, path), entry_at(scratch, new, path))
        return [change] if change.old != change.new else []
    before, after = list_folder(scratch, old, path), list_folder(scratch, new, path)
    changes = []
    for name, entry in after.items():
        inside = (path + name).removeprefix("/")
        if entry != before.get(name) and path in finder.areas(inside):
            changes.append(FileChange(inside, inside, before.get(name), entry))
    return changes


def _may_clash(scratch: Scratch, area: _Area, on_branch: Sequence[FileChange], on_base: Sequence[FileChange]) -> bool:
    of_the_branch = _claims(scratch, area, on_branch)
    if not of_the_branch and area.is_folder:  # which spares reading all that the base changed in a folder
        return False
    of_the_base = _claims(scratch, area, on_base)
    return ANYTHING in of_the_branch | of_the_base or not of_the_branch.isdisjoint(of_the_base)


def _claims(scratch: Scratch, area: _Area, changes: Sequence[FileChange]) -> set[str]:
    _work_out_claims(scratch, [(area, change) for change in changes])
    return {claim for change in changes for claim in scratch.known["claims", area, change]}


def _work_out_claims(scratch: Scratch, edits: Iterable[tuple[_Area, FileChange]]) -> None:
    """Each only once in a run, and with the files read in batches."""
    unknown = [(area, change) for area, change in edits if ("claims", area, change) not in scratch.known]
    for start in range(0, len(unknown), _FILES_AT_ONCE):
        batch = unknown[start : start + _FILES_AT_ONCE]
        to_read = [change for area, change in batch if area.finder.reads(change.path)]
        read_ahead(scratch, (entry for change in to_read for entry in (change.old, change.new)))
        for area, change in batch:
            scratch.known["claims", area, change] = area.finder.claims(scratch, area.path, change)
