"""What a pull request's checks have against it. No check is waited for longer than `check-timeout`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from merge_gate.landing.assess.facts import PullFacts
from merge_gate.landing.assess.policy import Demands, matches_check
from merge_gate.landing.ci.results import CiState, began_at, is_our_status
from merge_gate.landing.reasons import Cause, Need, Reason, listing
from merge_gate.model.github import CiResult, CiRuns, RequiredCheck, WorkflowRun

_WAY_OUT = "or leave a check out with --ignore-check or `[land] ignore-checks`."


def check_reasons(ci: CiState, facts: PullFacts, demands: Demands) -> list[Reason]:
    reasons = [*_ended_badly(ci, demands), *_unfinished(ci, facts, demands)]
    missing, skipped = _unmet_requirements(ci, facts.rules.required_checks, demands)
    # A job may be waiting for another job, for an approval or for a new head, and then that is what to say.
    is_explained = any(reason.cause is not Cause.CHECK_TIMED_OUT for reason in reasons)
    # One that is behind gets a new head, which may start the check. After one update, it times out instead.
    awaits_a_head = facts.needs_resolving or (facts.is_behind and not facts.was_updated)
    is_late = not (is_explained or awaits_a_head) and _is_late(ci, facts, demands)
    reasons += listing(Need.ACT, Cause.CHECK_SKIPPED, "Required checks were skipped, and so have not passed", skipped)
    return reasons + _not_started("Required checks have not started", missing, demands, is_late=is_late)


def awaited_checks(ci: CiState, facts: PullFacts, demands: Demands) -> tuple[Reason, ...]:
    names = [each.name for each in facts.awaited if not demands.ignores(each.spellings)]
    is_late = not facts.needs_resolving and _is_late(ci, facts, demands)
    return tuple(_not_started("Checks that had failed have not started again", names, demands, is_late=is_late))


def nothing_started(ci: CiState, facts: PullFacts, demands: Demands) -> Reason | None:
    """For a head that was brought up to date, of which no particular check is required."""
    if not (facts.was_updated and facts.holds_base_tip and _is_late(ci, facts, demands)):
        return None
    text = (
        f"No test runs here, and no check has passed on it {_within(demands)} of being brought up to date. "
        "See that CI starts for such a push, or give --test."
    )
    return Reason(Need.ACT, Cause.CHECK_TIMED_OUT, text, ("its checks",))


def failed_runs(ci: CiState, demands: Demands) -> tuple[WorkflowRun, ...]:
    checks, workflows = _counted(ci, demands)
    runs = [each.workflow for each in checks if each.outcome == "failed" and each.workflow]
    runs += [run for run in workflows if run.outcome == "failed"]
    return tuple({run.id: run for run in runs if not run.awaits_approval}.values())


def has_failed_twice(runs: CiRuns, failed: Sequence[WorkflowRun]) -> bool:
    """In two attempts of one run, or in two runs of one workflow."""
    results = [each for each in runs.results if each.outcome == "failed" and not each.was_cancelled]
    failures = Counter(
        run.key for run in {each.workflow.id: each.workflow for each in results if each.workflow}.values()
    )
    return any((run.attempt or 1) > 1 or failures[run.key] > 1 for run in failed)


def _counted(ci: CiState, demands: Demands) -> tuple[list[CiResult], list[WorkflowRun]]:
    checks = [each for each in ci.checks if not demands.ignores(each.spellings)]
    return checks, [run for run in ci.workflows if not demands.ignores([run.name])]


def _ended_badly(ci: CiState, demands: Demands) -> Iterator[Reason]:
    checks, workflows = _counted(ci, demands)
    failed = [each.name for each in checks if each.outcome == "failed"]
    broken = [run.name for run in workflows if run.outcome == "failed" and not run.awaits_approval]
    unapproved = [run.name for run in workflows if run.awaits_approval]
    yield from listing(Need.ACT, Cause.CHECK_FAILED, "Checks have failed", failed)
    yield from listing(Need.ACT, Cause.CHECK_FAILED, "Workflows failed to start, or were cancelled", broken)
    yield from listing(Need.ACT, Cause.WORKFLOW_UNAPPROVED, "Workflows await a maintainer's approval", unapproved)


def _unfinished(ci: CiState, facts: PullFacts, demands: Demands) -> Iterator[Reason]:
    checks, workflows = _counted(ci, demands)
    pending = {
        "Checks": [(each.name, began_at(each)) for each in checks if each.outcome == "pending"],
        "Workflows": [
            (run.name, run.began_at) for run in workflows if run.outcome == "pending" and not run.awaits_approval
        ],
    }
    for kind, times in pending.items():
        # An outside check that is only queued has no time of its own.
        late = [name for name, time in times if _has_timed_out(time or _last_event(ci, facts), facts, demands)]
        running = [name for name, _ in times if name not in late]
        opening, advice = f"{kind} have not finished {_within(demands)}", f"Cancel and rerun them, {_WAY_OUT}"
        yield from listing(Need.ACT, Cause.CHECK_TIMED_OUT, opening, late, advice)
        yield from listing(Need.WAIT, Cause.CHECK_UNFINISHED, f"{kind} have not finished", running)


def _unmet_requirements(
    ci: CiState, of_the_base: Sequence[RequiredCheck], demands: Demands
) -> tuple[list[str], list[str]]:
    """Those that are missing, and those that were skipped. One that has failed or is unfinished has its reason."""
    present = [each for each in (*ci.checks, *ci.ours) if not demands.ignores(each.spellings)]
    missing, skipped = [], []
    # As on GitHub, a job that its `if:` skipped meets a rule of the base.
    for required in of_the_base:
        is_met = any(_meets(each, required) for each in (*ci.checks, *ci.ours))
        if not (is_met or demands.ignores([required.name])):
            missing.append(required.name)
    for glob in demands.required:
        outcomes = {each.outcome for each in present if matches_check(each.spellings, [glob])}
        if not (outcomes or demands.ignores([glob])):
            missing.append(glob)
        elif outcomes and outcomes <= {"skipped", "neutral"}:
            skipped.append(glob)
    return missing, skipped


def _meets(check: CiResult, required: RequiredCheck) -> bool:
    if check.is_status:  # it does not say which App set it
        return check.name.lower() == required.name.lower()
    return check.name == required.name and required.app_id in (None, check.app_id)


def _not_started(opening: str, names: Iterable[str], demands: Demands, *, is_late: bool) -> list[Reason]:
    if not is_late:
        return listing(Need.WAIT, Cause.CHECK_MISSING, opening, names)
    advice = f"See that no filter or `[skip ci]` keeps them from starting and rerun CI, {_WAY_OUT}"
    return listing(Need.ACT, Cause.CHECK_TIMED_OUT, f"{opening} {_within(demands)}", names, advice)


def _is_late(ci: CiState, facts: PullFacts, demands: Demands) -> bool:
    """Whether a check that has not started has timed out."""
    return _has_timed_out(_last_event(ci, facts), facts, demands)


def _last_event(ci: CiState, facts: PullFacts) -> datetime | None:
    """The time of the last event that might have started a check."""
    checks = [each for each in ci.checks if not is_our_status(each)]
    starts = [each.workflow.began_at if each.workflow else each.began_at for each in checks]
    times = [*(starts if any(starts) else [facts.pushed_at]), facts.pull.created_at, facts.base_changed_at]
    return max(filter(None, times), default=None)


def _has_timed_out(since: datetime | None, facts: PullFacts, demands: Demands) -> bool:
    return since is not None and facts.now - since >= demands.check_timeout


def _within(demands: Demands) -> str:
    minutes = demands.check_timeout / timedelta(minutes=1)
    return "within 1 minute" if minutes == 1 else f"within {minutes:g} minutes"
