from dataclasses import replace

from merge_gate.commands.format_ci.spec import FormatCiInput
from merge_gate.core.context import Context
from merge_gate.core.errors import Code, GateError
from merge_gate.core.facts import Base, Pull, Work, pull_ref
from merge_gate.core.reports import TaskReport
from merge_gate.merging.bases import resolve_base
from merge_gate.merging.judge import judge
from merge_gate.merging.pulls import find_pull
from merge_gate.merging.stopped import judge_stopped
from merge_gate.merging.work import as_pull, missing_pull, pull_head, revision_work
from merge_gate.merging.workspace import Workspace, open_workspace


def handle(inputs: FormatCiInput, context: Context) -> TaskReport:
    with open_workspace(inputs, context, for_pulls=bool(inputs.pr)) as workspace:
        unmerged = workspace.checkout.unmerged() if workspace.checkout else {}
        pull = find_pull(workspace, inputs.pr, is_needed=not (unmerged or inputs.base))
        if pull and not pull.is_open:
            context.warn(f"PR #{pull.number} is {'merged' if pull.merged_sha else 'closed'}, so it is told nothing.")
        base_name = inputs.base or (pull.base if pull else None)
        if unmerged:
            judgement = judge_stopped(workspace, unmerged, base_name, inputs.pr, pull, inputs.sha)
        elif base_name:
            base = resolve_base(workspace, base_name)
            work = replace(_failing_work(workspace, inputs, pull, base), pull_number=inputs.pr)
            judgement = judge(workspace, as_pull(work, pull, workspace) if pull else work, base)
        else:
            raise GateError(
                Code.NO_UNMERGED_FILES,
                "The checkout has no unmerged paths, and no base is named to merge with.",
                "Run this after a failed merge, give --base, or give --pr with GITHUB_TOKEN set.",
            )
        report = judgement.as_task()
        if inputs.delivers:
            from merge_gate.delivery.courier import deliver_one
            from merge_gate.delivery.verdicts import conflict_verdict

            deliver_one(workspace, inputs, conflict_verdict(judgement, report), pull)
        if inputs.exchange:
            from merge_gate.exchange.observing import conflict_problem, observe

            observe(workspace, inputs, [conflict_problem(judgement)])
        return report


def _failing_work(workspace: Workspace, inputs: FormatCiInput, pull: Pull | None, base: Base) -> Work:
    if inputs.sha or not inputs.pr:
        return revision_work(workspace, inputs.sha or "HEAD")
    if work := pull_head(workspace, inputs.pr, pull):
        return work
    head = revision_work(workspace, "HEAD")
    # A checkout of the base merges cleanly whatever the pull request holds.
    if pull or workspace.scratch.is_ancestor(head.commit, base.sha):
        raise missing_pull(inputs.pr)
    workspace.context.warn(f"{pull_ref(inputs.pr)} could not be fetched, so HEAD was judged in its place.")
    return head
