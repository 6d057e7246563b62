"""The trial merge, which alone gives the verdict, and its conflicts: one for each real path, with its kind."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.output import FileChange, Message, TreeMerge
from merge_gate.adapters.git.scratch import FIND_RENAMES, Scratch
from merge_gate.model.conflict import Kind
from merge_gate.model.facts import Entry, RawConflict, Stages
from merge_gate.repository.attributes import merge_rules


@dataclass(frozen=True)
class Side:
    """What one side did since the ancestor."""

    commit: str
    changes: list[FileChange]

    @cached_property
    def touched(self) -> dict[str, FileChange]:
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
    paths = shared_paths(on_branch, on_base)
    if len(scratch.known_merge_bases(branch, base)) > 1:
        # Git merges the ancestors first. Against that result, both sides may have changed any file that differs.
        paths = sorted({*on_branch.touched, *on_base.touched})
    rules = merge_rules(scratch, base, paths)
    merge = scratch.merge(branch, base, *rules.options)
    return Trial(ancestor, on_branch, on_base, merge, rules.union_paths)


def _read_sides(scratch: Scratch, branch: str, base: str, ancestor: str, *options: str) -> tuple[Side, Side]:
    branch_changes, base_changes = diff_all(scratch, [(ancestor, branch), (ancestor, base)], *options)
    scratch.known["side", ancestor, branch] = branch_changes
    return Side(branch, branch_changes), Side(base, base_changes)


def _renames_may_matter(branch: Side, base: Side) -> bool:
    """Finding renames can be slow, and they tell us nothing unless they reach a path that both sides touched."""
    shared = branch.touched.keys() & base.touched.keys()
    return any(not (side.touched[path].old and side.touched[path].new) for path in shared for side in (branch, base))


def shared_paths(branch: Side, base: Side) -> list[str]:
    """The files that both sides changed, under the names that they have after the merge."""
    shared = branch.touched.keys() & base.touched.keys()
    return sorted({branch.renamed_to.get(path) or base.renamed_to.get(path) or path for path in shared})


def find_conflicts(trial: Trial, unmerged: Mapping[str, Stages]) -> list[RawConflict]:
    """`unmerged` is the trial's own, or a stopped checkout's for the same two sides."""
    messages: dict[str, dict[str, Message]] = defaultdict(dict)
    for message in trial.merge.messages:
        for path in message.paths:
            messages[_real_path(path, trial)][message.topic] = message
    stages_by_path: dict[str, Stages] = {}
    for marked_path, stages in unmerged.items():
        path = _real_path(marked_path, trial)
        other_half = stages_by_path.get(path, Stages())
        stages_by_path[path] = Stages(*(one or other for one, other in zip(stages, other_half, strict=True)))
    conflicts = {path: _conflict(trial, path, stages, messages[path]) for path, stages in stages_by_path.items()}
    # Git can stop on a directory rename and still leave no path unmerged.
    for message in trial.merge.messages:
        is_unplaced = "directory rename" in message.topic and message.topic != "directory rename suggested"
        if is_unplaced and not any(path in stages_by_path for path in message.paths):
            conflicts[message.paths[0]] = plain_conflict(trial, message.paths[0], "directory-rename")
    return [conflicts[path] for path in sorted(conflicts)]


def plain_conflict(trial: Trial, path: str, kind: Kind) -> RawConflict:
    branch = trial.branch
    base = trial.base
    conflict = RawConflict(path, kind, Stages(), branch.entry(path, base), base.entry(path, branch))
    old = branch.renamed_from.get(path) or base.renamed_from.get(path)
    if not old:
        return conflict
    return replace(conflict, old_path=old, branch_path=branch.renamed_to.get(old), base_path=base.renamed_to.get(old))


def _real_path(path: str, trial: Trial) -> str:
    """Drops the `~label` of a file that git set aside. A name that really holds a tilde is in one side's diff."""
    for tip in (trial.branch.commit, trial.base.commit):
        if f"~{tip}" in path:
            return path.rpartition(f"~{tip}")[0]
    candidate = path
    while candidate not in trial.branch.touched and candidate not in trial.base.touched:
        candidate, tilde, label = candidate.rpartition("~")
        if not tilde or "/" in label:
            return path
    return candidate


def _conflict(trial: Trial, path: str, stages: Stages, messages: Mapping[str, Message]) -> RawConflict:
    conflict = replace(plain_conflict(trial, path, _kind(stages, messages)), stages=stages)
    if conflict.kind == "rename/rename":
        old, on_branch, on_base = messages["rename/rename"].paths
        return replace(conflict, old_path=old, branch_path=on_branch, base_path=on_base)
    if conflict.kind == "rename/delete":
        return replace(conflict, old_path=messages["rename/delete"].paths[1])
    if conflict.kind == "directory-rename":
        added_at = messages["directory rename suggested"].paths[1]
        if stages.branch:
            return replace(conflict, branch_path=added_at)
        return replace(conflict, base_path=added_at)
    return replace(conflict, merges_by_union=path in trial.union_paths and conflict.kind in ("content", "add/add"))


def _kind(stages: Stages, topics: Mapping[str, Message]) -> Kind:
    if "file/directory" in topics:
        return "file/directory"
    if not (stages.branch and stages.remote):
        if "rename/rename" in topics:
            return "rename/rename"
        if "rename/delete" in topics:
            return "rename/delete"
        if "directory rename suggested" in topics:
            return "directory-rename"
        return "modify/delete"
    if stages.branch.type_name != stages.remote.type_name:
        return "type"
    if stages.branch.type_name == "submodule":
        return "submodule"
    if "binary" in topics:
        return "binary"
    return "content" if stages.ancestor else "add/add"
