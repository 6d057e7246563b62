"""Records what a scan has found as events."""

from collections.abc import Iterator, Sequence

from merge_gate.landing.planning.scanning import BaseScan
from merge_gate.model.inputs import ObserverInput
from merge_gate.model.text import valid_unicode
from merge_gate.repository.workspace import Workspace
from merge_gate.task_queue.observing import collision_problem, conflict_problem, failure_problem, observe, subject_of
from merge_gate.task_queue.problems import Problem


def observe_scans(workspace: Workspace, options: ObserverInput, scans: Sequence[BaseScan], flags: str) -> None:
    """`flags` are those that `validate` needs to repeat the scan's checks."""
    problems: list[Problem | None] = []
    for scan in scans:
        problems += map(conflict_problem, scan.judgements.values())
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
    if not scan.verified:
        return
    for position, validation in scan.verified.rejected.items():
        # A change that fails only after another has landed is not broken yet.
        if not scan.plan.wait[position]:
            yield failure_problem(validation, scan.clean.changes[position].work, scan.base, flags)
    yield failure_problem(scan.verified.validation, None, scan.base, flags)
