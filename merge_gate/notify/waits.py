"""What a pull request that has opted in waits for, and who must act, as the note in our comment says it."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import partial

from merge_gate.landing.change import Change, Testing
from merge_gate.landing.ci.results import FOR_CI_TO_START
from merge_gate.landing.reasons import FAULTS, Cause, Reason, deciding, step_for
from merge_gate.landing.run import Run
from merge_gate.model.github import Pull
from merge_gate.model.text import shorten
from merge_gate.notify.comment_notes import WAITING, Wait, marker_start, new_note
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.wording import landed_heading, stall_call
from merge_gate.render.document import Paragraph

# People have chosen these, or GitHub asks them itself. So nobody is called for one.
_ORDINARY = {
    Cause.DRAFT,
    Cause.HOLD,
    Cause.BATCH_ON_HOLD,
    Cause.POLICY,
    Cause.NOTHING_NEW,
    Cause.CHANGES_REQUESTED,
    Cause.APPROVALS_MISSING,
    Cause.APPROVAL_OUTDATED,
    Cause.RULE_UNMET,
}
_CHECKS = "its checks"
_DETAIL_CHARACTERS = 600
_MOST_DETAILS = 5


def wait_of(change: Change, redact: Callable[[str], str], time: datetime, *, has_a_batch_ahead: bool = False) -> Wait:
    """What someone must do comes before what will pass by itself, since both can go on at once."""
    head, reasons = change.work.head_sha, change.state.reasons
    for_someone = [reason for reason in reasons if step_for(reason, has_opted_in=True).must_act != "nobody"]
    if not for_someone:
        checks = [name for each in reasons if _is_for_a_check(each) for name in each.names if name != _CHECKS]
        return Wait(head, "nobody", _what_will_pass(change, has_a_batch_ahead=has_a_batch_ahead), checks=checks)
    must_act, waits_for = step_for(deciding(for_someone), has_opted_in=True)
    shown = [reason for reason in for_someone if reason.cause not in FAULTS]
    details = [shorten(redact(reason.text), _DETAIL_CHARACTERS) for reason in shown[:_MOST_DETAILS]]
    stalls = [reason for reason in shown if reason.cause not in _ORDINARY]
    return Wait(head, must_act, waits_for or "a person", details, stall_key=_stall_key(change, stalls, time))


def _is_for_a_check(reason: Reason) -> bool:
    return reason.cause in (Cause.CHECK_UNFINISHED, Cause.CHECK_MISSING)


def _what_will_pass(change: Change, *, has_a_batch_ahead: bool) -> str:
    """It does not name who is next. That changes with each landing, and would cost a write on every pull request."""
    reason = deciding(change.state.reasons)
    if _is_for_a_check(reason):
        return _CHECKS
    if waits_for := step_for(reason).waits_for:
        return waits_for
    if isinstance(change.state, Testing) or change.has_failed_ci:  # which have just been started again
        return _CHECKS
    return "the next batch" if has_a_batch_ahead else "its turn"


def _stall_key(change: Change, stalls: Sequence[Reason], time: datetime) -> str | None:
    """An update of ours does not make an old obstacle news. But each head's checks can time out anew."""
    if not stalls or (change.error and change.error.recoverable):
        return None
    cause = stalls[0].cause
    updated_at = change.pull.updated_at if change.pull else None
    if cause is Cause.UNTESTED and updated_at and time - updated_at < FOR_CI_TO_START:
        return None
    head = change.work.head_sha
    if cause is not Cause.CHECK_TIMED_OUT:
        head = change.last_own_commit or head
    return f"{head}-{cause.name.lower()}"


def tell_of_wait(notifier: Notifier, pull: Pull, wait: Wait) -> None:
    """For one that gets no verdict, since it could not be merged at all."""
    call = stall_call(wait)
    seen = notifier.seen_conversations.get(pull.number)
    if seen and seen.note(WAITING) == wait.as_note(seen.note(WAITING)) and (not call or seen.has_told(call)):
        return
    conversation = notifier.read_conversation(pull)
    conversation.put_note(wait.as_note(conversation.note(WAITING)))
    if call:
        conversation.call_a_person(call, notifier.audience, pull)


def end_waits(notifier: Notifier, run: Run, opt_in: str, waiting: Collection[int]) -> None:
    """For those that someone else has merged, closed or opted out, and those whose landing was not told."""
    github, marker = run.workspace.github, marker_start(opt_in)
    numbers = []
    for number, comments in notifier.recent_comments.items():
        if number not in waiting and any(marker in comment.body for comment in comments):
            note = notifier.conversation_of(number, comments).note(WAITING)
            if note and marker in note.markdown:
                numbers.append(number)
    if numbers and run.workspace.inputs.base:  # those for another base are not this run's
        others = {pull.number for pull in github.open_pulls() if f"#{pull.number}" not in run.changes}
        numbers = [number for number in numbers if number not in others]
    for number in numbers:
        notifier.attempt(partial(_end_wait, notifier, run, number))


def _end_wait(notifier: Notifier, run: Run, number: int) -> None:
    pull = run.workspace.github.pull(number)
    if pull.is_open and f"#{number}" not in run.changes:
        return  # it was reopened while we ran
    conversation = notifier.read_conversation(pull)
    present = conversation.note(WAITING)
    if not present:
        return
    if pull.merged_sha or run.has_landed(f"#{number}") or conversation.has_been_told_of_a_landing:
        conversation.replace_verdict(new_note(WAITING, present.commit, [landed_heading(pull.base)]))
        return
    why = "It is no longer opted in" if pull.is_open else "It was closed"
    conversation.put_note(new_note(WAITING, present.commit, [Paragraph(f"{why}, so merge-gate will not land it.")]))
