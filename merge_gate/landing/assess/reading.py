"""Reads one pull request's facts: in full, or as far as the query for the whole fleet shows them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING

from merge_gate.adapters.github.errors import GitHubError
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

if TYPE_CHECKING:
    from merge_gate.adapters.github.ci_answers import HeadsCi

_BASE_CHANGES = ("base_ref_changed", "automatic_base_change_succeeded")
_OWNERS_FILES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_CLOCK_SKEW = timedelta(minutes=10)


def fleet_ci(workspace: Workspace, *, afresh: bool = False) -> "HeadsCi":
    """Of every open pull request, from one query."""
    from merge_gate.adapters.github.ci import read_ci

    github = workspace.github
    return github.once("fleet", lambda: read_ci(github, []), afresh=afresh)


def facts_in_full(workspace: Workspace, change: Change, pull: Pull, label: str | None) -> PullFacts:
    """Five API calls, and one more for each rule or event that calls for it. The base's rules are read once a run."""
    from merge_gate.adapters.github.ci import read_ci
    from merge_gate.adapters.github.reviews import is_signed
    from merge_gate.adapters.github.rules import base_rules, rules_in_force

    github, scratch, head = workspace.github, workspace.scratch, change.work.head_sha

    def ci_of(commit: str) -> CiRuns:
        return read_ci(github, [commit], in_full=True).runs[commit]

    ci, base_changed_at = ci_of(head), None
    if not pull.is_just_retargeted and any(each.outcome == "passed" for each in ci.results):
        base_changed_at = forks.last_time(event for event in github.events(pull) if event.kind in _BASE_CHANGES)
    last_seen, rules = github.pull_as_last_seen(pull.number), base_rules(github, pull.base)
    reviews, state = read_reviews(workspace, pull, afresh=True), ReviewState()
    # Hidden protection that is met with no review asks for none.
    if reviews or replace(rules, is_hidden=rules.is_hidden and not last_seen.meets_every_rule).may_concern_reviews:
        state = _read_review_state(workspace, pull, head)
    pusher = _last_pusher(workspace, change) if rules.requires_last_push_approval and reviews else None
    facts = _facts_from(workspace, change, rules, ci, with_standing(reviews, pull, state), pusher)
    if label and not facts.is_vouched_for:
        events, pushes = github.events(pull), partial(pushes_of, workspace, change)
        is_labelled = forks.is_labelled(
            scratch, change, label, events, lambda sha: ci if sha == head else ci_of(sha), pushes
        )
        facts = replace(facts, is_vouched_for=is_labelled)
    # Whether a rule can be bypassed costs a call, and matters only for one that we may be unable to judge.
    may_be_unjudged = rules.others or rules.requires_signatures or rules.requires_last_push_approval
    may_be_unjudged = may_be_unjudged or rules.requires_code_owners or rules.requires_resolved_threads
    owners_files = [f"{change.target.base.sha}:{path}" for path in _OWNERS_FILES if rules.requires_code_owners]
    return replace(
        facts,
        pull=last_seen,
        awaited=_awaited(workspace, change, ci),
        base_changed_at=base_changed_at,
        review_state=state,
        in_force=rules_in_force(github, pull.base) if may_be_unjudged else RulesInForce(rules, rules, BaseRules()),
        has_code_owners=bool(scratch.find_entries(owners_files)),
        is_signed=is_signed(github, pull.number) if rules.requires_signatures else None,
    )


def facts_at_a_glance(workspace: Workspace, change: Change, label: str | None) -> PullFacts | None:
    """None if the query lacks its head. Where the query lacks its reviews, they are taken to be in order."""
    from merge_gate.adapters.github.rules import base_rules

    pull, head, fleet = change.pull, change.work.head_sha, fleet_ci(workspace)
    assert pull
    if head not in fleet.runs:
        return None
    rules, state = base_rules(workspace.github, pull.base), _state_in(fleet, pull, head)
    if state.verdicts is None:
        rules = replace(rules, required_approvals=0, requires_last_push_approval=False)
    ci = _with_attempts(workspace, fleet.runs[head])
    facts = _facts_from(workspace, change, rules, ci, with_standing(state.verdicts or (), pull, state))
    if label and not facts.is_vouched_for and state.number:
        events, ci_of = fleet.events[head], lambda sha: fleet.runs.get(sha, CiRuns())
        pushes = partial(pushes_of, workspace, change)
        is_labelled = forks.is_labelled(workspace.scratch, change, label, events, ci_of, pushes)
        facts = replace(facts, is_vouched_for=is_labelled)
    return replace(facts, review_state=state)


def read_reviews(workspace: Workspace, pull: Pull, *, afresh: bool = False) -> list[Review]:
    from merge_gate.adapters.github.reviews import list_reviews

    github = workspace.github
    return github.once(("reviews", pull.number), lambda: list_reviews(github, pull.number), afresh=afresh)


def pushes_of(workspace: Workspace, change: Change) -> list[Push]:
    from merge_gate.adapters.github.reviews import read_pushes

    github, pull = workspace.github, change.pull
    assert pull
    return github.once(("pushes", pull.number, change.head), lambda: read_pushes(github, pull))


def _facts_from(
    workspace: Workspace,
    change: Change,
    rules: BaseRules,
    ci: CiRuns,
    reviews: Sequence[Review],
    pusher: str | None = None,
) -> PullFacts:
    """What git adds to these, with no API call."""
    pull, target = change.pull, change.target
    assert pull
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
    updates, head = {change.head}, change.head
    while head != change.last_own_commit and head in change.commits:
        head = change.commits[head].parents[0]
        updates.add(head)
    with_this_work = list(takewhile(lambda push: push.commit in updates, pushes_of(workspace, change)))
    return with_this_work[-1].actor if with_this_work else None


def _read_review_state(workspace: Workspace, pull: Pull, head: str) -> ReviewState:
    from merge_gate.adapters.github.reviews import read_review_state

    return read_review_state(workspace.github, pull.number) or _state_in(fleet_ci(workspace), pull, head)


def _state_in(fleet: "HeadsCi", pull: Pull, head: str) -> ReviewState:
    """Two pull requests may have one head."""
    state = fleet.review_states.get(head, ReviewState())
    return state if state.number in (None, pull.number) else ReviewState()


def _with_attempts(workspace: Workspace, ci: CiRuns) -> CiRuns:
    """An older server's query does not say whether a run that failed has been run again."""
    from merge_gate.adapters.github.ci_rest import read_attempts

    def read() -> dict[int, int]:
        try:
            return read_attempts(workspace.github)
        except GitHubError:
            return {}  # a full read reports it

    if all(run.attempt or run.outcome != "failed" for run in ci.workflows):
        return ci
    attempts = workspace.github.once("attempts", read)
    runs = {run.id: replace(run, attempt=attempts.get(run.id)) for run in ci.workflows}
    results = [replace(each, workflow=runs[each.workflow.id]) if each.workflow else each for each in ci.results]
    return CiRuns(tuple(results), tuple(runs.values()))


def _awaited(workspace: Workspace, change: Change, ci: CiRuns) -> list[CiResult]:
    """Only CI can show that a repair has mended it. Where no check is required, nothing else would wait for that."""
    has_started = ci.workflows or not all(map(is_our_status, ci.results))
    if has_started or change.head == change.last_own_commit or change.head not in change.commits:
        return []
    return failed_checks(workspace, change.commits[change.head].parents[0], change.target.base)
