import os
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.output import OBJECT_ID
from merge_gate.commands.hook.spec import HookInput, HookReport
from merge_gate.core.context import Context
from merge_gate.core.errors import Code, GateError, invalid_input
from merge_gate.core.policy import is_long_lived
from merge_gate.core.reports import TaskReport
from merge_gate.merging.bases import resolve_base
from merge_gate.merging.judge import judge
from merge_gate.merging.work import revision_work, work_at
from merge_gate.merging.workspace import Workspace, open_workspace


def handle(inputs: HookInput, context: Context) -> HookReport:
    pushed = _pushed_branches(context)
    reports: list[TaskReport] = []
    if pushed:
        with open_workspace(_with_remote(inputs), context) as workspace:
            reports = _judge_all(workspace, pushed)
    if any(report.affected_files for report in reports):
        return HookReport(status="conflict", branches=reports)
    return HookReport(status="clean" if reports else "skipped", branches=reports)


def _pushed_branches(context: Context) -> dict[str, str]:
    """Revisions by the name that each gets on the remote. Deletions and tags have nothing to merge."""
    if os.environ.get("PRE_COMMIT"):  # that tool has read stdin itself
        ref = os.environ.get("PRE_COMMIT_REMOTE_BRANCH", "refs/heads/")
        updates = [(ref, os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD")]
    else:
        rows = [line.rsplit(" ", 3) for line in os.fsdecode(context.read_stdin()).splitlines() if line.strip()]
        if not all(len(row) == 4 and OBJECT_ID.fullmatch(row[1]) for row in rows):
            raise invalid_input(
                "stdin does not hold the lines that git gives a pre-push hook.", "By hand, use pre-push."
            )
        updates = [(row[2], row[1]) for row in rows]
    return {
        ref.removeprefix("refs/heads/"): sha for ref, sha in updates if ref.startswith("refs/heads/") and sha.strip("0")
    }


def _with_remote(inputs: HookInput) -> HookInput:
    checkout = Checkout.find(Path(inputs.directory))
    remotes = checkout.remote_names() if checkout else []
    pushed_to = inputs.pushed_to or os.environ.get("PRE_COMMIT_REMOTE_NAME")
    return (
        inputs.model_copy(update={"remote": pushed_to})
        if inputs.remote not in remotes and pushed_to in remotes
        else inputs
    )


def _judge_all(workspace: Workspace, pushed: dict[str, str]) -> list[TaskReport]:
    if workspace.remote and not workspace.remote.branches():
        workspace.context.warn("The remote has no branch yet, so there is nothing to conflict with.")
        return []
    base, reports = resolve_base(workspace, workspace.inputs.base), []
    for name, revision in pushed.items():
        if name != base.name and is_long_lived(name, workspace.config(base)):  # it is not meant to merge into the base
            continue
        sha = revision_work(workspace, revision).commit
        try:
            reports.append(
                judge(workspace, work_at(workspace, sha, f"refs/heads/{name}" if name else None), base).as_task()
            )
        except GateError as error:
            if error.code is not Code.UNRELATED_HISTORIES:
                raise
            workspace.context.warn(f"{name} shares no history with {base.name}, so it was not judged.")
    return reports
