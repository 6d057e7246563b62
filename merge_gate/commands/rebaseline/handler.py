import os
from pathlib import Path

from merge_gate.adapters.files import write_atomically
from merge_gate.adapters.git.authoring import author_commit, create_branch
from merge_gate.adapters.git.output import Change
from merge_gate.adapters.git.remote import is_ref_name
from merge_gate.adapters.git.trees import edit_tree, patch_between
from merge_gate.checks.markers import marker_findings
from merge_gate.checks.resolutions import check_resolutions
from merge_gate.commands.rebaseline.resolving import resolve
from merge_gate.commands.rebaseline.spec import RebaselineInput, RebaselineReport
from merge_gate.core.context import Context
from merge_gate.core.errors import invalid_input
from merge_gate.core.facts import Base, Work
from merge_gate.core.text import count, valid_unicode
from merge_gate.merging.bases import resolve_base
from merge_gate.merging.judge import run_trial
from merge_gate.merging.sources import source_work
from merge_gate.merging.workspace import Workspace, open_workspace


def handle(inputs: RebaselineInput, context: Context) -> RebaselineReport:
    with open_workspace(inputs, context) as workspace:
        scratch = workspace.scratch
        if inputs.branch:
            _require_new_branch(workspace, inputs.branch)
        if inputs.output_patch:
            _require_patch_or_new(Path(inputs.directory, inputs.output_patch))
        base = resolve_base(workspace, inputs.base)
        work = source_work(workspace, inputs, base)
        trial, clashes = run_trial(workspace, work, base)
        known = {*trial.branch.touched, *trial.base.touched, *(clash.path for clash in clashes)}
        named = [_from_the_root(workspace, path, known) for path in inputs.resolved]
        resolving = resolve(scratch, trial, clashes, named, base.name)
        taken = [
            Change(path, path, each.remote or each.ancestor, each.branch) for path, each, _ in resolving.resolutions
        ]
        findings = [
            *resolving.findings,
            *marker_findings(scratch, taken, base.sha),
            *check_resolutions(scratch, resolving.resolutions, base.name),
        ]
        report = RebaselineReport(
            status="blocked",
            message=f"Nothing was written: {count(sum(each.level == 'error' for each in findings), 'finding')} to fix.",
            base_sha=base.sha,
            resolved_files=[valid_unicode(path) for path in named],
            findings=findings,
        )
        if any(finding.level == "error" for finding in findings):
            return report
        tree, commit = edit_tree(scratch, trial.merge.tree, resolving.edits), None
        if inputs.dry_run:
            message = f"The result would merge into {base.name}. Nothing was written."
        elif inputs.branch:
            commit = _commit(workspace, tree, work, base)
            create_branch(workspace.require_checkout(), scratch, inputs.branch, commit, (base.remote, base.sha))
            message = f"The new branch {inputs.branch} holds the work and merges into {base.name}."
        else:
            path = Path(inputs.directory) / Path(inputs.output_patch or "")
            write_atomically(path, patch_between(scratch, base.sha, tree))
            message = (
                f"{inputs.output_patch} holds the work as a patch against {base.name}; use --patch-base {base.sha}."
            )
        return report.model_copy(
            update={"status": "rebaselined", "message": message, "commit_sha": commit, "tree_sha": tree}
        )


def _from_the_root(workspace: Workspace, path: str, known: set[str]) -> str:
    """Reports name paths from the root, but a shell completes them from where it stands."""
    root = workspace.checkout.root if workspace.checkout else None
    typed = os.path.relpath(Path(workspace.inputs.directory).resolve() / path, root) if root else path
    return typed if path not in known and typed in known else path


def _require_patch_or_new(path: Path) -> None:
    if path.name == "-":
        raise invalid_input("--output-patch needs a file, since stdout holds the report.")
    if path.exists() and not (path.is_file() and path.read_bytes()[:11] in (b"", b"diff --git ")):
        raise invalid_input(f"{path} exists and is not a patch, so it is not overwritten.", "Choose another name.")


def _require_new_branch(workspace: Workspace, name: str) -> None:
    if not is_ref_name(name) or name == "HEAD" or name.startswith((f"{workspace.inputs.remote}/", "refs/")):
        raise invalid_input(f"'{name}' is not a valid name for a branch.")
    if workspace.require_checkout().commit_of(f"refs/heads/{name}"):
        raise invalid_input(f"The branch {name} exists already, and is never overwritten.", "Choose a new name.")


def _commit(workspace: Workspace, tree: str, work: Work, base: Base) -> str:
    scratch = workspace.scratch
    if scratch.is_ancestor(work.head_sha, base.sha):  # the work has no commits of its own
        parents, message = [base.sha], f"Apply {work.title} to {base.name}"
    elif scratch.is_ancestor(base.sha, work.head_sha):
        parents, message = [work.head_sha], f"Update {work.title}"
    else:
        parents, message = [work.head_sha, base.sha], f"Merge {base.name} into {work.title}"
    if parents == [work.head_sha] and tree == scratch.tree_of(work.head_sha):
        return work.head_sha
    return author_commit(scratch, workspace.user_config, tree, parents, message)
