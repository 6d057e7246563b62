"""What a run of `land --all` has to tell each pull request, and whose agent it may wake."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from merge_gate.conflicts.judge import Judgement
from merge_gate.landing.batch.outcomes import Outcome, Result
from merge_gate.landing.open_pulls import Obstacles
from merge_gate.model.inputs import DeliveryInput
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.scanned_pulls import read_obstacles
from merge_gate.notify.supervision import Fixing, supervise
from merge_gate.notify.turns import JudgedPull
from merge_gate.notify.verdict import Verdict
from merge_gate.notify.verdicts import conflict_verdict, failed_ci_verdict, fleet_validation_verdict
from merge_gate.repository.open_changes import OpenChange
from merge_gate.repository.workspace import Workspace


def supervise_landing(workspace: Workspace, options: DeliveryInput, result: Result, flags: str) -> dict[int, Fixing]:
    """Returns the broken pull requests, by number. `flags` are those that `validate` needs to repeat the checks."""
    notifier = Notifier(workspace, options)
    left = [outcome for outcome in result.outcomes if outcome.judgement and not outcome.is_done]
    obstacles = read_obstacles(notifier, _as_changes(left), validates=True)
    judged = [_landed(outcome) for outcome in result.landed_pulls]
    for outcome in left:
        if not outcome.pull:
            continue
        verdict = _verdict(workspace, outcome, obstacles, flags)
        # Rules settle a waiting one's conflict at its turn, and a base that fails is no fault of a pull request.
        needs_a_fix = outcome.status == "blocked" and not result.reasons
        is_ahead = outcome.status == "waiting" and not verdict.directive
        judged.append(JudgedPull(outcome.pull, verdict, is_ahead, needs_a_fix))
    files = (file for outcome in result.outcomes for file in outcome.files)
    return supervise(notifier, judged, {file.file_path for file in files if file.resolved_by in ("rule", "regenerate")})


def _as_changes(outcomes: Sequence[Outcome]) -> list[OpenChange]:
    return [OpenChange(outcome.id, outcome.target) for outcome in outcomes if outcome.target]


def _landed(outcome: Outcome) -> JudgedPull:
    assert outcome.target
    assert outcome.pull
    judgement = Judgement(outcome.target.work, outcome.target.base)
    verdict = replace(conflict_verdict(judgement, judgement.as_task()), has_landed=True, is_ci_green=True)
    return JudgedPull(outcome.pull, verdict)


def _verdict(workspace: Workspace, outcome: Outcome, obstacles: Mapping[str, Obstacles], flags: str) -> Verdict:
    judgement = outcome.judgement
    assert judgement
    found = obstacles[outcome.id]
    if judgement.conflicts:
        verdict = conflict_verdict(judgement, judgement.as_task())
    elif outcome.validation and outcome.validation.failures:
        verdict = fleet_validation_verdict(outcome.validation, judgement.work, judgement.base, flags, workspace.context)
    elif found.failed_checks and outcome.status == "blocked":
        verdict = failed_ci_verdict(found.failed_checks, judgement.work, judgement.base)
    else:
        verdict = conflict_verdict(judgement, judgement.as_task())
    return replace(verdict, is_ci_green=found.is_green)
