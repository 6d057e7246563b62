"""What a commit's check runs, statuses and workflow runs add up to."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import takewhile
from typing import TypeVar

from merge_gate.landing.ci.jobs import Job, JobRole, is_our_name
from merge_gate.model.context import Context
from merge_gate.model.github import STATUS_CONTEXT, CiResult, CiRuns, WorkflowRun

RunT = TypeVar("RunT", CiResult, WorkflowRun)
# A head that was pushed a moment ago has no check yet.
FOR_CI_TO_START = timedelta(minutes=10)
_TESTING_WORDS = re.compile(r"(py|unit|vi|c)?test(s|ing)?|builds?|ci|e2e|integration|r?specs?|jest|tox|nox|phpunit")


@dataclass(frozen=True)
class OwnRun:
    """The workflow job that we are running in, as far as the environment says."""

    run_id: str | None = None
    job: str | None = None
    workflow: str | None = None


def own_run(context: Context) -> OwnRun:
    return OwnRun(context.run_id, context.job, context.workflow_name)


@dataclass(frozen=True)
class CiState:
    # The result that stands for each check, other than those that are ours.
    checks: list[CiResult]
    # The passes among them, other than those of a job that only runs merge-gate.
    passed: list[CiResult]
    # This job, and our earlier refusals.
    ours: list[CiResult]
    # The workflow runs that are not well, and that no check run speaks for.
    workflows: list[WorkflowRun]


def ci_state(runs: CiRuns, jobs: Sequence[Job], own: OwnRun) -> CiState:
    this_job = _this_job(runs.results, own)
    ours = [each for each in runs.results if _is_ours(each, this_job, jobs, own)]
    others = [each for each in runs.results if each not in ours and not _is_left_over(each, runs)]
    checks = [_unless_run_again(_standing(group), runs.workflows) for group in _grouped(others, _check_key)]
    passed = [each for each in checks if each.outcome == "passed" and _roles(each, jobs) == {JobRole.OTHER}]
    workflows = [_standing(group) for group in _grouped(runs.workflows, lambda run: run.key)]
    unwell = [run for run in workflows if _speaks_for_itself(run, runs.results, jobs, own)]
    return CiState(checks, passed, ours, unwell)


def is_our_status(result: CiResult) -> bool:
    return result.is_status and result.name.lower() == STATUS_CONTEXT


def began_at(check: CiResult) -> datetime | None:
    """A job that waits for a runner may have no time but its workflow's."""
    return check.began_at or (check.workflow.began_at if check.workflow else None)


def is_named_for_testing(name: str) -> bool:
    """By a whole word, so `UnitTests` and `test3.11` are, and `latest` is not."""
    words = re.findall(r"(?i:e2e)|[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return any(_TESTING_WORDS.fullmatch(word.lower()) for word in words)


def _check_key(result: CiResult) -> Hashable:
    """A job that ran for a push and for the pull request is two checks: only the second saw the merged result."""
    if result.is_status:
        return result.name.lower()
    return result.name, result.app_id, result.workflow and result.workflow.key


def _grouped(runs: Iterable[RunT], key: Callable[[RunT], Hashable]) -> list[list[RunT]]:
    groups = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.sequence):
        groups[key(run)].append(run)
    return list(groups.values())


def _standing(attempts: list[RunT]) -> RunT:
    """A status is replaced by the next one, but a run goes on beside its rerun. A skipped run changes nothing."""
    last = attempts[-1]
    if isinstance(last, CiResult) and last.is_status:
        # Saying "pending" once more does not start the wait anew.
        waits = list(takewhile(lambda each: each.outcome == "pending", reversed(attempts)))
        return replace(last, began_at=waits[-1].began_at) if waits else last
    unfinished = [each for each in attempts if each.outcome == "pending"]
    finished = [each for each in attempts if each.outcome != "skipped"]
    return (unfinished or finished or attempts)[-1]


