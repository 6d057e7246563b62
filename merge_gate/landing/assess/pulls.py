"""Whether a pull request has opted in and is ready: from a full read, or at a glance, with no call of its own."""

from collections.abc import Sequence
from dataclasses import replace

from merge_gate.landing.assess.approvals import outdated_approvals
from merge_gate.landing.assess.facts import PullFacts
from merge_gate.landing.assess.forks import not_covered
from merge_gate.landing.assess.policy import Demands, demands_of
from merge_gate.landing.assess.readiness import Readiness, judge_readiness, reasons_in_the_pull
from merge_gate.landing.assess.reading import facts_at_a_glance, facts_in_full, fleet_ci, pushes_of, read_reviews
from merge_gate.landing.assess.reviews import approval_reasons, approvals_among
from merge_gate.landing.change import Change
from merge_gate.landing.ci.jobs import Job
from merge_gate.landing.ci.results import began_at, is_our_status, own_run
from merge_gate.landing.reasons import Cause, Need, Reason, has_cause
from merge_gate.model import clock
from merge_gate.model.github import CiRuns, Pull, Review
from merge_gate.model.inputs import LandingInput
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace

__all__ = ["fleet_ci", "glance_at", "lacks_label", "read_readiness", "readiness_at_a_glance", "why_approved_again"]


def read_readiness(
    workspace: Workspace, options: LandingInput, label: str | None, change: Change, now: Pull | None = None
) -> Readiness:
    """It is read once a run. With `now`, which is the pull request as it was just read, all is read afresh."""
    assert change.pull
    pull, demands = now or change.pull, _demands(workspace, options, change)
    if reasons := lacks_label(pull, label) or reasons_in_the_pull(pull, demands):
        return Readiness(reasons)
    known = _read_in_full(workspace)
    if now or _key(change) not in known:
        known[_key(change)] = facts_in_full(workspace, change, pull, label)
    facts = _as_of_now(known[_key(change)], change, pull)
    if label and not facts.is_vouched_for:
        return Readiness((not_covered(label),))
    readiness = judge_readiness(facts, demands)
    if not _may_be_newly_pushed(readiness, facts, demands):
        return readiness
    pushed_at = next((push.time for push in pushes_of(workspace, change) if push.commit == change.head), None)
    return judge_readiness(replace(facts, pushed_at=pushed_at or facts.pushed_at), demands)


def glance_at(workspace: Workspace, options: LandingInput, label: str | None, change: Change) -> Readiness:
    """What `read_readiness` would say, as far as the fleet's query shows it. Read in full before acting on it."""
    assert change.pull
    pull, demands = change.pull, _demands(workspace, options, change)
    if reasons := lacks_label(pull, label) or reasons_in_the_pull(pull, demands):
        return Readiness(reasons)
    if _key(change) not in _read_in_full(workspace) and (facts := facts_at_a_glance(workspace, change, label)):
        facts = _as_of_now(facts, change, pull)
        readiness = judge_readiness(facts, demands)
        if not _is_in_doubt(readiness, facts, demands, label):
            return readiness if facts.is_vouched_for or not label else Readiness((not_covered(label),))
    return read_readiness(workspace, options, label, change)


def readiness_at_a_glance(
    workspace: Workspace, change: Change, ci: CiRuns, jobs: Sequence[Job], reviews: Sequence[Review]
) -> Readiness:
    """For a scan and for comments: as far as these can tell, with no API call, and so without the base's rules."""
    assert change.pull
    pull = replace(change.pull, is_in_native_stack=False, merge_state=None)  # only `land` is stopped by these
    # Our own status may speak of a conflict that is gone, and is about to be brought up to date.
    results = tuple(each for each in ci.results if not is_our_status(each))
    facts = PullFacts(
        pull, ci=replace(ci, results=results), reviews=reviews, jobs=jobs, own_run=own_run(workspace.context)
    )
    # Its head was pushed no later than its last change.
    facts = replace(facts, pushed_at=pull.updated_at, needs_resolving=change.needs_resolving)
    return judge_readiness(facts, _demands(workspace, LandingInput(), change))


