from merge_gate.commands.land.spec import LandInput, LandReport
from merge_gate.directives.repair import repair_directive
from merge_gate.landing.one_change import Outcome, land_change
from merge_gate.landing.stacks import pull_to_land
from merge_gate.model.context import Context
from merge_gate.repository.target import Target, head_to_publish
from merge_gate.repository.workspace import Workspace, open_workspace


def handle(inputs: LandInput, context: Context) -> LandReport:
    lands_all_pulls = inputs.all and not (inputs.refs or inputs.worktrees)
    if not lands_all_pulls and (inputs.mention or inputs.dispatch_event or inputs.escalate or inputs.commit_status):
        context.warn("Only a run that lands all pull requests wakes an agent or sets a status.")
    if inputs.all:
        from merge_gate.commands.land.all_changes import handle_all

        return handle_all(inputs, context)
    with open_workspace(inputs, context, for_pulls=bool(inputs.pr)) as workspace:
        outcome = land_change(workspace, inputs, lambda: _find_target(workspace, inputs))
    return LandReport(
        status=outcome.status,
        message=context.redact(_message(outcome)),
        reasons=[context.redact(reason) for reason in outcome.reasons],
        merged_sha=outcome.merged_sha,
        landing_id=outcome.landing_id,
        base_sha=outcome.target.base.sha,
        head_sha=outcome.target.work.head_sha,
        validation=outcome.validated.validation if outcome.validated else None,
        actions=outcome.actions,
        task_directive=_directive(outcome, inputs, context),
    )


def _find_target(workspace: Workspace, inputs: LandInput) -> Target:
    if inputs.pr:
        return pull_to_land(workspace, inputs.pr, is_dry_run=inputs.dry_run)
    assert inputs.head
    return head_to_publish(workspace, inputs.head)


def _message(outcome: Outcome) -> str:
    subject, base = outcome.target.work.capital_title, outcome.target.base.name
    if outcome.status == "blocked":
        return f"{subject} was not landed on {base}."
    untested = " No test ran." if outcome.validated and not outcome.validated.validation.tested else ""
    if not outcome.merged_sha:
        return f"{subject} is ready to land on {base}.{untested}"
    verb = "was already on" if outcome.had_landed_before else "landed on"
    return f"{subject} {verb} {base} as {outcome.merged_sha[:7]}.{untested}"


def _directive(outcome: Outcome, inputs: LandInput, context: Context) -> str | None:
    validated, target = outcome.validated, outcome.target
    if outcome.status != "blocked" or not validated:
        return None
    if validated.conflict:
        return validated.conflict.directive
    if not validated.validation.failures:
        return None
    return context.redact(repair_directive(validated.validation, target.work, target.base, inputs.as_flags()))
