"""Records what a scan has found as events."""

from collections.abc import Iterator, Sequence

from merge_gate.landing.reasons import Cause, has_cause
from merge_gate.landing.scan import BaseScan
from merge_gate.model.inputs import ObserverInput
from merge_gate.model.text import valid_unicode
from merge_gate.repository.workspace import Workspace
from merge_gate.task_queue.observing import collision_problem, conflict_problem, failure_problem, observe, subject_of
from merge_gate.task_queue.problems import Problem


def observe_scans(workspace: Workspace, options: ObserverInput, scans: Sequence[BaseScan], flags: str) -> None:
    """`flags` are those that `validate` needs to repeat the scan's checks."""
    problems: list[Problem | None] = []
    for scan in scans:
        problems += [conflict_problem(change.judgement) for change in scan.changes if change.judgement]
        problems += _collisions(scan)
        problems += _failures(scan, flags)
    observe(workspace, options, problems)


def _collisions(scan: BaseScan) -> Iterator[Problem]:
    for pair, paths in scan.pairs.collisions().items():
        works = [scan.clean.changes[position].work for position in pair]
        if all(work.source == "commit" for work in works):
            files = sorted(set(map(valid_unicode, paths)))
            yield collision_problem(scan.base, files, [subject_of(work) for work in works], scan.clean.method)


def _failures(scan: BaseScan, flags: str) -> Iterator[Problem | None]:
    if not scan.validation:
        return
    for change in scan.changes:
        # A change that fails only after another has landed is not broken yet.
        if change.state.validation and has_cause(change.state.reasons, Cause.FAILED):
            yield failure_problem(change.state.validation, change.work, scan.base, flags)
    yield failure_problem(scan.validation, None, scan.base, flags)
