"""Reads the facts that decide whether a pull request is ready, and whether it has opted in."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.landing.assess.approvals import outdated_approvals
from merge_gate.landing.assess.policy import demands_of
from merge_gate.landing.assess.readiness import (
    PullFacts,
    Readiness,
    approval_reasons,
    approvals_among,
    judge_readiness,
    reasons_in_the_pull,
)
from merge_gate.landing.change import Change
from merge_gate.landing.ci.failure import failed_checks
from merge_gate.landing.ci.jobs import Job, workflow_jobs
from merge_gate.landing.ci.results import is_our_status, own_run
from merge_gate.landing.reasons import Cause, Need, Reason
from merge_gate.model.github import CiResult, CiRuns, Pull, PullEvent, Review
from merge_gate.model.inputs import LandingInput
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace

if TYPE_CHECKING:
    from merge_gate.adapters.github.ci import HeadsCi

_BASE_CHANGES = ("base_ref_changed", "automatic_base_change_succeeded")


def read_readiness(
    workspace: Workspace, options: LandingInput, label: str | None, change: Change, now: Pull | None = None
) -> Readiness:
    """It is read once a run. With `now`, which is the pull request as it was just read, all is read afresh."""
    assert change.pull
    pull, base = now or change.pull, change.target.base
    demands = demands_of(options, workspace.config(base).land)
    if reasons := lacks_label(pull, label) or reasons_in_the_pull(pull, demands):
        return Readiness(reasons)
    key = ("facts", pull.number, change.head, base.name)
    facts = workspace.github.once(key, lambda: _read_facts(workspace, change, pull), afresh=bool(now))
    if label and pull.is_fork and not _label_covers_the_head(workspace, label, change, facts):
        text = (
            f"On a fork's pull request, {label} covers only the head that it was put on, and that may not be this one."
        )
        advice = "Review it, then take the label off and put it on again."
        return Readiness((Reason(Need.SKIP, Cause.NOT_OPTED_IN, f"{text} {advice}"),))
    pull = replace(pull, merge_state=facts.pull.merge_state)
    return judge_readiness(replace(facts, pull=pull, holds_base_tip=change.holds_base_tip), demands)


def fleet_ci(workspace: Workspace, *, afresh: bool = False) -> "HeadsCi":
    """Of every open pull request, from one query."""
    from merge_gate.adapters.github.ci import read_ci

    github = workspace.github
    return github.once("fleet", lambda: read_ci(github, []), afresh=afresh)


def glance_at(workspace: Workspace, options: LandingInput, label: str | None, change: Change) -> Readiness:
    """What `read_readiness` would say, as far as the fleet's query shows it. Read in full before acting on it."""
    return read_readiness(workspace, options, label, change)


def readiness_at_a_glance(
    workspace: Workspace, change: Change, ci: CiRuns, jobs: Sequence[Job], reviews: Sequence[Review]
) -> Readiness:
    """As far as a listing, the checks and the reviews can tell, with no API call."""
    assert change.pull
    pull = replace(change.pull, is_in_native_stack=False, merge_state=None)  # only `land` is stopped by these
    # Our own status may speak of a conflict that is gone, and is about to be brought up to date.
    results = tuple(each for each in ci.results if not is_our_status(each))
    facts = PullFacts(
        pull, ci=replace(ci, results=results), reviews=reviews, jobs=jobs, own_run=own_run(workspace.context)
    )
    return judge_readiness(facts, demands_of(LandingInput(), workspace.config(change.target.base).land))


def why_approved_again(
    workspace: Workspace, target: Target, reviews: Sequence[Review] | None = None, *, may_regenerate: bool = True
) -> list[Reason]:
    """Why this head needs an approval, though an earlier one had it. Without `reviews`, they are read if need be."""
    from merge_gate.adapters.github.rules import base_rules

    pull = target.pull
    assert pull
    if reviews is not None and all(each.commit == target.work.head_sha for each in approvals_among(reviews)):
        return []
    required = base_rules(workspace.github, pull.base).required_approvals
    if not required:
        return []
    reviews = reviews or _read_reviews(workspace, pull)
    outdated = outdated_approvals(workspace, target, reviews, required, may_regenerate=may_regenerate)
    return approval_reasons(pull, reviews, outdated, required) if outdated else []


