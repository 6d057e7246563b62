from pathlib import Path

from merge_gate.adapters.files import write_atomically
from merge_gate.adapters.git.trees import patch_between
from merge_gate.commands.rebaseline.spec import RebaselineInput, RebaselineReport
from merge_gate.model.context import Context
from merge_gate.model.errors import invalid_input
from merge_gate.model.text import count
from merge_gate.repository.target import Target, target_of_source
from merge_gate.repository.workspace import Workspace, open_workspace
from merge_gate.resolving.accept.accepting import Checked
from merge_gate.resolving.rebaselining import commit_resolution, rebaseline
from merge_gate.resolving.writing import NewBranch, require_new_branch


def handle(inputs: RebaselineInput, context: Context) -> RebaselineReport:
    with open_workspace(inputs, context) as workspace:
        if inputs.branch:
            require_new_branch(workspace, inputs.branch)
        if inputs.output_patch:
            _require_patch_or_new(Path(inputs.directory, inputs.output_patch))
        target = target_of_source(workspace, inputs)
        paths, result = rebaseline(workspace, target, inputs.resolved, allow_undone=inputs.allow_undone)
        report = RebaselineReport(
            status="blocked",
            message=f"Nothing was written: {count(len(result.errors), 'finding')} to fix.",
            base_sha=target.base.sha,
            resolved_files=paths,
            findings=result.findings,
        )
        if result.errors:
            return report
        message, commit = _write(workspace, inputs, target, result)
        return report.model_copy(
            update={"status": "rebaselined", "message": message, "commit_sha": commit, "tree_sha": result.tree}
        )


def _write(workspace: Workspace, inputs: RebaselineInput, target: Target, result: Checked) -> tuple[str, str | None]:
    """What was done, and the new branch's commit if there is one."""
    scratch, base, tree = workspace.scratch, target.base, result.tree
    if inputs.branch and not inputs.dry_run:
        commit = commit_resolution(workspace, target, tree, result.edited)
        NewBranch(inputs.branch, "merge-gate rebaseline").write(workspace, commit)
        return f"The new branch {inputs.branch} holds the work and merges into {base.name}.", commit
    if inputs.output_patch and not inputs.dry_run:
        write_atomically(Path(inputs.directory, inputs.output_patch), patch_between(scratch, base.sha, tree))
        message = f"{inputs.output_patch} holds the work as a patch against {base.name}; use --patch-base {base.sha}."
        return message, None
    return f"The result would merge into {base.name}. Nothing was written.", None


def _require_patch_or_new(path: Path) -> None:
    if path.name == "-":
        raise invalid_input("--output-patch needs a file, since stdout holds the report.")
    if path.exists() and not (path.is_file() and path.read_bytes()[:11] in (b"", b"diff --git ")):
        raise invalid_input(f"{path} exists and is not a patch, so it is not overwritten.", "Choose another name.")
