"""Reads one pull request's facts: in full, or as far as the query for the whole fleet shows them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import takewhile

from merge_gate.landing.assess import forks
from merge_gate.landing.assess.approvals import outdated_approvals, stands
from merge_gate.landing.assess.facts import PullFacts
from merge_gate.landing.assess.reviews import approvals_among, with_standing
from merge_gate.landing.change import Change
from merge_gate.landing.ci.failure import failed_checks
from merge_gate.landing.ci.jobs import workflow_jobs
from merge_gate.landing.ci.results import is_our_status, own_run
from merge_gate.model import clock
from merge_gate.model.github import BaseRules, CiResult, CiRuns, Pull, Push, Review, ReviewState, RulesInForce
from merge_gate.repository.workspace import Workspace

_BASE_CHANGES = ("base_ref_changed", "automatic_base_change_succeeded")
_OWNERS_FILES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_CLOCK_SKEW = timedelta(minutes=10)


def facts_in_full(workspace: Workspace, change: Change, pull: Pull, label: str | None) -> PullFacts:
    """Five API calls, and one more for each rule or event that calls for it. The base's rules are read once a run."""
    github, scratch, head = workspace.github, workspace.scratch, change.work.head_sha

    ci, base_changed_at = github.ci.of(head), None
    if not pull.is_just_retargeted and any(each.outcome == "passed" for each in ci.results):
        base_changed_at = forks.last_time(event for event in github.events(pull) if event.kind in _BASE_CHANGES)
    last_seen, rules = github.pull_as_last_seen(pull.number), github.rules.of(pull.base)
    reviews, state = github.reviews.of(pull.number, afresh=True), ReviewState()
    # Where GitHub shows a protection that we cannot read as met, and there is no review, it requires none.
    if reviews or replace(rules, is_hidden=rules.is_hidden and not last_seen.meets_every_rule).may_concern_reviews:
        state = github.reviews.state_of(pull.number) or _state_in_the_fleet(workspace, pull, head)
    pusher = _last_pusher(workspace, change) if rules.requires_last_push_approval and reviews else None
    facts = _facts_from(workspace, change, rules, ci, with_standing(reviews, pull, state), pusher)
    if label and not facts.is_vouched_for:
        events, pushes = github.events(pull), partial(pushes_of, workspace, change)
        is_labelled = forks.is_labelled(scratch, change, label, events, partial(github.ci.of, afresh=False), pushes)
        facts = replace(facts, is_vouched_for=is_labelled)
    # Whether a rule can be bypassed costs a call, and matters only for one that we may be unable to judge.
    of_the_review = rules.requires_last_push_approval or rules.requires_code_owners or rules.requires_resolved_threads
    may_be_unjudged = rules.others or rules.requires_signatures or of_the_review
    owners_files = [f"{change.target.base.sha}:{path}" for path in _OWNERS_FILES if rules.requires_code_owners]
    return replace(
        facts,
        pull=last_seen,
        awaited=_awaited(workspace, change, ci),
        base_changed_at=base_changed_at,
        review_state=state,
        in_force=github.rules.in_force(pull.base) if may_be_unjudged else RulesInForce(rules, rules, BaseRules()),
        has_code_owners=bool(scratch.find_entries(owners_files)),
        is_signed=github.reviews.is_signed(pull.number) if rules.requires_signatures else None,
    )


def facts_at_a_glance(workspace: Workspace, change: Change, label: str | None) -> PullFacts | None:
    """None if the query lacks its head. Where the query lacks its reviews, they are taken to be in order."""
    pull, head, fleet = change.require_pull(), change.work.head_sha, workspace.github.ci.fleet
    if head not in fleet.runs:
        return None
    rules, state = workspace.github.rules.of(pull.base), _state_in_the_fleet(workspace, pull, head)
    if state.verdicts is None:
        rules = replace(rules, required_approvals=0, requires_last_push_approval=False)
    ci = workspace.github.ci.with_attempts(fleet.runs[head])
    facts = _facts_from(workspace, change, rules, ci, with_standing(state.verdicts or (), pull, state))
    if label and not facts.is_vouched_for and state.number:
        events, ci_of = fleet.events[head], lambda sha: fleet.runs.get(sha, CiRuns())
        pushes = partial(pushes_of, workspace, change)
        is_labelled = forks.is_labelled(workspace.scratch, change, label, events, ci_of, pushes)
        facts = replace(facts, is_vouched_for=is_labelled)
    return replace(facts, review_state=state)


def pushes_of(workspace: Workspace, change: Change) -> list[Push]:
    github, pull = workspace.github, change.require_pull()
    return github.once(("pushes", pull.number, change.head), lambda: github.reviews.pushes_to(pull))


def _facts_from(
    workspace: Workspace,
    change: Change,
    rules: BaseRules,
    ci: CiRuns,
    reviews: Sequence[Review],
    pusher: str | None = None,
) -> PullFacts:
    """What git adds to these, with no API call."""
    pull, target = change.require_pull(), change.target
    has_jobs = ci.workflows or any(each.is_a_job for each in ci.results)
    of_others = (each for each in approvals_among(reviews) if each.author != pusher)
    return PullFacts(
        pull=pull,
        rules=rules,
        ci=ci,
        reviews=reviews,
        outdated=outdated_approvals(workspace, target, reviews, rules),
        is_last_push_approved=not rules.requires_last_push_approval
        or any(stands(workspace, target, each, is_strict=True) for each in of_others),
        is_vouched_for=not pull.is_fork or forks.is_approved(workspace.scratch, change, reviews),
        jobs=workflow_jobs(workspace.scratch, [change.work.head_sha, target.base.sha]) if has_jobs else (),
        own_run=own_run(workspace.context),
        pushed_at=_committed_at(change),
    )


def _committed_at(change: Change) -> datetime | None:
    """No head arrives before it is made. Its author chooses this date, so one in the future does not count."""
    commit = change.commits.get(change.head)
    if not commit or commit.time > (clock.now() + _CLOCK_SKEW).timestamp():
        return None
    return datetime.fromtimestamp(max(commit.time, 0), UTC)


def _last_pusher(workspace: Workspace, change: Change) -> str | None:
    """Who pushed its last own commit. An update on top of that needs no approval."""
    updates = {change.head, *(commit.sha for commit in change.since_its_authors_push)}
    with_this_work = list(takewhile(lambda push: push.commit in updates, pushes_of(workspace, change)))
    return with_this_work[-1].actor if with_this_work else None


def _state_in_the_fleet(workspace: Workspace, pull: Pull, head: str) -> ReviewState:
    """The query's answers go by head, and two pull requests may have the same."""
    state = workspace.github.ci.fleet.review_states.get(head, ReviewState())
    return state if state.number in (None, pull.number) else ReviewState()


def _awaited(workspace: Workspace, change: Change, ci: CiRuns) -> list[CiResult]:
    """The checks that failed before an update, until CI starts on it. Without this, a repair could land unchecked."""
    has_started = ci.workflows or not all(map(is_our_status, ci.results))
    if has_started or not change.was_updated or change.head not in change.commits:
        return []
    return failed_checks(workspace, change.commits[change.head].parents[0], change.target.base)
