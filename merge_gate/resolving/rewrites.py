"""Decides what each named path becomes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import list_files
from merge_gate.conflicts.trial import Trial
from merge_gate.model.errors import did_you_mean, invalid_input
from merge_gate.model.facts import Entry, RawConflict, Stages
from merge_gate.model.finding import Finding
from merge_gate.model.text import valid_unicode
from merge_gate.resolving.soundness import Resolution


@dataclass
class Resolving:
    # What to change in the trial merge's tree; None removes a path.
    edits: dict[str, Entry | None] = field(default_factory=dict)
    resolutions: list[Resolution] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def take(self, path: str, versions: Stages, *, is_conflicted: bool) -> None:
        taken = _with_the_bases_mode(versions)
        self.edits[path] = taken
        self.resolutions.append(Resolution(path, versions._replace(branch=taken), is_conflicted))

    def refuse(self, path: str, message: str) -> None:
        self.findings.append(Finding(file_path=valid_unicode(path), message=valid_unicode(message)))


def _with_the_bases_mode(versions: Stages) -> Entry | None:
    """The branch's version. A rewrite is about text, so a mode that only the base changed is still the base's work."""
    ancestor, branch, remote = versions
    if not (ancestor and branch and remote):
        return branch
    if branch.mode == ancestor.mode and branch.is_file and remote.is_file:
        return branch._replace(mode=remote.mode)
    return branch


def resolve(
    scratch: Scratch, trial: Trial, conflicts: Sequence[RawConflict], named: Sequence[str], base: str
) -> Resolving:
    resolving = Resolving(edits=dict.fromkeys(trial.merge.unmerged))
    for conflict in conflicts:
        if set(conflict.all_paths).isdisjoint(named):
            resolving.refuse(conflict.path, f"This path conflicts ({conflict.kind}), and is not named in --resolved.")
        elif conflict.kind == "file/directory" and conflict.stages.branch:
            resolving.refuse(conflict.path, f"This file would replace a directory of {base}. Give it another name.")
        elif conflict.kind == "directory-rename":
            resolving.edits[conflict.path] = conflict.stages.branch or conflict.stages.remote
        elif conflict.kind == "rename/rename":
            if conflict.path == conflict.branch_path and conflict.base_path:
                resolving.take(conflict.path, trial.versions_of(conflict), is_conflicted=True)
        else:
            resolving.take(conflict.path, conflict.stages, is_conflicted=True)
    conflicted = {path for conflict in conflicts for path in conflict.all_paths}
    for path in named:
        if path not in conflicted:
            _take_unconflicted(scratch, trial, resolving, path)
    return resolving


def _take_unconflicted(scratch: Scratch, trial: Trial, resolving: Resolving, path: str) -> None:
    branch = trial.branch
    base = trial.base
    if path not in branch.touched and path not in base.touched:
        known = list_files(scratch, branch.commit)
        if path not in known:
            raise invalid_input(f"--resolved names {path}, which neither side has.{did_you_mean(path, known)}")
        return
    old = trial.path_in_ancestor(path)
    change = branch.touched.get(old) or base.touched[old]
    on_branch = branch.entry(branch.renamed_to.get(old, old), base)
    on_base = base.entry(base.renamed_to.get(old, old), branch)
    merged_path = branch.renamed_to.get(old) or base.renamed_to.get(old) or path
    resolving.take(merged_path, Stages(change.old, on_branch, on_base), is_conflicted=False)
