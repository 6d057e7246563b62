from dataclasses import replace

from merge_gate.commands.pre_push.spec import PrePushInput, PrePushReport
from merge_gate.core.context import Context
from merge_gate.core.facts import Base, Pull, Work
from merge_gate.merging.ancestry import find_ancestor
from merge_gate.merging.bases import resolve_base
from merge_gate.merging.judge import judge
from merge_gate.merging.pulls import find_pull
from merge_gate.merging.sources import source_work
from merge_gate.merging.work import as_pull, missing_pull, pull_head
from merge_gate.merging.workspace import Workspace, open_workspace


def handle(inputs: PrePushInput, context: Context) -> PrePushReport:
    with open_workspace(inputs, context, for_pulls=bool(inputs.pr)) as workspace:
        pull = find_pull(workspace, inputs.pr, is_needed=not inputs.base)
        base = resolve_base(workspace, inputs.base or (pull.base if pull else None))
        work = replace(_work(workspace, inputs, pull, base), pull_number=inputs.pr)
        judgement = judge(workspace, as_pull(work, pull, workspace) if pull else work, base, strict=inputs.strict)
        report = PrePushReport(
            **judgement.report_fields(), conflicts=list(judgement.conflicts), overlaps=list(judgement.overlaps)
        )
        # GitHub has not seen uncommitted work, so there is nothing to say about it there.
        if inputs.delivers and work.source == "commit":
            from merge_gate.delivery.courier import deliver_one
            from merge_gate.delivery.verdicts import conflict_verdict

            deliver_one(workspace, inputs, conflict_verdict(judgement, report), pull)
        return report


def _work(workspace: Workspace, inputs: PrePushInput, pull: Pull | None, base: Base) -> Work:
    if not inputs.pr or inputs.head or inputs.patch or inputs.session:
        return source_work(workspace, inputs, base)
    # A checkout of the base merges cleanly whatever the pull request holds.
    local = source_work(workspace, inputs, base) if workspace.checkout else None
    if local and find_ancestor(workspace, local.commit, base.sha) != local.commit:
        return local
    if work := pull_head(workspace, inputs.pr, pull):
        return work
    raise missing_pull(inputs.pr)
