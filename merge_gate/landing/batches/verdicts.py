"""What the project's CI says of one batch. Only a check that really ran and passed is a pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import Enum, auto

from merge_gate.landing.assess.facts import PullFacts
from merge_gate.landing.assess.policy import Demands, demands_of, reasons_in_the_pull
from merge_gate.landing.assess.readiness import Readiness, judge_readiness
from merge_gate.landing.batches.batch import Batch
from merge_gate.landing.batches.outcomes import outcome_of
from merge_gate.landing.ci.jobs import workflow_jobs
from merge_gate.landing.ci.results import FOR_CI_TO_START, is_named_for_testing, own_run
from merge_gate.landing.reasons import Cause, has_cause
from merge_gate.landing.run import Run
from merge_gate.model.clock import now
from merge_gate.model.facts import Base
from merge_gate.model.github import STATUS_CONTEXT, BaseRules, CiRuns, WorkflowRun
from merge_gate.model.text import some_of


class Result(Enum):
    PENDING = auto()
    PASSED = auto()
    FAILED = auto()
    SKIPPED = auto()
    TIMED_OUT = auto()


@dataclass(frozen=True)
class CiVerdict:
    result: Result
    why: str = ""
    # After a failure: the checks, and their workflow runs if every one of them has such a run.
    failed: Sequence[str] = ()
    runs: Sequence[WorkflowRun] = ()

    @property
    def has_repeated(self) -> bool:
        return bool(self.runs) and all((run.attempt or 1) > 1 for run in self.runs)


def read_verdict(run: Run, base: Base, batch: Batch, members: Sequence[Readiness]) -> CiVerdict:
    """The fleet's query is enough to see that a check is still running. Anything else is read in full."""
    workspace = run.workspace
    minutes = workspace.config(base).land.check_timeout
    repeated_at = outcome_of(batch).repeated_at
    waited = now() - (repeated_at or batch.require_pull().created_at or now())
    is_late = waited >= timedelta(minutes=minutes)
    seen = workspace.github.ci.fleet.runs.get(batch.head, CiRuns())
    if not is_late and has_cause(_readiness(run, base, batch, seen).reasons, Cause.CHECK_UNFINISHED):
        return CiVerdict(Result.PENDING)
    ci = workspace.github.ci.of(batch.head)
    required = [check.name for check in workspace.github.rules.of(base.name).required_checks]
    verdict = judge_checks(_readiness(run, base, batch, ci), required, members)
    if verdict.result is Result.FAILED:
        verdict = replace(verdict, runs=_runs_of(verdict.failed, ci))
    if repeated_at and verdict.runs and not verdict.has_repeated:
        verdict = CiVerdict(Result.PENDING, "Its failed jobs have not started again.")
    if verdict.result is not Result.PENDING:
        return verdict
    # A filter on paths may start no workflow for the commit that tests the base alone, which changes no file.
    if not (batch.members or ci.results or ci.workflows) and waited >= FOR_CI_TO_START:
        return CiVerdict(Result.SKIPPED, "No check started on the base alone.")
    if is_late:
        return CiVerdict(Result.TIMED_OUT, f"It had no result after {minutes:g} minutes. {verdict.why}")
    return verdict


def why_on_hold(run: Run, base: Base, batch: Batch) -> str:
    reasons = reasons_in_the_pull(batch.pull, _demands(run, base)) if batch.pull else ()
    return " ".join(reason.text for reason in reasons)


def judge_checks(batch: Readiness, required: Sequence[str], members: Sequence[Readiness]) -> CiVerdict:
    """A member's own checks show which ones test this project, and so must not be skipped or missing here."""
    why = " ".join(reason.text for reason in batch.reasons)
    if has_cause(batch.reasons, Cause.CHECK_TIMED_OUT):
        return CiVerdict(Result.TIMED_OUT, why)
    if has_cause(batch.reasons, Cause.CHECK_UNFINISHED):
        return CiVerdict(Result.PENDING, why)
    if batch.failed:
        return CiVerdict(Result.FAILED, why, [name for name, _ in batch.failed])
    if has_cause(batch.reasons, Cause.CHECK_SKIPPED, Cause.WORKFLOW_UNAPPROVED):
        return CiVerdict(Result.SKIPPED, why)
    tested = [member for member in members if member.tests_passed]
    tests = [set(member.tests_passed) for member in tested]
    if skipped := [name for name in batch.skipped if _is_missed(name, batch, required, tested)]:
        return CiVerdict(Result.SKIPPED, f"CI skipped these checks, which is no pass: {some_of(skipped, 10)}.")
    if batch.reasons:
        return CiVerdict(Result.PENDING, why)
    if missing := sorted(set.intersection(*tests).difference(batch.passed) if tests else ()):
        return CiVerdict(Result.PENDING, f"Checks that its members passed have not started: {some_of(missing, 10)}.")
    if batch.green:
        return CiVerdict(Result.PASSED, f"It rests on these checks: {some_of(batch.green, 10)}.")
    if batch.skipped:
        return CiVerdict(Result.SKIPPED, f"CI skipped these checks, and no test passed: {some_of(batch.skipped, 10)}.")
    if required and batch.passed:
        advice = "If one of those does test it, name it with --require-check."
        return CiVerdict(
            Result.SKIPPED, f"No check that passed is named for testing: {some_of(batch.passed)}. {advice}"
        )
    return CiVerdict(Result.PENDING, "No check that stands in for a test has started.")


def _is_missed(skipped: str, batch: Readiness, required: Sequence[str], tested: Sequence[Readiness]) -> bool:
    """Whether the batch needs a job that it skipped. `tested` are the members that have had CI of their own."""
    is_a_test = any(skipped in member.tests_passed for member in tested)
    is_usually_skipped = any(skipped in member.skipped for member in tested)
    if skipped in batch.passed:  # as where a job is skipped for the push, and runs for the pull request
        return is_a_test and not is_usually_skipped
    may_matter = skipped in required or is_named_for_testing(skipped)
    return is_a_test or (may_matter and not is_usually_skipped)


def _readiness(run: Run, base: Base, batch: Batch, ci: CiRuns) -> Readiness:
    """By its checks alone. Reviews belong to the members."""
    workspace = run.workspace
    pull = replace(batch.require_pull(), merge_state=None)
    rules = BaseRules(required_checks=workspace.github.rules.of(base.name).required_checks)
    jobs = workflow_jobs(workspace.scratch, [batch.head, base.sha]) if ci.results or ci.workflows else ()
    facts = PullFacts(pull, rules, ci, holds_base_tip=True, jobs=jobs, own_run=own_run(workspace.context))
    return judge_readiness(facts, _demands(run, base))


def _demands(run: Run, base: Base) -> Demands:
    """Nothing sets our own status on a batch before it lands."""
    demands = demands_of(run.options, run.workspace.config(base).land)
    return replace(demands, ignored=(*demands.ignored, STATUS_CONTEXT))


def _runs_of(failed: Sequence[str], ci: CiRuns) -> list[WorkflowRun]:
    """Empty if one of the checks is not a workflow's, since we cannot start that one again."""
    latest = {run.key: run for run in sorted(ci.workflows, key=lambda run: run.id)}.values()
    runs = []
    for name in failed:
        of_jobs = {each.workflow for each in ci.results if each.name == name and each.outcome == "failed"}
        found = [run for run in latest if run in of_jobs or (run.name == name and run.outcome == "failed")]
        if not found:
            return []
        runs += found
    return list(dict.fromkeys(runs))
