"""Reads a fleet's CI, and tells each pull request its verdict, with no call for one that has nothing to hear."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from merge_gate.adapters.github.ci_answers import HeadsCi
from merge_gate.landing.assess.approvals import why_approved_again
from merge_gate.landing.assess.facts import PullFacts
from merge_gate.landing.assess.policy import demands_of
from merge_gate.landing.assess.readiness import Readiness, judge_readiness
from merge_gate.landing.batches.outcomes import members_of_open_batches
from merge_gate.landing.change import Change
from merge_gate.landing.ci.jobs import Job, workflow_jobs
from merge_gate.landing.ci.results import is_our_status, own_run
from merge_gate.landing.reasons import Cause, Need, Reason, has_cause
from merge_gate.landing.scan import BaseScan
from merge_gate.model.github import STATUS_CONTEXT, CiRuns, PostedStatus, Pull, Review
from merge_gate.model.inputs import LandingInput
from merge_gate.model.validation import Validation
from merge_gate.notify.comment_notes import WAITING, is_by_a_landing
from merge_gate.notify.commit_status import read_status
from merge_gate.notify.fixing import Fixing, fixing_of
from merge_gate.notify.news import state_after
from merge_gate.notify.notification import deliver
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.turns import JudgedPull, Lack, lack_of, take_turns
from merge_gate.notify.verdict import (
    Verdict,
    conflict_verdict,
    failed_ci_verdict,
    fleet_validation_verdict,
    name_failures,
    settled_verdict,
)
from merge_gate.notify.waits import wait_of
from merge_gate.notify.wording import wake_marker
from merge_gate.repository.workspace import Workspace

_RECENT_COMMENTS = 300


def read_fleet(
    notifier: Notifier, changes: Sequence[Change], *, validates: bool, is_a_scan: bool = False
) -> dict[str, Readiness]:
    """By id, for each pull request. A run that `validates` does not go by what an earlier validation found."""
    pulls = [change for change in changes if change.pull and change.is_judged]
    if not pulls:
        return {}
    workspace = notifier.workspace
    bases = {change.target.base.name for change in pulls}
    ci = HeadsCi()
    if not workspace.context.github_token:
        notifier.warn("CI was not read, since there is no token. The plan may hold changes whose checks have failed.")
    elif not is_a_scan and workspace.github.ci.fleet.runs:  # a landing has just read it
        ci = workspace.github.ci.fleet
    else:
        ci = workspace.github.ci.of_pulls([change.head for change in pulls], bases.pop() if len(bases) == 1 else None)
    if ci.error:
        notifier.warn(f"{ci.error.message} {ci.error.suggestion} The plan may hold changes whose checks have failed.")
        notifier.is_closed |= ci.error.is_rate_limit
    notifier.seen_statuses = ci.own_statuses
    jobs_on = cache(lambda base: workflow_jobs(workspace.scratch, [base]))
    found = {}
    for change in pulls:
        runs = ci.runs.get(change.head, CiRuns())
        jobs = jobs_on(change.target.base.sha) if runs.results else ()
        found[change.id] = _readiness_by(workspace, change, runs, jobs, ci.reviews.get(change.head, ()))
        if not validates and (posted := ci.own_statuses.get(change.head)):
            found[change.id] = _with_our_failures(found[change.id], posted)
        if is_a_scan and change.head in ci.runs:  # a landing has judged the approvals itself
            with notifier.warning_only():
                lacking = why_approved_again(
                    workspace, change.target, ci.reviews.get(change.head), may_regenerate=False
                )
                found[change.id] = replace(found[change.id], reasons=(*lacking, *found[change.id].reasons))
    return found


def _readiness_by(
    workspace: Workspace, change: Change, ci: CiRuns, jobs: Sequence[Job], reviews: Sequence[Review]
) -> Readiness:
    """As far as these can tell, with no API call, and so without the base's rules."""
    pull = change.require_pull()
    facts = PullFacts(
        replace(pull, is_in_native_stack=False, merge_state=None),  # only `land` is stopped by these
        # Our own status may speak of a conflict that is gone, and is about to be brought up to date.
        ci=replace(ci, results=tuple(each for each in ci.results if not is_our_status(each))),
        reviews=reviews,
        jobs=jobs,
        own_run=own_run(workspace.context),
        pushed_at=pull.updated_at,  # its head was pushed no later than that
        needs_resolving=change.needs_resolving,
    )
    return judge_readiness(facts, demands_of(LandingInput(), workspace.config(change.target.base).land))


