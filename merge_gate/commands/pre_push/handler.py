from merge_gate.commands.pre_push.spec import PrePushInput, PrePushReport, Sibling
from merge_gate.conflicts.judge import judge
from merge_gate.model.context import Context
from merge_gate.repository.target import Target, target_of_source
from merge_gate.repository.workspace import Workspace, open_workspace

_NO_WORK = "Only the base itself was judged. If the work is elsewhere, name its worktree as the directory, or its head."


def handle(inputs: PrePushInput, context: Context) -> PrePushReport:
    with open_workspace(inputs, context, for_pulls=bool(inputs.pr)) as workspace:
        target = target_of_source(workspace, inputs, inputs.pr)
        judgement = judge(workspace, target.work, target.base, strict=inputs.strict)
        report = PrePushReport(
            **judgement.report_fields(), conflicts=list(judgement.conflicts), overlaps=list(judgement.overlaps)
        )
        if judgement.is_only_the_base:
            context.warn(_NO_WORK)
        if inputs.siblings:
            report = report.model_copy(update={"collisions": _collisions(workspace, inputs, target)})
        # GitHub has not seen uncommitted work, so there is nothing to say about it there.
        if inputs.delivers and target.work.source == "commit":
            from merge_gate.notify.notification import deliver_one
            from merge_gate.notify.verdict import conflict_verdict

            deliver_one(workspace, inputs, conflict_verdict(judgement, report), target.pull)
        return report


def _collisions(workspace: Workspace, inputs: PrePushInput, target: Target) -> list[Sibling]:
    from merge_gate.landing.planning.siblings import sibling_collisions

    is_checked_out = not (inputs.head or inputs.patch or inputs.session)
    found = sibling_collisions(workspace, target, is_checked_out=is_checked_out)
    return [
        Sibling(id=each.id, branch=each.branch, files=each.paths, by_rule=each.is_by_rule, clashes=each.clashes)
        for each in found
    ]