def _is_left_over(result: CiResult, runs: CiRuns) -> bool:
    """A matrix job that never ran keeps its unexpanded name, so no job of a later run or attempt replaces it."""
    ran_in = result.workflow
    if not ran_in or not (result.was_cancelled or result.outcome == "skipped"):
        return False
    if any(each.sequence > result.sequence and _check_key(each) == _check_key(result) for each in runs.results):
        return False
    if result.was_cancelled and ran_in.outcome == "passed":  # in a later attempt
        return True
    later = [run for run in runs.workflows if run.key == ran_in.key and run.id > ran_in.id]
    return any(run.outcome != "skipped" for run in later)


def _unless_run_again(check: CiResult, workflows: Sequence[WorkflowRun]) -> CiResult:
    """A failure is not final while a later run or attempt of its workflow has yet to reach that job."""
    failed_in = check.workflow
    if check.outcome != "failed" or not failed_in:
        return check
    for run in workflows:
        is_later = run.id > failed_in.id or (run.id == failed_in.id and (run.attempt or 1) > 1)
        if is_later and run.key == failed_in.key and run.outcome == "pending":
            return replace(check, outcome="pending", began_at=run.began_at)
    return check


def _speaks_for_itself(run: WorkflowRun, results: Sequence[CiResult], jobs: Sequence[Job], own: OwnRun) -> bool:
    if run.outcome not in ("pending", "failed") or str(run.id) == own.run_id:
        return False
    if {job.role for job in jobs if job.path == run.path} == {JobRole.JUDGES}:
        return False
    return not any(each.workflow == run and each.outcome == run.outcome for each in results)


def _this_job(results: Sequence[CiResult], own: OwnRun) -> list[CiResult]:
    running_here = [each for each in results if each.is_running and _is_in_run(each, own.run_id)]
    # A job with a `name:` is not known by its id, but then it is the only one that can be us.
    if len(running_here) == 1:
        return running_here
    return [each for each in running_here if each.name == own.job]


def _is_in_run(result: CiResult, run_id: str | None) -> bool:
    if result.workflow:
        return str(result.workflow.id) == run_id
    return bool(run_id) and f"/runs/{run_id}/" in f"{result.url}/"


def _is_ours(result: CiResult, this_job: list[CiResult], jobs: Sequence[Job], own: OwnRun) -> bool:
    if not result.is_a_job:
        return False
    if any(_check_key(result) == _check_key(each) for each in this_job):
        return True
    if _definitions(result, jobs):
        return _roles(result, jobs) == {JobRole.JUDGES}
    return _is_named_like_this_job(result, this_job, own) or _roles(result, jobs) == {JobRole.JUDGES}


def _is_named_like_this_job(result: CiResult, this_job: list[CiResult], own: OwnRun) -> bool:
    """All that there is to go by, for a job whose workflow file we do not have."""
    if result.name not in (own.job, *(each.name for each in this_job)):
        return False
    if not result.workflow:
        return True
    if this_job:
        return any(each.workflow and each.workflow.workflow_id == result.workflow.workflow_id for each in this_job)
    return own.workflow in (None, result.workflow.name)


def _definitions(result: CiResult, jobs: Sequence[Job]) -> list[Job]:
    path = result.workflow and result.workflow.path
    return [job for job in jobs if path in (None, job.path) and job.is_named(result.name)]


def _roles(result: CiResult, jobs: Sequence[Job]) -> set[JobRole]:
    """More than one where the head and the base define the job differently."""
    if not result.is_a_job:
        return {JobRole.VALIDATES if result.name.lower() == STATUS_CONTEXT else JobRole.OTHER}
    if definitions := _definitions(result, jobs):
        return {job.role for job in definitions}
    if is_our_name(result.name) or (result.workflow and is_our_name(result.workflow.name)):
        return {JobRole.JUDGES}
    return {JobRole.OTHER}