def supervise_scan(
    notifier: Notifier, scans: Sequence[BaseScan], readiness: Mapping[str, Readiness], flags: str
) -> dict[int, Fixing]:
    """Returns the broken pull requests, by number. `flags` are those that `validate` needs to repeat the checks."""
    if pulls := [change.pull for scan in scans for change in scan.changes if change.pull]:
        read_recent_comments(notifier, pulls)
    # Whatever a member conflicts in is settled in its batch, which an agent's push would drop.
    members = members_of_open_batches(notifier.workspace.github) if pulls else set()
    judged = []
    for scan in scans:
        landing = {scan.clean.changes[position] for position in scan.plan.land}
        for change in scan.changes:
            # One that landed earlier and conflicts now needs no fix, but must not be told that it merges.
            if not change.pull or (change.has_nothing_to_land and change.conflicts):
                continue
            if change.pull.number in members and change.needs_resolving:
                continue
            validation = None
            # One that fails only after another change has another cause, and is not at fault.
            if has_cause(change.state.reasons, Cause.FAILED) or (change.clashes and not scan.needs_nobody(change)):
                validation = change.state.validation
            elif change in landing and scan.validation and not scan.validation.failures:
                validation = scan.validation
            tells_of_ci = notifier.options.wake == "next" and not change.has_nothing_to_land
            verdict = verdict_of(change, validation, readiness[change.id], flags, tells_of_ci=tells_of_ci)
            if verdict.is_a_conflict and scan.needs_nobody(change) and _waits_to_land(notifier, change.pull):
                verdict = settled_verdict(change.work, change.target.base)  # or we would undo what the landing wrote
            elif has_cause(change.state.reasons, Cause.APPROVAL_OUTDATED) and not verdict.directive:
                verdict = replace(verdict, wait=wait_of(change, notifier.workspace.context.redact, notifier.time))
            is_ahead = (change in landing and lack_of(change) is Lack.NOTHING) or change.has_nothing_to_land
            judged.append(JudgedPull(change, verdict, is_ahead))
    return supervise(notifier, judged)


def _waits_to_land(notifier: Notifier, pull: Pull) -> bool:
    seen = notifier.seen_conversations.get(pull.number)
    note = seen.note(WAITING) if seen else None
    return note is not None and is_by_a_landing(note)


def verdict_of(
    change: Change, validation: Validation | None, readiness: Readiness, flags: str, *, tells_of_ci: bool
) -> Verdict:
    judgement = change.judgement
    assert judgement
    if validation and not judgement.conflicts:
        verdict = fleet_validation_verdict(validation, judgement.work, judgement.base, flags)
        if change.clashes:  # a fix that meets a new clash, on a newer base, has not failed
            verdict = replace(verdict, ancestor=change.ancestors[0])
    elif readiness.failed and tells_of_ci and not judgement.conflicts:
        verdict = failed_ci_verdict(readiness.failed, judgement.work, judgement.base)
    else:
        verdict = conflict_verdict(judgement)
    texts = {reason.cause: reason.text for reason in change.state.reasons}
    used_up = texts.get(Cause.REPAIRS_USED_UP)
    return replace(verdict, is_ci_green=readiness.is_ci_green, used_up=used_up, retried_head=change.head_before_retry)


def _with_our_failures(readiness: Readiness, posted: PostedStatus) -> Readiness:
    """An earlier validation that failed on this head counts as a failed check."""
    failed = read_status(posted).failed
    if not failed:
        return readiness
    reasons = (*readiness.reasons, Reason(Need.ACT, Cause.CHECK_FAILED, f"{name_failures(failed)}.", failed))
    return replace(readiness, reasons=reasons, failed=(*readiness.failed, (STATUS_CONTEXT, posted.link)))


