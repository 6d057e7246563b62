"""Finds the changes that collide, by landing one and really merging the other."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from posixpath import basename

from merge_gate.adapters.git.batches import diff_all, merge_each
from merge_gate.adapters.git.output import FileChange, TreeMerge
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.change import Change
from merge_gate.landing.planning.clashes import PairClashes, clashes_between, joined, removed_names_between
from merge_gate.landing.planning.independent_set import members
from merge_gate.landing.planning.pair_filter import possible_blockers
from merge_gate.model.facts import Clash
from merge_gate.repository.attributes import MergeRules, merge_rules
from merge_gate.repository.workspace import Workspace

# Each pair once, the older change first: the one that is the branch, the newer if it can be, and its clashes.
Clashing = dict[tuple[int, int], tuple[int, list[Clash]]]


@dataclass(frozen=True)
class CleanChanges:
    """The changes that merge into one base, oldest first. Pairs and plans refer to them by position."""

    scratch: Scratch
    survey: Survey
    method: str
    changes: Sequence[Change]
    # For the commits that `land` has made, and that may have other merge attributes than the base.
    _rules: dict[str, MergeRules] = field(default_factory=dict, init=False, repr=False, compare=False)

    def land(self, tip: str, position: int, tree: str) -> str:
        parents = [tip]
        if self.method != "squash":
            # With only one parent, a change that is stacked on this one would collide with it falsely.
            parents.append(self.changes[position].planned_commit)
        commit = self.scratch.commit(tree, *parents)
        if any(basename(change.path) == ".gitattributes" for change in self.changes[position].diff):
            changed_paths = (change.path for each in self.changes for change in each.diff)
            self._rules[commit] = merge_rules(self.scratch, commit, {*self.survey.base_files, *changed_paths})
        elif tip in self._rules:
            self._rules[commit] = self._rules[tip]
        return commit

    def rules_at(self, tip: str) -> MergeRules:
        """A change that has landed is part of the base, so its attributes hold for the next."""
        return self._rules.get(tip, self.survey.rules)

    def merge(self, tip: str, position: int) -> TreeMerge:
        return self.scratch.merge(tip, self.changes[position].planned_commit, *self.rules_at(tip).options)

    def conflicted_paths(self, tip: str, position: int, merged: TreeMerge) -> list[str]:
        if not merged.unmerged:  # a directory rename can stop a merge and leave no path; only the messages tell
            return sorted({message.paths[0] for message in self.merge(tip, position).messages})
        head = self.changes[position].planned_commit
        return sorted({path.partition(f"~{tip}")[0].partition(f"~{head}")[0] for path in merged.unmerged})


@dataclass(frozen=True)
class Pairs:
    # (first, second): the paths in which the second conflicts or clashes once the first has landed.
    conflicts: dict[tuple[int, int], list[str]]
    # For each two that collide, the older first: one of them, what it was merged into, and that merge.
    merges: dict[tuple[int, int], tuple[Change, str, TreeMerge]]
    # What landing each change does to the base.
    effects: Sequence[Sequence[FileChange]]
    clashes: PairClashes
    # They are collisions, but not among `conflicts`, since both changes may land if the tests pass. So a plan need
    # not wait for this search.
    removed_names: Callable[[], PairClashes]

    def collide(self, one: int, other: int) -> bool:
        return (one, other) in self.conflicts or (other, one) in self.conflicts

    def clashing(self) -> Clashing:
        by_pair: Clashing = {}
        for (first, second), clashes in sorted(joined(self.clashes, self.removed_names()).items()):
            by_pair.setdefault((min(first, second), max(first, second)), (second, clashes))
        return by_pair

    def collisions(self) -> dict[tuple[int, int], set[str]]:
        """Each pair once, the older change first, with the paths of both orders."""
        files: dict[tuple[int, int], set[str]] = defaultdict(set)
        for pair, paths in self.conflicts.items():
            files[min(pair), max(pair)].update(paths)
        for pair, clashes in self.removed_names().items():
            files[pair].update(path for clash in clashes for path in clash.paths)
        return dict(sorted(files.items()))


def find_pairs(workspace: Workspace, clean: CleanChanges) -> Pairs:
    scratch, survey, changes = clean.scratch, clean.survey, clean.changes
    tips = [clean.land(survey.base.sha, position, change.merged_tree) for position, change in enumerate(changes)]
    effects = diff_all(scratch, [(survey.base.sha, tip) for tip in tips], "-t")
    conflicts = {}
    stopped = {}
    for options, ordered in _pairs_to_merge(clean, tips, effects).items():
        commits = [(tips[first], changes[second].planned_commit) for first, second in ordered]
        progress = partial(workspace.context.progress, "Merging pairs")
        merges = merge_each(scratch, commits, options, keep=False, progress=progress)
        for (first, second), merged in zip(ordered, merges, strict=True):
            if not merged.is_clean:
                conflicts[first, second] = clean.conflicted_paths(tips[first], second, merged)
                if first < second or (second, first) not in stopped:
                    stopped[min(first, second), max(first, second)] = (changes[second], tips[first], merged)

    def is_unmarked(pair: tuple[int, int], places: Collection[str]) -> bool:
        return not set(conflicts.get(pair, ())).issuperset(places)

    clashes = clashes_between(workspace, survey, changes, tips, effects, is_unmarked)
    for pair, found in clashes.items():
        conflicts[pair] = sorted({*conflicts.get(pair, ()), *(path for clash in found for path in clash.paths)})
    names = cache(partial(removed_names_between, workspace, survey, changes, lambda pair: pair not in stopped))
    return Pairs(conflicts, stopped, effects, clashes, names)


def _pairs_to_merge(
    clean: CleanChanges, tips: Sequence[str], effects: Sequence[Sequence[FileChange]]
) -> dict[Sequence[str], list[tuple[int, int]]]:
    """The ordered pairs that could conflict, by git's options for their merge."""
    survey, changes = clean.survey, clean.changes
    by_options: dict[Sequence[str], list[tuple[int, int]]] = defaultdict(list)
    with_own_rules = 0
    for first, tip in enumerate(tips):
        rules = clean.rules_at(tip)
        if rules.unmergeable != survey.rules.unmergeable:
            with_own_rules |= 1 << first
            by_options[rules.options] += [(first, second) for second in range(len(changes)) if second != first]
    for second, firsts in enumerate(possible_blockers(clean.scratch, survey, changes, effects)):
        by_options[survey.rules.options] += [(first, second) for first in members(firsts & ~with_own_rules)]
    return by_options
