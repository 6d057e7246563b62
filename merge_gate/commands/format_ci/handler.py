from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from merge_gate.commands.format_ci.spec import FormatCiInput
from merge_gate.conflicts.judge import Judgement, judge
from merge_gate.model.context import Context
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Stages
from merge_gate.model.reports import TaskReport
from merge_gate.repository.bases import resolve_base
from merge_gate.repository.target import failing_target, find_pull
from merge_gate.repository.workspace import Workspace, open_workspace

if TYPE_CHECKING:
    from merge_gate.model.github import Pull


def handle(inputs: FormatCiInput, context: Context) -> TaskReport:
    with open_workspace(inputs, context, for_pulls=bool(inputs.pr)) as workspace:
        unmerged = workspace.checkout.unmerged() if workspace.checkout else {}
        pull = find_pull(workspace, inputs.pr, is_needed=not (unmerged or inputs.base))
        if pull and not pull.is_open:
            context.warn(f"PR #{pull.number} is {'merged' if pull.merged_sha else 'closed'}, so it is told nothing.")
        judgement = _judge(workspace, inputs, pull, unmerged)
        report = judgement.as_task()
        if inputs.delivers:
            from merge_gate.notify.notification import deliver_one
            from merge_gate.notify.verdict import conflict_verdict

            deliver_one(workspace, inputs, conflict_verdict(judgement, report), pull)
        if inputs.exchange:
            from merge_gate.task_queue.observing import conflict_problem, observe

            observe(workspace, inputs, [conflict_problem(judgement)])
        return report


def _judge(workspace: Workspace, inputs: FormatCiInput, pull: Pull | None, unmerged: Mapping[str, Stages]) -> Judgement:
    base_name = inputs.base
    if pull and not base_name:
        base_name = pull.base
    if unmerged:
        from merge_gate.conflicts.stopped import judge_stopped

        return judge_stopped(workspace, unmerged, base_name, inputs.pr, pull, inputs.sha)
    if not base_name:
        raise GateError(
            Code.NO_UNMERGED_FILES,
            "The checkout has no unmerged paths, and no base is named to merge with.",
            "Run this after a failed merge, give --base, or give --pr with GITHUB_TOKEN set.",
        )
    target = failing_target(workspace, inputs.pr, pull, inputs.sha, resolve_base(workspace, base_name))
    return judge(workspace, target.work, target.base)
