import os
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.output import OBJECT_ID
from merge_gate.checks.merging import validate_merge
from merge_gate.checks.registry import Validator
from merge_gate.commands.hook.spec import HookInput, HookReport
from merge_gate.conflicts.judge import Judgement
from merge_gate.model.config import is_long_lived
from merge_gate.model.context import Context
from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.inputs import ChecksInput
from merge_gate.model.reports import TaskReport
from merge_gate.model.validation import Finding
from merge_gate.repository.bases import resolve_base
from merge_gate.repository.revisions import find_revision
from merge_gate.repository.target import Target
from merge_gate.repository.work import work_at
from merge_gate.repository.workspace import Workspace, open_workspace


def handle(inputs: HookInput, context: Context) -> HookReport:
    pushed = _pushed_branches(context)
    if not pushed:
        return HookReport(status="skipped", branches=[])
    with open_workspace(_with_remote(inputs), context) as workspace:
        reports, markers = _judge_all(workspace, _targets(workspace, pushed))
    if any(report.affected_files for report in reports):
        return HookReport(status="conflict", branches=reports, findings=markers)
    if markers:
        return HookReport(status="markers", branches=reports, findings=markers)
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
    if inputs.remote not in remotes and pushed_to in remotes:
        return inputs.model_copy(update={"remote": pushed_to})
    return inputs


def _targets(workspace: Workspace, pushed: dict[str, str]) -> list[Target]:
    if workspace.remote and not workspace.remote.branches():
        workspace.context.warn("The remote has no branch yet, so there is nothing to conflict with.")
        return []
    base = resolve_base(workspace, workspace.inputs.base)
    targets = []
    for name, revision in pushed.items():
        if name != base.name and is_long_lived(name, workspace.config(base)):  # it is not meant to merge into the base
            continue
        sha = find_revision(workspace, revision).commit
        ref = f"refs/heads/{name}" if name else None
        targets.append(Target(work_at(workspace, sha, ref), base))
    return targets


def _judge_all(workspace: Workspace, targets: list[Target]) -> tuple[list[TaskReport], list[Finding]]:
    """A report for each branch, and the markers that any of them would bring in."""
    reports = []
    markers: list[Finding] = []
    for target in targets:
        work, base = target.work, target.base
        validator = Validator(workspace, ChecksInput(checks=["markers"]), base, compares_the_sides=False)
        try:
            validated = validate_merge(validator, target, shows_directive=workspace.context.gives_whole_report)
        except GateError as error:
            if error.code is not Code.UNRELATED_HISTORIES:
                raise
            workspace.context.warn(f"{work.branch} shares no history with {base.name}, so it was not judged.")
            continue
        reports.append((validated.conflict or Judgement(work, base)).as_task())
        if check := validated.validation.check("markers"):
            markers += [finding.model_copy(update={"commit_sha": work.head_sha}) for finding in check.findings]
    return reports, markers
