from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from merge_gate.commands.land.report import report_of_all, report_of_one
from merge_gate.commands.land.spec import LandInput, LandReport
from merge_gate.landing.pipeline import land
from merge_gate.landing.run import Request, Run
from merge_gate.model.context import Context
from merge_gate.model.errors import Code, GateError
from merge_gate.repository.workspace import open_workspace

if TYPE_CHECKING:
    from merge_gate.notify.fixing import Fixing


def handle(inputs: LandInput, context: Context) -> LandReport:
    request = Request(
        pr=inputs.pr,
        head=inputs.head,
        refs=inputs.refs,
        worktrees=inputs.worktrees,
        only_label=inputs.only_label,
        agent=inputs.agent,
        most=inputs.max,
        in_batches=inputs.batch_pr,
    )
    supervises = inputs.all and request.takes_pulls
    if not supervises and (inputs.mention or inputs.dispatch_event or inputs.escalate or inputs.commit_status):
        context.warn("Only a run that lands all pull requests wakes an agent or sets a status.")
    with open_workspace(inputs, context, for_pulls=request.takes_pulls) as workspace:
        if supervises and inputs.comment and not inputs.no_cache:
            from merge_gate.notify.landings import agent_failure_in_comment, agent_has_tried

            request = replace(request, read_agent_failure=partial(agent_failure_in_comment, workspace, inputs.label))
            request = replace(request, agent_has_tried=partial(agent_has_tried, workspace, inputs.label))
        if request.in_batches:
            from merge_gate.notify.landings import tell_of_landing

            request = replace(request, tell_of_landing=partial(tell_of_landing, workspace, inputs.label))
        run = land(workspace, inputs, request)
        if request.takes_pulls and inputs.comment and not inputs.dry_run:
            from merge_gate.notify.landings import tell_of_resolutions

            tell_of_resolutions(run, inputs)
        if not inputs.all:
            if run.agent_error:
                raise run.agent_error
            return report_of_one(run)
        return report_of_all(run, _supervise(run, inputs) if supervises else {})


def _supervise(run: Run, inputs: LandInput) -> dict[int, "Fixing"]:
    """What has landed must be reported, whatever happens here."""
    from merge_gate.notify.after_landing import supervise_landing

    try:
        return supervise_landing(run, inputs)
    except GateError as error:
        if error.code is Code.INTERRUPTED:
            raise
        run.workspace.context.warn(f"The pull requests that are left were not all told. {error.message}")
        return {}
