"""Gives each change that was left its judgement and, if someone must act, a directive."""

from dataclasses import replace

from merge_gate.conflicts.judge import Judgement, judge
from merge_gate.directives.faults import Faults
from merge_gate.directives.obstacles import obstacle_directive
from merge_gate.directives.repair import repair_directive
from merge_gate.landing.batch.outcomes import Outcome
from merge_gate.landing.batch.state import Run
from merge_gate.model.errors import GateError


def explained(run: Run, outcome: Outcome) -> Outcome:
    outcome = replace(outcome, judgement=_judgement(run, outcome))
    if outcome.status != "blocked" or outcome.directive:
        return outcome
    return replace(outcome, directive=_directive(run, outcome))


def _judgement(run: Run, outcome: Outcome) -> Judgement | None:
    target = outcome.target
    if not target or outcome.conflicts is None:
        return None
    if not outcome.conflicts:
        return Judgement(target.work, target.base)
    try:
        return judge(run.workspace, target.work, target.base, refusal=Faults((), outcome.validation) or None)
    except GateError as error:
        run.workspace.context.warn(f"The conflict of {outcome.id} could not be explained. {error.message}")
        return None


def _directive(run: Run, outcome: Outcome) -> str:
    if outcome.judgement and outcome.judgement.directive:
        return outcome.judgement.directive
    target = outcome.target
    if target and outcome.validation and outcome.validation.failures:
        return repair_directive(outcome.validation, target.work, target.base, run.options.as_flags())
    return obstacle_directive(outcome.id, outcome.base_name, outcome.reasons)
