"""Decides what each named path becomes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import list_files
from merge_gate.checks.resolutions import Resolution
from merge_gate.core.errors import did_you_mean, invalid_input
from merge_gate.core.facts import Clash, Entry, Stages
from merge_gate.core.models import Finding
from merge_gate.core.text import valid_unicode
from merge_gate.merging.trial import Trial


@dataclass
class Resolving:
    # What to change in the trial merge's tree; None removes a path.
    edits: dict[str, Entry | None] = field(default_factory=dict)
    resolutions: list[Resolution] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def take(self, path: str, versions: Stages, *, is_conflicted: bool) -> None:
        mine, older, remote = versions.branch, versions.ancestor, versions.remote
        # A rewrite is about text. A mode that only the base changed is still the base's work.
        if mine and older and remote and mine.mode == older.mode and mine.is_file and remote.is_file:
            mine = mine._replace(mode=remote.mode)
        self.edits[path] = mine
        self.resolutions.append(Resolution(path, versions._replace(branch=mine), is_conflicted))

    def refuse(self, path: str, message: str) -> None:
        self.findings.append(Finding(file_path=valid_unicode(path), message=valid_unicode(message)))


def resolve(scratch: Scratch, trial: Trial, clashes: Sequence[Clash], named: Sequence[str], base: str) -> Resolving:
    resolving = Resolving(edits=dict.fromkeys(trial.merge.unmerged))
    for clash in clashes:
        if set(clash.all_paths).isdisjoint(named):
            resolving.refuse(clash.path, f"This path conflicts ({clash.kind}), and is not named in --resolved.")
        elif clash.kind == "file/directory" and clash.stages.branch:
            resolving.refuse(clash.path, f"This file would replace a directory of {base}. Give it another name.")
        elif clash.kind == "directory-rename":
            resolving.edits[clash.path] = clash.stages.branch or clash.stages.remote
        elif clash.kind == "rename/rename":
            if clash.path == clash.branch_path and clash.base_path:
                remote = trial.base.touched[clash.base_path]
                resolving.take(clash.path, Stages(remote.old, clash.on_branch, remote.new), is_conflicted=True)
        else:
            resolving.take(clash.path, clash.stages, is_conflicted=True)
    conflicted = {path for clash in clashes for path in clash.all_paths}
    for path in named:
        if path not in conflicted:
            _take_unconflicted(scratch, trial, resolving, path)
    return resolving


def _take_unconflicted(scratch: Scratch, trial: Trial, resolving: Resolving, path: str) -> None:
    branch, base = trial.branch, trial.base
    if path not in branch.touched and path not in base.touched:
        if path not in (known := list_files(scratch, branch.commit)):
            raise invalid_input(f"--resolved names {path}, which neither side has.{did_you_mean(path, known)}")
        return
    old = branch.renamed_from.get(path) or base.renamed_from.get(path) or path
    change = branch.touched.get(old) or base.touched[old]
    mine, theirs = (
        side.entry(side.renamed_to.get(old, old), other) for side, other in ((branch, base), (base, branch))
    )
    merged_path = branch.renamed_to.get(old) or base.renamed_to.get(old) or path
    resolving.take(merged_path, Stages(change.old, mine, theirs), is_conflicted=False)
