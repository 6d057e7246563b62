"""What a run of `land --all` has to tell each pull request that it has merged or left, and whose agent it may wake."""

from dataclasses import replace
from datetime import datetime
from functools import partial

from merge_gate.conflicts.judge import Judgement
from merge_gate.landing.assess.assessing import against_the_policy
from merge_gate.landing.assess.readiness import Readiness
from merge_gate.landing.batches.outcomes import read_history
from merge_gate.landing.change import Change
from merge_gate.landing.reasons import Cause, has_cause
from merge_gate.landing.run import BrokenBase, Run
from merge_gate.model.fingerprint import fingerprint
from merge_gate.model.inputs import DeliveryInput
from merge_gate.model.validation import BatchFailure
from merge_gate.notify.comment_notes import Wait
from merge_gate.notify.fixing import Fixing
from merge_gate.notify.fleet import read_fleet, read_recent_comments, supervise, verdict_of
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.settled import settled_at_their_turn
from merge_gate.notify.turns import JudgedPull, Lack, lack_of
from merge_gate.notify.verdict import conflict_verdict, fleet_validation_verdict, settled_verdict
from merge_gate.notify.waits import end_waits, tell_of_wait, wait_of
from merge_gate.notify.wording import broken_base_call, failing_base_call, stalled_batch_call


def supervise_landing(run: Run, options: DeliveryInput) -> dict[int, Fixing]:
    """Returns the broken pull requests, by number."""
    notifier = Notifier(run.workspace, options, run.request.only_label)
    left = [change for change in run.changes.values() if change.judgement]
    readiness = read_fleet(notifier, left, validates=True)
    opt_in = fingerprint((run.request.only_label or "").lower())
    waits = _waits(run, opt_in, notifier.time) if options.comment else {}
    settled = settled_at_their_turn(run, left)
    judged = [_landed(change) for change in run.landed_now if change.pull and change.state.status == "landed"]
    judged += [_left(run, each, readiness[each.id], waits.get(each), is_settled=each in settled) for each in left]
    unjudged = {change.pull: wait for change, wait in waits.items() if change.pull and not change.judgement}
    told = [*(each.pull for each in judged), *unjudged]
    read_recent_comments(notifier, told)
    for broken in run.broken_bases.values():
        _tell_of_a_broken_base(notifier, run, broken)
    fixing = supervise(notifier, judged, applies_rules=True)
    if not options.comment:
        return fixing
    if run.request.in_batches:
        notifier.attempt(partial(_tell_of_stalled_batches, notifier, run))
    for pull, wait in unjudged.items():
        notifier.attempt(partial(tell_of_wait, notifier, pull, wait))
    if not run.error:
        known = {change.pull.number for change in (*waits, *run.landed_now) if change.pull}
        notifier.attempt(partial(end_waits, notifier, run, opt_in, known))
    return fixing


def _waits(run: Run, opt_in: str, time: datetime) -> dict[Change, Wait]:
    """A run that has stopped early knows only that, which is no news for each pull request."""
    if run.error:
        return {}
    changes = [change for change in run.changes.values() if not change.has_landed]
    has_a_batch = any(has_cause(change.state.reasons, Cause.IN_A_BATCH) for change in changes)
    redact = run.workspace.context.redact
    return {
        change: replace(wait_of(change, redact, time, has_a_batch_ahead=has_a_batch), opt_in=opt_in)
        for change in changes
        if _has_opted_in(run, change)
    }


def _has_opted_in(run: Run, change: Change) -> bool:
    """One that was closed, or merged and then reverted, while we ran is left out."""
    reasons, label = change.state.reasons, run.request.only_label
    was_merged = any(each.id == change.id for broken in run.broken_bases.values() for each in broken.merged)
    if not change.pull or not change.pull.is_open or was_merged or has_cause(reasons, Cause.CLOSED):
        return False
    if label:
        return label.lower() in change.pull.labels
    # The config's rules opt it in. A draft or a hold has kept the landing from asking them.
    if change.error or has_cause(reasons, Cause.POLICY, Cause.NOTHING_NEW):
        return False
    return change.state.status != "skipped" or not against_the_policy(run.workspace, change, change.merged_tree)


def _landed(change: Change) -> JudgedPull:
    verdict = conflict_verdict(Judgement(change.work, change.target.base))
    return JudgedPull(change, replace(verdict, has_landed=True, is_ci_green=True))


def _left(run: Run, change: Change, readiness: Readiness, wait: Wait | None, *, is_settled: bool) -> JudgedPull:
    state, base = change.state, change.target.base
    is_blocked = state.status == "blocked"
    # A base that fails is no fault of a pull request.
    is_its_own = has_cause(state.reasons, Cause.FAILED) or change.has_only_a_clash
    validation = state.validation if is_its_own and state.validation and state.validation.failures else None
    if is_settled and validation:
        verdict = fleet_validation_verdict(validation, change.work, base, run.options.as_flags(), needs_the_rules=True)
    elif is_settled:
        verdict = replace(settled_verdict(change.work, base), is_ci_green=readiness.is_ci_green)
    else:
        verdict = verdict_of(change, validation, readiness, run.options.as_flags(), tells_of_ci=is_blocked)
    # A check that has not started on an author's own push may never start.
    may_never_start = has_cause(state.reasons, Cause.CHECK_MISSING) and not change.was_updated
    is_on_its_way = state.status == "waiting" and lack_of(change) is Lack.NOTHING and not may_never_start
    needs_a_fix = is_blocked and not (run.error or base.name in run.broken_bases)
    return JudgedPull(change, replace(verdict, wait=wait), is_on_its_way and not verdict.directive, needs_a_fix)


def _tell_of_stalled_batches(notifier: Notifier, run: Run) -> None:
    """Those of earlier runs too, whose comment may have failed."""
    for change in run.changes.values():
        if change.pull and change.last_own_commit:
            history = read_history(run.workspace.github, change.target.base.name)
            for batch, text in history.calls_on(change.last_own_commit).items():
                notifier.call_a_person(change.pull, stalled_batch_call(batch, run.workspace.context.redact(text)))


def _tell_of_a_broken_base(notifier: Notifier, run: Run, broken: BrokenBase) -> None:
    """On each pull request that was, or has to be, taken back. With none, on the oldest that the base holds up."""
    for change in broken.merged:
        notifier.call_a_person(change.require_pull(), broken_base_call(broken.base, broken.text, broken.revert))
    held = [each.pull for each in run.changes.values() if has_cause(each.state.reasons, Cause.BASE_FAILS)]
    pulls = [pull for pull in held if pull and pull.base == broken.base.name]
    if pulls and not broken.merged:
        # Only CI's message is sure to name checks alone. Another may quote a command.
        said = " ".join(check.message for check in broken.validation.failures if isinstance(check, BatchFailure))
        notifier.call_a_person(min(pulls, key=lambda pull: pull.number), failing_base_call(broken.base, said))
