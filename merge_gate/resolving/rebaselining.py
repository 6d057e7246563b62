"""Takes the branch's version of some paths as their resolution, checks the result, and makes its commit."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import edit_tree, list_files
from merge_gate.checks.registry import Merged, Validator
from merge_gate.conflicts.hunks import has_two_files
from merge_gate.conflicts.judge import run_trial
from merge_gate.conflicts.trial import Trial
from merge_gate.model.errors import did_you_mean, invalid_input
from merge_gate.model.facts import Entry, RawConflict, Stages
from merge_gate.model.inputs import WritingInput
from merge_gate.model.validation import Finding
from merge_gate.repository.patches import from_the_root
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace
from merge_gate.resolving.draft import merged_mode
from merge_gate.resolving.soundness import Resolution, check_resolutions, finding_in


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
    paths = [_known_name(workspace, path, known) for path in named]
    resolving = _resolve(scratch, trial, conflicts, paths, base.name)
    tree = edit_tree(scratch, trial.merge.tree, resolving.edits)
    findings = [*resolving.findings, *check_resolutions(scratch, resolving.resolutions, base.name)]
    # What a finding names already needs no second one. A path that is not resolved is missing from the tree.
    reported = {finding.file_path for finding in findings}
    commit = scratch.commit(tree, work.commit, base.sha)
    for check in validator.check_content(Merged(commit, commit, base.sha)):
        findings += [each for each in check.findings if check.name != "undone" or each.file_path not in reported]
    return Rebaselined(tree, paths, findings)


def _known_name(workspace: Workspace, path: str, known: set[str]) -> str:
    """Reports name paths from the root, but a shell completes them from where it stands."""
    if path in known:
        return path
    typed = from_the_root(workspace, path)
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


@dataclass
class _Resolving:
    # What to change in the trial merge's tree; None removes a path.
    edits: dict[str, Entry | None] = field(default_factory=dict)
    resolutions: list[Resolution] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def take(self, path: str, versions: Stages, *, is_conflicted: bool) -> None:
        taken = versions.branch
        # A rewrite is about text, so a mode that only the base changed is still the base's work.
        if taken and has_two_files(versions):
            taken = taken._replace(mode=merged_mode(versions))
        self.edits[path] = taken
        self.resolutions.append(Resolution(path, versions._replace(branch=taken), is_conflicted))


def _resolve(
    scratch: Scratch, trial: Trial, conflicts: Sequence[RawConflict], named: Sequence[str], base: str
) -> _Resolving:
    resolving = _Resolving(edits=dict.fromkeys(trial.merge.unmerged))
    for conflict in conflicts:
        if set(conflict.all_paths).isdisjoint(named):
            message = f"This path conflicts ({conflict.kind}), and is not named in --resolved."
            resolving.findings.append(finding_in(conflict.path, message))
        elif conflict.kind == "file/directory" and conflict.stages.branch:
            message = f"This file would replace a directory of {base}. Give it another name."
            resolving.findings.append(finding_in(conflict.path, message))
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


def _take_unconflicted(scratch: Scratch, trial: Trial, resolving: _Resolving, path: str) -> None:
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
