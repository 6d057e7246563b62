"""Records findings as events."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from merge_gate.conflicts.judge import Judgement
from merge_gate.directives.repair import repair_id
from merge_gate.landing.reasons import Cause, has_cause
from merge_gate.model import clock
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base, Work
from merge_gate.model.fingerprint import fingerprint
from merge_gate.model.inputs import ObserverInput
from merge_gate.model.text import valid_unicode
from merge_gate.model.validation import Validation
from merge_gate.repository.workspace import Workspace
from merge_gate.task_queue.problems import Problem, Subject
from merge_gate.task_queue.store import ByRoot, Dismissed, Exchange, locate_exchange, ours

if TYPE_CHECKING:
    from merge_gate.landing.scan import BaseScan


def subject_of(work: Work) -> Subject:
    return Subject(head_sha=work.head_sha, pr=work.pull_number, branch=None if work.fork else work.branch)


def _base_name(base: Base) -> str:
    return base.sha if base.is_a_commit else base.name


def conflict_problem(judgement: Judgement) -> Problem | None:
    if not judgement.directive_id or judgement.work.source != "commit":  # nobody else can start from uncommitted work
        return None
    return Problem(
        category="conflict",
        base=_base_name(judgement.base),
        base_sha=judgement.base.sha,
        subjects=[subject_of(judgement.work)],
        paths=[conflict.file_path for conflict in judgement.conflicts],
        signature=judgement.directive_id,
    )


def failure_problem(
    validation: Validation, work: Work | None, base: Base, flags: str, culprit: str | None = None
) -> Problem | None:
    """Without work, or when the base fails too, the base is what is broken."""
    if not validation.failures:
        return None
    subjects = []
    if work and not all(check.base_fails for check in validation.failures):
        if work.source != "commit":  # nobody else can start from uncommitted work
            return None
        subjects.append(subject_of(work))
    return Problem(
        category="validation" if subjects else "broken-base",
        base=_base_name(base),
        base_sha=base.sha,
        subjects=subjects,
        paths=sorted(
            {finding.file_path for check in validation.failures for finding in check.findings if finding.file_path}
        ),
        signature=fingerprint(repair_id(validation), culprit),
        validation=validation,
        flags=flags,
        culprit=culprit,
    )


def collision_problem(base: Base, paths: Sequence[str], subjects: Sequence[Subject], method: str) -> Problem:
    return Problem(
        category="collision",
        base=_base_name(base),
        base_sha=base.sha,
        subjects=list(subjects),
        paths=list(paths),
        signature=fingerprint(sorted(subject.keys[0] for subject in subjects)),
        method=method,
    )


def observe(workspace: Workspace, options: ObserverInput, found: Sequence[Problem | None]) -> None:
    """An exchange that cannot be written never hides the verdict."""
    problems = [problem for problem in found if problem]
    if not options.exchange or options.dry_run or not problems:
        return
    root = workspace.checkout.git.directory if workspace.checkout else Path(workspace.inputs.directory)
    try:
        exchange = Exchange(locate_exchange(root, options.exchange), workspace.context)
        with exchange.lock():
            _record_unknown(exchange, problems)
    except (GateError, OSError) as error:
        workspace.context.warn(f"The findings were not recorded in {options.exchange}. {error}")


def _record_unknown(exchange: Exchange, problems: Sequence[Problem]) -> None:
    dismissed = Dismissed(exchange.rejections(), exchange.taken())
    issues = ByRoot(exchange.issues())
    for problem in problems:
        has_an_issue = any(_includes(other, problem) for _, other in issues.like(problem))
        path = exchange.folder / "events" / problem.category / f"{problem.fingerprint}.yml"
        if not (has_an_issue or dismissed.covers(problem) or path.exists()):
            fields = {"id": problem.fingerprint, "created_at": clock.now().isoformat(), "title": problem.title}
            exchange.write(path, ours(problem, **fields, affected_areas=problem.paths))


def _includes(issue: Problem, problem: Problem) -> bool:
    known = {key for subject in issue.subjects for key in subject.keys}
    return all(known.intersection(subject.keys) for subject in problem.subjects)


def observe_scans(workspace: Workspace, options: ObserverInput, scans: Sequence["BaseScan"], flags: str) -> None:
    """`flags` are those that `validate` needs to repeat the scan's checks."""
    problems: list[Problem | None] = []
    for scan in scans:
        problems += [conflict_problem(change.judgement) for change in scan.changes if change.judgement]
        problems += _collisions(scan)
        problems += _failures(scan, flags)
    observe(workspace, options, problems)


def _collisions(scan: "BaseScan") -> Iterator[Problem]:
    for pair, paths in scan.pairs.collisions().items():
        works = [scan.clean.changes[position].work for position in pair]
        if all(work.source == "commit" for work in works):
            files = sorted(set(map(valid_unicode, paths)))
            yield collision_problem(scan.base, files, [subject_of(work) for work in works], scan.clean.method)


def _failures(scan: "BaseScan", flags: str) -> Iterator[Problem | None]:
    for change in scan.changes:
        # A change that fails only after another has landed is not broken yet.
        if change.state.validation and (change.clashes or has_cause(change.state.reasons, Cause.FAILED)):
            yield failure_problem(change.state.validation, change.work, scan.base, flags)
    if scan.validation:
        yield failure_problem(scan.validation, None, scan.base, flags)
