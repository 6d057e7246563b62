"""The trial merge, which alone gives the verdict."""

from dataclasses import dataclass
from functools import cached_property

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.output import Change, TreeMerge
from merge_gate.adapters.git.scratch import FIND_RENAMES, Scratch
from merge_gate.model.facts import Entry, RawConflict, Stages
from merge_gate.repository.attributes import merge_rules


@dataclass(frozen=True)
class Side:
    """What one side did since the ancestor."""

    commit: str
    changes: list[Change]

    @cached_property
    def touched(self) -> dict[str, Change]:
        """By old and new name."""
        return {change.old_path: change for change in self.changes} | {change.path: change for change in self.changes}

    @cached_property
    def renamed_to(self) -> dict[str, str]:
        return {change.old_path: change.path for change in self.changes if change.old_path != change.path}

    @cached_property
    def renamed_from(self) -> dict[str, str]:
        return {new: old for old, new in self.renamed_to.items()}

    def entry(self, path: str, other: "Side") -> Entry | None:
        """What this side has at a path that at least one side touched."""
        if change := self.touched.get(path):
            return change.new if change.path == path else None
        change = other.touched.get(path)
        return change.old if change and change.old_path == path else None


@dataclass(frozen=True)
class Trial:
    ancestor: str
    branch: Side
    base: Side
    merge: TreeMerge
    union_paths: set[str]

    def shared_paths(self) -> list[str]:
        return _shared_paths(self.branch, self.base)

    def path_in_ancestor(self, path: str) -> str:
        return self.branch.renamed_from.get(path) or self.base.renamed_from.get(path) or path

    def versions_of(self, conflict: RawConflict) -> Stages:
        """In a rename/rename, git's own stages hold the merged content."""
        if conflict.kind == "rename/rename" and conflict.base_path in self.base.touched:
            remote = self.base.touched[conflict.base_path]
            return Stages(remote.old, conflict.on_branch, remote.new)
        return conflict.stages


def try_merge(scratch: Scratch, branch: str, base: str, ancestor: str) -> Trial:
    """`ancestor` is the first of those that `find_ancestor` or `lineages` found for the two."""
    on_branch, on_base = _read_sides(scratch, branch, base, ancestor)
    if _renames_may_matter(on_branch, on_base):
        on_branch, on_base = _read_sides(scratch, branch, base, ancestor, *FIND_RENAMES)
    paths = _shared_paths(on_branch, on_base)
    if len(scratch.known_merge_bases(branch, base)) > 1:
        # Git merges the ancestors first. Against that result, both sides may have changed any file that differs.
        paths = sorted({*on_branch.touched, *on_base.touched})
    rules = merge_rules(scratch, base, paths)
    merge = scratch.merge(branch, base, *rules.options)
    return Trial(ancestor, on_branch, on_base, merge, rules.union_paths)


def _read_sides(scratch: Scratch, branch: str, base: str, ancestor: str, *options: str) -> tuple[Side, Side]:
    branch_changes, base_changes = diff_all(scratch, [(ancestor, branch), (ancestor, base)], *options)
    return Side(branch, branch_changes), Side(base, base_changes)


def _renames_may_matter(branch: Side, base: Side) -> bool:
    """Finding renames can be slow, and they tell us nothing unless they reach a path that both sides touched."""
    shared = branch.touched.keys() & base.touched.keys()
    return any(not (side.touched[path].old and side.touched[path].new) for path in shared for side in (branch, base))


def _shared_paths(branch: Side, base: Side) -> list[str]:
    """The files that both sides changed, under the names that they have after the merge."""
    shared = branch.touched.keys() & base.touched.keys()
    return sorted({branch.renamed_to.get(path) or base.renamed_to.get(path) or path for path in shared})
