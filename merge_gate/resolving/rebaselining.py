"""Takes the branch's version of some paths as their resolution, checks the result, and makes its commit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from merge_gate.adapters.git.trees import edit_tree, list_files
from merge_gate.checks.registry import Validator
from merge_gate.conflicts.hunks import has_lines, has_two_files
from merge_gate.conflicts.judge import run_trial
from merge_gate.conflicts.trial import Trial
from merge_gate.directives.agent_task import DROPPED_FILE
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.errors import did_you_mean, invalid_input
from merge_gate.model.facts import Entry, Stages
from merge_gate.model.inputs import WritingInput
from merge_gate.model.record import with_record
from merge_gate.model.validation import Finding
from merge_gate.repository.patches import from_the_root
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace
from merge_gate.resolving.accept.accepting import Checked, accept
from merge_gate.resolving.accept.edits import AgentAnswer, finding_in
from merge_gate.resolving.answer_files import read_own_file, read_reasons
from merge_gate.resolving.draft import Draft, merged_mode
from merge_gate.resolving.merge import Merge, Options


def rebaseline(
    workspace: Workspace, target: Target, named: Sequence[str], *, allow_undone: bool
) -> tuple[list[str], Checked]:
    """The named paths, from the repository's root, and the result of taking them."""
    scratch = workspace.scratch
    merge = _start(workspace, target, allow_undone=allow_undone)
    trial, conflicts = merge.trial, merge.conflicts
    known = {*trial.branch.touched, *trial.base.touched, *(conflict.path for conflict in conflicts)}
    paths = [_known_name(workspace, path, known) for path in named]
    rewritten = dict(_rewritten_files(merge, paths))
    if findings := list(_find_unresolved(merge, paths)):
        return paths, Checked(trial.merge.tree, findings)
    edits: dict[str, Entry | None] = dict.fromkeys(trial.merge.unmerged)
    edits |= {
        each.path: each.stages.branch or each.stages.remote for each in conflicts if each.kind == "directory-rename"
    }
    edits |= {path: _branchs_version(versions) for path, versions in rewritten.items()}
    # The reasons are no part of the work.
    tree = edit_tree(scratch, trial.merge.tree, edits | {DROPPED_FILE: None})
    # The agent began from the base's version of each named file, so those are the draft.
    draft = Draft(edit_tree(scratch, tree, {path: versions.remote for path, versions in rewritten.items()}))
    # To name a conflict that has no lines to merge is to choose the branch's side of it.
    without_lines = [each for each in conflicts if each.kind != "rename/rename" and not has_lines(each)]
    chosen = {path: "branch" for each in without_lines for path in each.all_paths}
    reasons = read_reasons(_file_of_reasons(workspace, target), {path: path for path in (*paths, *known)})
    checked = accept(merge, draft, AgentAnswer(tree, reasons, chosen, is_a_rewrite=True))
    findings = list(checked.findings)
    for check in checked.validation.checks if checked.validation else ():
        findings += [_as_of_a_rewrite(each, check.name) for each in check.findings]
    return paths, replace(checked, findings=findings)


def _start(workspace: Workspace, target: Target, *, allow_undone: bool) -> Merge:
    checks = WritingInput(checks=["markers", "undone"], allow_undone=allow_undone)
    # To name a path is to choose the branch's version of it, so what that undoes is only warned of.
    validator = Validator(workspace, checks.model_copy(update={"allow_undone": True}), target.base)
    validator.fetch_history()
    trial, conflicts = run_trial(workspace, target.work, target.base)
    config = workspace.config(target.base)
    return Merge(workspace, target, Options(checks), validator, config, trial, conflicts, trial, conflicts, None)


def _file_of_reasons(workspace: Workspace, target: Target) -> bytes:
    """In the work itself, as a patch has it, or else in the checkout."""
    name = f"{target.work.commit}:{DROPPED_FILE}"
    root = workspace.checkout.root if workspace.checkout else None
    return workspace.scratch.read_optional([name]).get(name) or (read_own_file(root, DROPPED_FILE) if root else b"")


def _as_of_a_rewrite(finding: Finding, check: str) -> Finding:
    """No test runs here that could excuse a use of a removed name, so that is only warned of."""
    is_a_removed_name = check == "merge" and finding.line and not finding.clash
    return finding.model_copy(update={"level": "warning"}) if is_a_removed_name else finding


def _known_name(workspace: Workspace, path: str, known: set[str]) -> str:
    """Reports name paths from the root, but a shell completes them from where it stands."""
    if path in known:
        return path
    typed = from_the_root(workspace, path)
    return typed if typed in known else path


def _find_unresolved(merge: Merge, named: Sequence[str]) -> Iterator[Finding]:
    for conflict in merge.conflicts:
        if set(conflict.all_paths).isdisjoint(named):
            yield finding_in(conflict.path, f"This path conflicts ({conflict.kind}), and is not named in --resolved.")
        elif conflict.kind == "file/directory" and conflict.stages.branch:
            message = f"This file would replace a directory of {merge.target.base.name}. Give it another name."
            yield finding_in(conflict.path, message)


def _rewritten_files(merge: Merge, named: Sequence[str]) -> Iterator[tuple[str, Stages]]:
    """Each file whose version on the branch is its resolution, by its path in the merge."""
    trial = merge.trial
    branch, base = trial.branch, trial.base
    for conflict in merge.conflicts:
        if conflict.kind == "rename/rename":
            if conflict.path == conflict.branch_path and conflict.base_path:
                yield conflict.path, trial.versions_of(conflict)
        elif conflict.kind != "directory-rename":
            yield conflict.path, conflict.stages
    conflicted = {path for conflict in merge.conflicts for path in conflict.all_paths}
    for path in named:
        if path in conflicted:
            continue
        if path in branch.touched or path in base.touched:
            yield _versions_of_unconflicted(trial, path)
        elif path not in (known := list_files(merge.workspace.scratch, branch.commit)):
            raise invalid_input(f"--resolved names {path}, which neither side has.{did_you_mean(path, known)}")


def _versions_of_unconflicted(trial: Trial, path: str) -> tuple[str, Stages]:
    branch, base = trial.branch, trial.base
    old = trial.path_in_ancestor(path)
    change = branch.touched.get(old) or base.touched[old]
    on_branch = branch.entry(branch.renamed_to.get(old, old), base)
    on_base = base.entry(base.renamed_to.get(old, old), branch)
    merged_path = branch.renamed_to.get(old) or base.renamed_to.get(old) or path
    return merged_path, Stages(change.old, on_branch, on_base)


def _branchs_version(versions: Stages) -> Entry | None:
    """A rewrite is about text, so a mode that only the base changed is still the base's work."""
    if versions.branch and has_two_files(versions):
        return versions.branch._replace(mode=merged_mode(versions))
    return versions.branch


def commit_resolution(workspace: Workspace, target: Target, tree: str, files: Sequence[ResolvedFile]) -> str:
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
    return workspace.committer.commit(tree, parents, with_record(message, files))
