"""Turns git's unmerged entries and messages into one clash per real path, each with its kind."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from merge_gate.adapters.git.output import Message
from merge_gate.core.facts import Clash, Stages
from merge_gate.core.models import Kind
from merge_gate.merging.trial import Trial


def find_clashes(trial: Trial, unmerged: Mapping[str, Stages]) -> list[Clash]:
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
    clashes = {path: _clash(trial, path, stages, messages[path]) for path, stages in stages_by_path.items()}
    # Git can stop on a directory rename and still leave no path unmerged.
    for message in trial.merge.messages:
        is_unplaced = "directory rename" in message.topic and message.topic != "directory rename suggested"
        if is_unplaced and not any(path in stages_by_path for path in message.paths):
            clashes[message.paths[0]] = plain_clash(trial, message.paths[0], "directory-rename")
    return [clashes[path] for path in sorted(clashes)]


def plain_clash(trial: Trial, path: str, kind: Kind) -> Clash:
    branch, base = trial.branch, trial.base
    clash = Clash(path, kind, Stages(), branch.entry(path, base), base.entry(path, branch))
    if old := branch.renamed_from.get(path) or base.renamed_from.get(path):
        return replace(clash, old_path=old, branch_path=branch.renamed_to.get(old), base_path=base.renamed_to.get(old))
    return clash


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


def _clash(trial: Trial, path: str, stages: Stages, messages: Mapping[str, Message]) -> Clash:
    clash = replace(plain_clash(trial, path, _kind(stages, messages)), stages=stages)
    if clash.kind == "rename/rename":
        old, on_branch, on_base = messages["rename/rename"].paths
        return replace(clash, old_path=old, branch_path=on_branch, base_path=on_base)
    if clash.kind == "rename/delete":
        return replace(clash, old_path=messages["rename/delete"].paths[1])
    if clash.kind == "directory-rename":
        added_at = messages["directory rename suggested"].paths[1]
        return replace(clash, branch_path=added_at) if stages.branch else replace(clash, base_path=added_at)
    return replace(clash, merges_by_union=path in trial.union_paths and clash.kind in ("content", "add/add"))


def _kind(stages: Stages, topics: Mapping[str, Message]) -> Kind:
    if "file/directory" in topics:
        return "file/directory"
    if not (stages.branch and stages.remote):
        if "rename/rename" in topics:
            return "rename/rename"
        if "rename/delete" in topics:
            return "rename/delete"
        return "directory-rename" if "directory rename suggested" in topics else "modify/delete"
    if stages.branch.type_name != stages.remote.type_name:
        return "type"
    if stages.branch.type_name == "submodule":
        return "submodule"
    if "binary" in topics:
        return "binary"
    return "content" if stages.ancestor else "add/add"