def supervise(notifier: Notifier, judged: Sequence[JudgedPull], *, applies_rules: bool = False) -> dict[int, Fixing]:
    """Returns the broken pull requests, by number. Call `read_recent_comments` first."""
    notifier.turns = {}
    notifier.needing_no_fix = {each.pull.number for each in judged if not each.needs_a_fix}
    broken = sorted((each for each in judged if each.verdict.directive), key=lambda each: each.pull.number)
    sound = [each for each in judged if not each.verdict.directive]
    _read_older_comments(notifier, judged)
    if notifier.options.wake == "next":
        wakeable, at_work = _agents_to_wake(notifier, broken)
        with notifier.warning_only():
            notifier.turns = take_turns(notifier.workspace, judged, wakeable, at_work, applies_rules=applies_rules)
    for each in (*broken, *sound):  # the broken ones first, in case the rate limit runs out
        deliver(notifier, each.verdict, each.pull, may_have_comment=_may_have_comment(notifier, each))
    return {
        each.pull.number: fixing_of(notifier, each.pull, each.verdict, notifier.states.get(each.pull.number))
        for each in broken
        if each.needs_a_fix
    }


def read_recent_comments(notifier: Notifier, pulls: Sequence[Pull]) -> None:
    """Keeps the conversation of each pull request for which they show our comment, or that there is none."""
    if notifier.is_closed or not notifier.options.comment:
        return
    with notifier.warning_only():
        notifier.recent_comments = notifier.workspace.github.comments.recent(_RECENT_COMMENTS)
        for pull in pulls:
            conversation = notifier.conversation_of(pull.number, notifier.recent_comments.get(pull.number, []))
            if _are_all_recent(notifier) or conversation.comment:
                notifier.seen_conversations[pull.number] = conversation


def _are_all_recent(notifier: Notifier) -> bool:
    return sum(map(len, notifier.recent_comments.values())) < _RECENT_COMMENTS


def _read_older_comments(notifier: Notifier, judged: Sequence[JudgedPull]) -> None:
    """In a busy repository, each pull request that has waited for a while would otherwise cost a call in every run."""
    if notifier.is_closed or _are_all_recent(notifier):
        return
    numbers = []
    for each in judged:
        wait = each.verdict.wait
        may_have_more = each.verdict.directive or (wait and wait.stall_key)  # a mention, or a call for a person
        if may_have_more or (wait and each.pull.number not in notifier.seen_conversations):
            numbers.append(each.pull.number)
    if len(numbers) < 2:
        return
    for number, comments in notifier.workspace.github.comments.on_each(numbers).items():
        notifier.seen_conversations[number] = notifier.conversation_of(number, comments)


def _may_have_comment(notifier: Notifier, judged: JudgedPull) -> bool:
    """Whether a comment may still speak of a failure or a wait. The label shows most failures, unless it is gone."""
    label, pull = notifier.options.label, judged.pull
    if label and label.lower() in pull.labels:
        return True
    if seen := notifier.seen_conversations.get(pull.number):
        return seen.comment is not None
    return judged.verdict.has_landed or not label


def _agents_to_wake(notifier: Notifier, broken: Sequence[JudgedPull]) -> tuple[set[int], set[int]]:
    """The numbers of those that an agent may fix, and of those among them whose agent is at work."""
    wakeable, at_work = set(), set()
    for each in broken:
        pull, verdict = each.pull, each.verdict
        if not each.needs_a_fix or notifier.is_left_to_its_author(pull, verdict.base):
            continue
        if notifier.why_no_agent(pull, verdict):
            continue
        if notifier.options.posts_directives and pull.number not in notifier.seen_conversations:
            notifier.attempt(partial(notifier.keep_conversation, pull))
        conversation = notifier.seen_conversations.get(pull.number)
        state = state_after(notifier, conversation.state, verdict, pull) if conversation else None
        if state and (state.needs_a_person or state.pause):
            continue
        wakeable.add(pull.number)
        if conversation and state and (state.has_woken or conversation.has_said(wake_marker(state))):
            at_work.add(pull.number)
    return wakeable, at_work
