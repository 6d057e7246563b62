"""Checks a resolved tree, whoever resolved it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from merge_gate.adapters.git.trees import files_with_words
from merge_gate.checks.registry import Merged
from merge_gate.conflicts.generated import has_source_among
from merge_gate.model.finding import Finding
from merge_gate.model.secrets import secrets_in
from merge_gate.model.text import some_of, valid_unicode
from merge_gate.model.validation import Validation
from merge_gate.resolving.agent_checkout import read_back
from merge_gate.resolving.agent_edits import judge_edits, other_edits
from merge_gate.resolving.merge import Merge
from merge_gate.resolving.regenerating import regenerate
from merge_gate.resolving.rule_work import RuleWork


@dataclass(frozen=True)
class Checked:
    tree: str
    findings: list[Finding] = field(default_factory=list)
    # None where a finding made it pointless.
    validation: Validation | None = None
    # What an agent changed beside the conflicts that it was given.
    other_edits: list[str] = field(default_factory=list)

    @property
    def has_passed(self) -> bool:
        return bool(self.validation and not self.validation.failures)


def check_tree(merge: Merge, tree: str) -> Checked:
    work, base = merge.target.work, merge.target.base
    if leaks := list(_new_secrets(merge, tree)):
        return Checked(tree, leaks)
    commit = merge.workspace.scratch.commit(tree, work.commit, base.sha)
    return Checked(tree, validation=merge.validator.validate(Merged(commit, work.commit, base.sha, merge.target.title)))


def check_folder(merge: Merge, work: RuleWork, root: Path) -> Checked:
    """Reads an agent's checkout back, regenerates what depends on its edits, and checks the result."""
    edited = read_back(merge.workspace.scratch, work, root)
    if edited.left_out:
        merge.workspace.context.warn(f"New files were left out of the resolution: {some_of(edited.left_out, 10)}.")
    findings = judge_edits(merge, work, edited)
    others = other_edits(work, edited)
    if any(finding.level == "error" for finding in findings):
        return Checked(edited.tree, findings, other_edits=others)
    stale = [each for each in work.draft.generated if each in work.waiting or has_source_among(each.path, edited.edits)]
    regenerated = regenerate(merge, edited.tree, stale)
    if regenerated.failures:
        findings += [
            Finding(file_path=valid_unicode(path), message=f"It could not be regenerated. {why}")
            for path, why in regenerated.failures.items()
        ]
        return Checked(edited.tree, findings, other_edits=others)
    checked = check_tree(merge, regenerated.tree)
    return replace(checked, findings=[*findings, *checked.findings], other_edits=others)


def _new_secrets(merge: Merge, tree: str) -> Iterator[Finding]:
    """A value that either side has committed is not the resolution's to keep out."""
    scratch = merge.workspace.scratch
    secrets = merge.workspace.context.distinctive_secrets
    if not secrets:
        return
    changes = scratch.changes(merge.trial.merge.tree, tree)
    written = {each.path: each.new.sha for each in changes if each.new and each.new.type_name != "submodule"}
    blobs = scratch.read_blobs(written.values())
    sides = [merge.target.work.commit, merge.target.base.sha]
    for path, sha in written.items():
        held = secrets_in(f"{path}\n{os.fsdecode(blobs[sha])}", secrets)
        if any(not any(files_with_words(scratch, sides, [secret], []).values()) for secret in held):
            yield Finding(
                file_path=valid_unicode(path), message="This file holds the value of a secret variable. Take it out."
            )