def why_approved_again(
    workspace: Workspace, target: Target, reviews: Sequence[Review] | None = None, *, may_regenerate: bool = True
) -> list[Reason]:
    """Why this head needs an approval, though an earlier one had it. Without `reviews`, they are read if need be."""
    from merge_gate.adapters.github.rules import base_rules

    pull = target.pull
    assert pull
    if reviews is not None and all(each.commit == target.work.head_sha for each in approvals_among(reviews)):
        return []
    rules = base_rules(workspace.github, pull.base)
    if not rules.approvals_needed:
        return []
    reviews = reviews or read_reviews(workspace, pull)
    outdated = outdated_approvals(workspace, target, reviews, rules, may_regenerate=may_regenerate)
    return approval_reasons(pull, reviews, outdated, rules) if outdated else []


def lacks_label(pull: Pull, label: str | None) -> tuple[Reason, ...]:
    if not label or label.lower() in pull.labels:
        return ()
    return (Reason(Need.SKIP, Cause.NOT_OPTED_IN, f"It lacks the label {label}."),)


def _demands(workspace: Workspace, options: LandingInput, change: Change) -> Demands:
    return demands_of(options, workspace.config(change.target.base).land)


def _read_in_full(workspace: Workspace) -> dict[tuple[int, str, str], PullFacts]:
    """What this run has read so far, by `_key`."""
    return workspace.github.once("facts", dict)


def _key(change: Change) -> tuple[int, str, str]:
    assert change.pull
    return change.pull.number, change.head, change.target.base.name


def _as_of_now(facts: PullFacts, change: Change, pull: Pull) -> PullFacts:
    """The base may have moved since they were read."""
    return replace(
        facts,
        pull=replace(pull, merge_state=facts.pull.merge_state),
        now=clock.now(),
        holds_base_tip=change.holds_base_tip,
        was_updated=change.last_own_commit != change.head,
        needs_resolving=change.needs_resolving,
    )


def _is_in_doubt(readiness: Readiness, facts: PullFacts, demands: Demands, label: str | None) -> bool:
    """Whether the query lacks something that could end a wait, or make it a timeout."""
    reasons = readiness.in_the_way(conflicts=facts.needs_resolving)
    if not facts.is_vouched_for:
        # A label may have come after a check of an earlier head, or after a status that has since been replaced.
        has_statuses = any(each.is_status and not is_our_status(each) for each in facts.ci.results)
        shows_no_times = not facts.review_state.number or facts.was_updated or has_statuses
        if facts.review_state.verdicts is None or (label and shows_no_times):
            return True
    if any(not run.attempt for run in readiness.failed_runs):
        return True
    times = [began_at(each) for each in facts.ci.results if each.outcome == "pending"]
    times += [run.began_at for run in facts.ci.workflows if run.outcome == "pending"]
    if has_cause(reasons, Cause.CHECK_UNFINISHED, Cause.CHECK_TIMED_OUT) and not all(times):
        return True
    if has_cause(reasons, Cause.CHECK_UNFINISHED) and _may_have_been_pending_for_longer(facts, demands):
        return True
    # A server that leaves out even the number may have left out a check.
    lacks_a_check = has_cause(reasons, Cause.CHECK_MISSING, Cause.CHECK_SKIPPED, Cause.CHECK_TIMED_OUT)
    return (lacks_a_check and not facts.review_state.number) or _may_be_newly_pushed(readiness, facts, demands)


def _may_have_been_pending_for_longer(facts: PullFacts, demands: Demands) -> bool:
    """The query shows only the last post of a status."""
    is_pending = any(each.is_status and each.outcome == "pending" for each in facts.ci.results)
    arrived_at = max(filter(None, (facts.pushed_at, facts.pull.created_at)), default=facts.now)
    return is_pending and facts.now - arrived_at >= demands.check_timeout


def _may_be_newly_pushed(readiness: Readiness, facts: PullFacts, demands: Demands) -> bool:
    """It has timed out by the date of its commit alone, and a commit can be pushed long after it was made."""
    reasons = [*readiness.reasons, *filter(None, [readiness.stale])]
    if not has_cause(reasons, Cause.CHECK_TIMED_OUT) or not all(map(is_our_status, facts.ci.results)):
        return False
    return bool(facts.pull.updated_at and facts.now - facts.pull.updated_at < demands.check_timeout)
