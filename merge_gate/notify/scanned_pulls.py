"""What a scan has to tell each pull request."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from merge_gate.landing.open_pulls import Obstacles, find_obstacles
from merge_gate.landing.planning.scanning import BaseScan
from merge_gate.model.validation import Validation
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.supervision import read_ci, with_our_failures
from merge_gate.notify.turns import JudgedPull
from merge_gate.notify.verdicts import conflict_verdict, failed_ci_verdict, fleet_validation_verdict
from merge_gate.repository.open_changes import OpenChange, UnknownChange


def read_obstacles(
    notifier: Notifier, changes: Sequence[OpenChange | UnknownChange], *, validates: bool
) -> dict[str, Obstacles]:
    """By id, for each pull request. A run that `validates` does not go by what an earlier validation found."""
    pulls = [change for change in changes if isinstance(change, OpenChange) and change.target.pull]
    if not pulls:
        return {}
    bases = {change.target.base.name for change in pulls}
    ci = read_ci(notifier, bases.pop() if len(bases) == 1 else None)
    found = find_obstacles(notifier.workspace, pulls, ci.runs)
    if validates:
        return found
    return {
        change.id: with_our_failures(found[change.id], ci.own_statuses.get(change.target.work.head_sha))
        for change in pulls
    }


def judged_pulls(
    notifier: Notifier, scans: Sequence[BaseScan], obstacles: Mapping[str, Obstacles], flags: str
) -> list[JudgedPull]:
    """`flags` are those that `validate` needs to repeat the scan's checks."""
    return [each for scan in scans for each in _judged(notifier, scan, obstacles, flags)]


def _judged(notifier: Notifier, scan: BaseScan, obstacles: Mapping[str, Obstacles], flags: str) -> Iterator[JudgedPull]:
    landing = {scan.clean.changes[position].id for position in scan.plan.land}
    validations = _validations(scan)
    for change in scan.clean.survey.changes:
        pull, judgement = change.target.pull, scan.judgements.get(change.id)
        # One that landed earlier and conflicts now needs no fix, but must not be told that it merges.
        if not (pull and judgement) or (change.status == "landed" and not change.merges):
            continue
        found = obstacles[change.id]
        if validation := validations.get(change.id):
            verdict = fleet_validation_verdict(validation, change.work, scan.base, flags, notifier.workspace.context)
        elif found.failed_checks and change.status == "clean" and notifier.options.wake == "next":
            verdict = failed_ci_verdict(found.failed_checks, change.work, scan.base)
        else:
            verdict = conflict_verdict(judgement, judgement.as_task())
        is_ahead = change.id in landing or change.status == "landed"
        yield JudgedPull(pull, replace(verdict, is_ci_green=found.is_green), is_ahead)


def _validations(scan: BaseScan) -> dict[str, Validation]:
    """By id: of those that passed in the plan, and those that fail alone. Failing only after another is no fault."""
    if not scan.verified:
        return {}
    ids = [change.id for change in scan.clean.changes]
    found = {
        ids[position]: validation
        for position, validation in scan.verified.rejected.items()
        if validation.failures and not scan.plan.wait[position]
    }
    if not scan.verified.validation.failures:
        found |= {ids[position]: scan.verified.validation for position in scan.plan.land}
    return found