def lacks_label(pull: Pull, label: str | None) -> tuple[Reason, ...]:
    if not label or label.lower() in pull.labels:
        return ()
    return (Reason(Need.SKIP, Cause.NOT_OPTED_IN, f"It lacks the label {label}."),)


def _read_facts(workspace: Workspace, change: Change, pull: Pull) -> PullFacts:
    """Five API calls, and a sixth the first time that a check has passed. The base's rules are read once a run."""
    from merge_gate.adapters.github.ci import read_ci
    from merge_gate.adapters.github.rules import base_rules

    github, head = workspace.github, change.work.head_sha
    ci = read_ci(github, [head], in_full=True).runs[head]
    base_changed_at = None
    if not pull.is_just_retargeted and any(each.outcome == "passed" for each in ci.results):
        base_changed_at = _last_time(event for event in github.events(pull) if event.kind in _BASE_CHANGES)
    has_jobs = ci.workflows or any(each.is_a_job for each in ci.results)
    last_seen, rules = github.pull_as_last_seen(pull.number), base_rules(github, pull.base)
    reviews = _read_reviews(workspace, pull, afresh=True)
    return PullFacts(
        pull=last_seen,
        rules=rules,
        ci=ci,
        awaited=_awaited(workspace, change, ci),
        reviews=reviews,
        outdated=outdated_approvals(workspace, change.target, reviews, rules.required_approvals),
        base_changed_at=base_changed_at,
        jobs=workflow_jobs(workspace.scratch, [head, change.target.base.sha]) if has_jobs else (),
        own_run=own_run(workspace.context),
    )


def _awaited(workspace: Workspace, change: Change, ci: CiRuns) -> list[CiResult]:
    """Only CI can show that a repair has mended it. Where no check is required, nothing else would wait for that."""
    has_started = ci.workflows or not all(map(is_our_status, ci.results))
    if has_started or change.head == change.last_own_commit or change.head not in change.commits:
        return []
    return failed_checks(workspace, change.commits[change.head].parents[0], change.target.base)


def _read_reviews(workspace: Workspace, pull: Pull, *, afresh: bool = False) -> list[Review]:
    from merge_gate.adapters.github.landing import reviews

    github = workspace.github
    return github.once(("reviews", pull.number), lambda: reviews(github, pull.number), afresh=afresh)


def _last_time(events: Iterable[PullEvent]) -> datetime | None:
    return max((event.time for event in events if event.time), default=None)


def _label_covers_the_head(workspace: Workspace, label: str, change: Change, facts: PullFacts) -> bool:
    """GitHub does not say when a head was pushed. But it was there once the server had started a check on it."""
    from merge_gate.adapters.github.ci import read_ci

    pull, head = change.pull, change.head
    assert pull
    events = workspace.github.events(pull)
    labelled_at = _last_time(each for each in events if each.kind == "labeled" and each.label == label.lower())
    if not labelled_at:
        return False
    if pull.head_sha == head and pull.updated_at and pull.updated_at <= labelled_at:
        return True
    # A head that was checked, forced away and pushed again was not there in between.
    forced_at = _last_time(each for each in events if each.kind == "head_ref_force_pushed")
    ci = facts.ci
    while True:
        times = [run.created_at for run in ci.workflows if run.branch in (None, pull.head_ref)]
        times += [each.started_at for each in ci.results if not each.workflow]
        if any(time and (not forced_at or forced_at <= time) and time <= labelled_at for time in times):
            return True
        before = _before_plain_update(workspace.scratch, head, change.own_commits)
        if not before:
            return False
        head = before
        ci = read_ci(workspace.github, [head], in_full=True).runs[head]


def _before_plain_update(scratch: Scratch, head: str, own_commits: Collection[str]) -> str | None:
    """The head before this one, if this one only merges the base into that."""
    parents = scratch.stored_parents(head)
    own = [parent for parent in parents if parent in own_commits]
    if len(parents) != 2 or len(own) != 1:
        return None
    merged = scratch.merge(*sorted(parents))
    return own[0] if merged.is_clean and merged.tree == scratch.tree_of(head) else None
