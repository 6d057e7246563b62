"""Turns git's unmerged entries and messages into one conflict per real path, each with its kind."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from merge_gate.adapters.git.output import Message
from merge_gate.conflicts.trial import Trial
from merge_gate.model.conflict import Kind
from merge_gate.model.facts import RawConflict, Stages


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
