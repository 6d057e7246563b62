"""Records findings as events."""

from collections.abc import Sequence
from pathlib import Path

from merge_gate.core import clock
from merge_gate.core.directive import fingerprint
from merge_gate.core.errors import GateError
from merge_gate.core.facts import Base, Work
from merge_gate.core.inputs import ObserverInput
from merge_gate.core.problems import Problem, Subject
from merge_gate.core.repair import repair_id
from merge_gate.core.validation import Validation
from merge_gate.exchange.coverage import ByRoot, Dismissed
from merge_gate.exchange.store import Exchange, locate_exchange, ours
from merge_gate.merging.judge import Judgement
from merge_gate.merging.workspace import Workspace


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
    is_the_bases = not work or all(check.base_fails for check in validation.failures)
    if not validation.failures or (work and work.source != "commit" and not is_the_bases):
        return None
    return Problem(
        category="broken-base" if is_the_bases else "validation",
        base=_base_name(base),
        base_sha=base.sha,
        subjects=[subject_of(work)] if work and not is_the_bases else [],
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
    try:
        exchange = Exchange(
            locate_exchange(
                workspace.checkout.git.directory if workspace.checkout else Path(workspace.inputs.directory),
                options.exchange,
            ),
            workspace.context,
        )
        with exchange.lock():
            dismissed, issues = Dismissed(exchange), ByRoot(exchange.issues())
            for problem in problems:
                if not dismissed.covers(problem) and not any(
                    _includes(other, problem) for _, other in issues.like(problem)
                ):
                    _write_event(exchange, problem)
    except (GateError, OSError) as error:
        workspace.context.warn(f"The findings were not recorded in {options.exchange}. {error}")


def _includes(issue: Problem, problem: Problem) -> bool:
    known = {key for subject in issue.subjects for key in subject.keys}
    return all(known.intersection(subject.keys) for subject in problem.subjects)


def _write_event(exchange: Exchange, problem: Problem) -> None:
    path = exchange.folder / "events" / problem.category / f"{problem.fingerprint}.yml"
    if not path.exists():
        fields = {"id": problem.fingerprint, "created_at": clock.now().isoformat(), "title": problem.title}
        exchange.write(path, ours(problem, **fields, affected_areas=problem.paths))
