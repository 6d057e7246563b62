"""Takes the branch's version of some paths as their resolution, checks the result, and makes its commit."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from merge_gate.adapters.git.trees import edit_tree
from merge_gate.checks.registry import Merged, Validator
from merge_gate.conflicts.judge import run_trial
from merge_gate.model.finding import Finding
from merge_gate.model.inputs import WritingInput
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace
from merge_gate.resolving.rewrites import resolve
from merge_gate.resolving.soundness import check_resolutions


@dataclass(frozen=True)
class Rebaselined:
    tree: str
    # The named paths, from the repository's root.
    paths: list[str]
    findings: list[Finding]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]


def rebaseline(workspace: Workspace, target: Target, named: Sequence[str]) -> Rebaselined:
    scratch, work, base = workspace.scratch, target.work, target.base
    # To name a path is to choose the branch's version of it, so what that undoes is only warned of.
    validator = Validator(workspace, WritingInput(checks=["markers", "undone"], allow_undone=True), base)
    validator.fetch_history()
    trial, conflicts = run_trial(workspace, work, base)
    known = {*trial.branch.touched, *trial.base.touched, *(conflict.path for conflict in conflicts)}
    paths = [_from_the_root(workspace, path, known) for path in named]
    resolving = resolve(scratch, trial, conflicts, paths, base.name)
    tree = edit_tree(scratch, trial.merge.tree, resolving.edits)
    findings = [*resolving.findings, *check_resolutions(scratch, resolving.resolutions, base.name)]
    # What a finding names already needs no second one. A path that is not resolved is missing from the tree.
    reported = {finding.file_path for finding in findings}
    commit = scratch.commit(tree, work.commit, base.sha)
    for check in validator.check_content(Merged(commit, commit, base.sha)):
        findings += [each for each in check.findings if check.name != "undone" or each.file_path not in reported]
    return Rebaselined(tree, paths, findings)


def _from_the_root(workspace: Workspace, path: str, known: set[str]) -> str:
    """Reports name paths from the root, but a shell completes them from where it stands."""
    if path in known or not (workspace.checkout and workspace.checkout.root):
        return path
    typed = os.path.relpath(Path(workspace.inputs.directory).resolve() / path, workspace.checkout.root)
    return typed if typed in known else path


def commit_resolution(workspace: Workspace, target: Target, tree: str) -> str:
    """A commit with this tree that the branch can fast-forward to, and that holds the base."""
    scratch, work, base = workspace.scratch, target.work, target.base
    if scratch.is_ancestor(work.head_sha, base.sha):  # the work has no commits of its own
        parents = [base.sha]
        message = f"Apply {work.title} to {base.name}"
    elif scratch.is_ancestor(base.sha, work.head_sha):
        parents = [work.head_sha]
        message = f"Update {work.title}"
    else:
        parents = [work.head_sha, base.sha]
        message = f"Merge {base.name} into {work.title}"
    if parents == [work.head_sha] and tree == scratch.tree_of(work.head_sha):
        return work.head_sha
    return workspace.committer.commit(tree, parents, message)
