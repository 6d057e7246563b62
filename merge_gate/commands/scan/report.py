"""Gives what a scan has found its public form."""

from collections import Counter
from collections.abc import Mapping, Sequence

from merge_gate.checks.registry import why_untested
from merge_gate.commands.scan.next_steps import next_step
from merge_gate.commands.scan.spec import Collision, LandingPlan, ScannedChange, ScanReport, Waiting
from merge_gate.landing.open_pulls import Obstacles
from merge_gate.landing.planning.scanning import BaseScan
from merge_gate.model.context import Context
from merge_gate.model.result import describe_error
from merge_gate.model.text import count, some_of, valid_unicode
from merge_gate.notify.supervision import Fixing
from merge_gate.repository.open_changes import OpenChange, UnknownChange


def scan_report(
    changes: Sequence[OpenChange | UnknownChange],
    scans: Sequence[BaseScan],
    obstacles: Mapping[str, Obstacles],
    fixing: Mapping[int, Fixing],
    context: Context,
) -> ScanReport:
    by_id: dict[str, ScannedChange] = {}
    for scan in scans:
        by_id |= _judged_changes(scan)
    errors = {change_id: error for scan in scans for change_id, error in scan.errors.items()}
    for change in changes:
        if isinstance(change, UnknownChange):
            by_id[change.id] = _unknown_change(change, None, context)
        elif change.id in errors:
            target = change.target
            unknown = UnknownChange(change.id, target.base.name, errors[change.id], target.pull)
            by_id[change.id] = _unknown_change(unknown, target.work.head_sha, context)
    plans = [_landing_plan(scan, obstacles) for scan in scans]
    scanned = _with_next_steps([by_id[change.id] for change in changes], plans, obstacles, fixing)
    statuses = {change.status for change in scanned}
    tests_missing = any(scan.lacks_tests for scan in scans)
    report = ScanReport(
        status="clean",
        message=_message(scanned, plans),
        changes=scanned,
        collisions=[collision for scan in scans for collision in _collisions(scan)],
        plans=plans,
        tests_missing=tests_missing,
    )
    if "conflict" in statuses:
        return report.model_copy(update={"status": "conflict"})
    if "unknown" in statuses or tests_missing:
        return report.model_copy(update={"status": "unknown"})
    return report


def _with_next_steps(
    changes: Sequence[ScannedChange],
    plans: Sequence[LandingPlan],
    obstacles: Mapping[str, Obstacles],
    fixing: Mapping[int, Fixing],
) -> list[ScannedChange]:
    waiting = {each.id: each for plan in plans for each in plan.wait}
    completed = []
    for change in changes:
        reasons = obstacles.get(change.id, Obstacles()).reasons
        fix = fixing.get(change.pull_request_number) if change.pull_request_number else None
        completed.append(change.model_copy(update=next_step(change, waiting.get(change.id), reasons, fix)))
    return completed


def _judged_changes(scan: BaseScan) -> dict[str, ScannedChange]:
    judged = {}
    for change in scan.clean.survey.changes:
        judgement = scan.judgements.get(change.id)
        if not judgement:
            continue
        pull = change.target.pull
        judged[change.id] = ScannedChange(
            id=valid_unicode(change.id),
            pull_request_number=pull.number if pull else None,
            title=pull.title if pull else None,
            base=scan.base.name,
            head_sha=change.work.head_sha,
            status=change.status,
            conflicts=list(judgement.conflicts),
            task_directive=judgement.directive,
            directive_id=judgement.directive_id,
            author=pull.author if pull else change.history.author,
        )
    return judged


def _unknown_change(change: UnknownChange, head_sha: str | None, context: Context) -> ScannedChange:
    context.warn(f"Could not judge {change.id}. {change.error.message}")
    pull = change.pull
    if pull and not head_sha:
        head_sha = pull.head_sha
    return ScannedChange(
        id=valid_unicode(change.id),
        pull_request_number=pull.number if pull else None,
        title=pull.title if pull else None,
        author=pull.author if pull else None,
        base=change.base_name,
        head_sha=head_sha,
        status="unknown",
        error=describe_error(change.error, context),
    )


def _ids(scan: BaseScan) -> list[str]:
    return [valid_unicode(change.id) for change in scan.clean.changes]


def _landing_plan(scan: BaseScan, obstacles: Mapping[str, Obstacles]) -> LandingPlan:
    ids = _ids(scan)
    rejected = scan.verified.rejected if scan.verified else {}
    waiting = [
        Waiting(
            id=ids[position],
            blocked_by=[ids[other] for other in others],
            validation=rejected.get(position),
            reasons=obstacles.get(ids[position], Obstacles()).against_landing,
        )
        for position, others in scan.plan.wait.items()
    ]
    return LandingPlan(
        base=scan.base.name,
        base_sha=scan.base.sha,
        land=[ids[position] for position in scan.plan.land],
        wait=waiting,
        validation=scan.verified.validation if scan.verified else None,
    )


def _collisions(scan: BaseScan) -> list[Collision]:
    ids = _ids(scan)
    return [
        Collision(a=ids[one], b=ids[other], files=sorted(set(map(valid_unicode, paths))))
        for (one, other), paths in scan.pairs.collisions().items()
    ]


def _message(changes: Sequence[ScannedChange], plans: Sequence[LandingPlan]) -> str:
    totals = Counter(change.status for change in changes)
    lands = sum(len(plan.land) for plan in plans)
    waits = sum(len(plan.wait) for plan in plans)
    message = f"{count(len(changes), 'change')}: {lands} can land, {waits} must wait, {totals['conflict']} in conflict"
    message += f", {totals['landed']} landed already." if totals["landed"] else "."
    validations = [plan.validation for plan in plans if plan.validation]
    if any(validation.failures for validation in validations):
        message += " The base was already failing, so the plan is not verified."
    elif untested := [validation for validation in validations if not validation.tested]:
        message += f" No test ran, so the plan is not verified. {why_untested(untested[0])}"
    if unknown := [change.id for change in changes if change.status == "unknown"]:
        message += f" Could not judge {some_of(unknown, 50)}."
    return message
