"""Gives what a scan has found its public form."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from merge_gate.commands.scan.spec import Collision, LandingPlan, ScannedChange, ScanReport, Waiting
from merge_gate.directives.clashes import report_clash
from merge_gate.directives.repair import repair_directive, repair_id
from merge_gate.landing.assess.assessing import keeping_it_out
from merge_gate.landing.change import Change
from merge_gate.landing.reasons import (
    Cause,
    NextStep,
    after_parents,
    clashes_with,
    conflicts_with,
    has_cause,
    next_step,
)
from merge_gate.landing.scan import BaseScan
from merge_gate.model.context import Context
from merge_gate.model.reports import short_name
from merge_gate.model.result import describe_error
from merge_gate.model.text import count, some_of
from merge_gate.model.validation import why_untested
from merge_gate.notify.fixing import Fixing


def scan_report(
    changes: Sequence[Change], scans: Sequence[BaseScan], fixing: Mapping[int, Fixing], context: Context
) -> ScanReport:
    plans = [_landing_plan(scan) for scan in scans]
    waiting = {each.id: each for plan in plans for each in plan.wait}
    scan_of = {change: scan for scan in scans for change in scan.changes}
    scanned = [_change(change, scan_of.get(change), waiting.get(change.id), fixing, context) for change in changes]
    statuses = {change.status for change in scanned}
    tests_missing = any(scan.lacks_tests for scan in scans)
    if tests_missing:
        statuses.add("unknown")
    return ScanReport(
        status=next((status for status in ("conflict", "unknown") if status in statuses), "clean"),
        message=_message(scanned, plans),
        changes=scanned,
        collisions=[collision for scan in scans for collision in _collisions(scan)],
        plans=plans,
        tests_missing=tests_missing,
    )


def _change(
    change: Change, scan: BaseScan | None, waiting: Waiting | None, fixing: Mapping[int, Fixing], context: Context
) -> ScannedChange:
    pull, judgement = change.pull, change.judgement
    fields: dict[str, Any] = _next_step(change, waiting)._asdict()
    if change.error:
        context.warn(f"Could not judge {change.id}. {change.error.message}")
        fields["error"] = describe_error(change.error, context)
    if scan and judgement:
        fields |= {"conflicts": list(judgement.conflicts), "by_rule": change.id in scan.by_rule}
        fields |= {"task_directive": judgement.directive, "directive_id": judgement.directive_id}
        fields |= _clash_fields(change)
    if pull and pull.number in fixing:
        fields |= fixing[pull.number].fields()
    if scan and scan.needs_nobody(change) and fields["must_act"] != "maintainer":
        fields |= NextStep("nobody", "a landing, where the rules settle its conflict")._asdict()
    return ScannedChange(
        id=change.id,
        pull_request_number=pull.number if pull else None,
        title=pull.title if pull else None,
        author=change.author,
        branch=change.work.local_branch,
        base=change.target.base.name,
        head_sha=change.work.head_sha or None,
        status=_status(change),
        **fields,
    )


def _clash_fields(change: Change) -> dict[str, Any]:
    base, failed = change.target.base, change.state.validation
    fields: dict[str, Any] = {"clashes": [report_clash(clash, base.name) for clash in change.clashes]}
    if change.clashes and failed and not change.conflicts:
        fields |= {"task_directive": repair_directive(failed, change.work, base, ""), "directive_id": repair_id(failed)}
    return fields


def _status(change: Change) -> Literal["clean", "conflict", "landed", "unknown"]:
    if change.error:
        return "unknown"
    if change.has_nothing_to_land:
        return "landed"
    return "conflict" if change.conflicts else "clean"


def _next_step(change: Change, waiting: Waiting | None) -> NextStep:
    status = _status(change)
    if status == "landed":
        return NextStep()
    if change.needs_resolving and not has_cause(change.state.reasons, Cause.REVERTED):
        return next_step([conflicts_with(change.target.base)])
    if waiting and waiting.blocked_by and not waiting.reasons:
        return next_step([after_parents(waiting.blocked_by)])
    return next_step(() if change.is_queued else change.state.reasons)


def _landing_plan(scan: BaseScan) -> LandingPlan:
    changes = scan.clean.changes
    waiting = [
        Waiting(
            id=changes[position].id,
            blocked_by=[changes[other].id for other in others] or _parents_waited_for(changes[position]),
            validation=changes[position].state.validation,
            reasons=_why_it_waits(changes[position]),
        )
        for position, others in scan.plan.wait.items()
    ]
    return LandingPlan(
        base=scan.base.name,
        base_sha=scan.base.sha,
        land=[changes[position].id for position in scan.plan.land],
        wait=waiting,
        validation=scan.validation,
    )


def _why_it_waits(change: Change) -> list[str]:
    reasons = [reason.text for reason in keeping_it_out(change)]
    if change.clashes:
        reasons.append(clashes_with(change.target.base).text)
    return reasons


def _parents_waited_for(change: Change) -> list[str]:
    return [name for reason in change.state.reasons if reason.cause is Cause.PARENT for name in reason.names]


def _collisions(scan: BaseScan) -> list[Collision]:
    changes = scan.clean.changes
    clashing = scan.pairs.clashing()
    collisions = []
    for pair, paths in scan.pairs.collisions().items():
        branch, clashes = clashing.get(pair, (pair[1], []))
        base = pair[0] if branch == pair[1] else pair[1]
        names = short_name(changes[base].id), short_name(changes[branch].id)
        collision = Collision(
            a=changes[pair[0]].id,
            b=changes[pair[1]].id,
            files=sorted(paths),
            by_rule=pair in scan.by_rule,
            clashes=[report_clash(clash, *names) for clash in clashes],
        )
        collisions.append(collision)
    return collisions


def _message(changes: Sequence[ScannedChange], plans: Sequence[LandingPlan]) -> str:
    totals = Counter(change.status for change in changes)
    lands = sum(len(plan.land) for plan in plans)
    waits = sum(len(plan.wait) for plan in plans)
    message = f"{count(len(changes), 'change')}: {lands} can land, {waits} must wait, {totals['conflict']} in conflict"
    if by_rule := sum(change.by_rule for change in changes if change.status == "conflict"):
        message += f" ({by_rule} that the rules would settle)"
    if clashing := sum(bool(change.clashes) for change in changes):
        message += f", {clashing} with a clash that git does not see"
    message += f", {totals['landed']} landed already." if totals["landed"] else "."
    validations = [plan.validation for plan in plans if plan.validation]
    if any(validation.failures for validation in validations):
        message += " The base was already failing, so the plan is not verified."
    elif untested := [validation for validation in validations if not validation.tested]:
        message += f" No test ran, so the plan is not verified. {why_untested(untested[0])}"
    if unknown := [change.id for change in changes if change.status == "unknown"]:
        message += f" Could not judge {some_of(unknown, 50)}."
    return message
