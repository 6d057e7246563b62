"""What a pull request that has opted in waits for, and who must act, as the note in our comment says it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from merge_gate.landing.change import Change, Testing
from merge_gate.landing.ci.results import FOR_CI_TO_START
from merge_gate.landing.reasons import Cause, Need, NextStep, Reason, deciding, next_step
from merge_gate.model.fingerprint import fingerprint
from merge_gate.model.reports import Actor
from merge_gate.model.text import shorten, some_of
from merge_gate.notify.comment_notes import WAITING, CommentNote, new_note
from merge_gate.render.document import Block, Bullets, Heading, Paragraph, with_code

# The verdict in our comment, or another note, tells of these. Their texts may quote a log or the agent's command.
FAULTS = frozenset(
    {
        Cause.CONFLICT,
        Cause.FAILED,
        Cause.CHECK_FAILED,
        Cause.BASE_FAILS,
        Cause.AGENT_FAILED,
        Cause.NOT_REPAIRED,
        Cause.REPAIRS_USED_UP,
    }
)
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
_WHO: dict[Actor, str] = {
    "nobody": "Nobody needs to act.",
    "agent": "An agent, or its author, must act.",
    "author": "Its author must act.",
    "maintainer": "A maintainer must act.",
}
_CHECKS = "its checks"
# A commit's id, a time of day, a number of minutes.
_MOVING_NUMBER = re.compile(r"\w*\d\w+|\w+\d\w*")
_DETAIL_CHARACTERS = 600
_MOST_DETAILS = 5


@dataclass(frozen=True)
class Wait:
    head_sha: str
    must_act: Actor
    # It ends the sentence "It waits for".
    waits_for: str
    # Why someone must act.
    details: Sequence[str] = ()
    # The checks that have not finished. It is no news that one of them has.
    checks: Sequence[str] = ()
    # For what only a person can clear, and nothing else would tell one of: that is said once for each such key.
    stall_key: str | None = None
    # Stands for the opt-in of the landing that says this, since two landings may share a repository. None in a scan.
    opt_in: str | None = None

    def for_a_fix(self, must_act: Actor, waits_for: str) -> "Wait":
        """For a broken pull request. Only whose turn it is can tell who must act."""
        if must_act == "nobody":
            return replace(self, must_act=must_act, waits_for=waits_for, details=(), checks=())
        return replace(self, must_act=must_act, waits_for="a fix", checks=())

    def as_note(self, present: CommentNote | None) -> CommentNote:
        """The present one, unless there is news."""
        head = self.head_sha if self.details else None
        details = [_MOVING_NUMBER.sub("", text) for text in self.details]
        marker = f"{marker_start(self.opt_in)}{fingerprint(self.must_act, self.waits_for, head, details)} -->\n"
        if present and present.markdown.endswith(marker):
            return present
        checks = f" ({some_of(self.checks, 6)})" if self.checks else ""
        blocks: list[Block] = [
            Heading("Not landed yet", "plain" if self.must_act == "nobody" else "warning"),
            Paragraph(f"It waits for {self.waits_for}{checks}. {_WHO[self.must_act]}"),
        ]
        if self.details:
            blocks.append(Bullets(list(map(with_code, self.details))))
        note = new_note(WAITING, self.head_sha or "unknown", blocks)
        return note._replace(markdown=f"{note.markdown}\n{marker}")


def marker_start(opt_in: str | None) -> str:
    return f"<!-- merge-gate-wait {opt_in or 'scan'} "


def is_by_a_landing(note: CommentNote) -> bool:
    return note.kind == WAITING and marker_start(None) not in note.markdown


def wait_of(change: Change, redact: Callable[[str], str], time: datetime, *, has_a_batch_ahead: bool = False) -> Wait:
    """What someone must do comes before what will pass by itself, since both can go on at once."""
    head, reasons = change.work.head_sha, change.state.reasons
    for_someone = [reason for reason in reasons if step_for(reason).must_act != "nobody"]
    if not for_someone:
        checks = [name for each in reasons if _is_for_a_check(each) for name in each.names if name != _CHECKS]
        return Wait(head, "nobody", _what_will_pass(change, has_a_batch_ahead=has_a_batch_ahead), checks=checks)
    first = deciding(for_someone)
    must_act, waits_for = step_for(first)
    if waits_for in (None, first.text):  # a whole sentence, which the details have
        waits_for = "a person"
    shown = [reason for reason in for_someone if reason.cause not in FAULTS]
    details = [shorten(redact(reason.text), _DETAIL_CHARACTERS) for reason in shown[:_MOST_DETAILS]]
    stalls = [reason for reason in shown if reason.cause not in _ORDINARY]
    return Wait(head, must_act, str(waits_for), details, stall_key=_stall_key(change, stalls, time))


def step_for(reason: Reason) -> NextStep:
    """One that has opted in, and is skipped all the same, does not come back by itself."""
    step = next_step([reason])
    if reason.need is Need.SKIP and step.must_act == "nobody":
        return NextStep("maintainer", reason.text)
    return step


def _is_for_a_check(reason: Reason) -> bool:
    return reason.cause in (Cause.CHECK_UNFINISHED, Cause.CHECK_MISSING)


def _what_will_pass(change: Change, *, has_a_batch_ahead: bool) -> str:
    """It does not name who is next. That changes with each landing, and would cost a write on every pull request."""
    reason = deciding(change.state.reasons)
    waits_for = step_for(reason).waits_for
    if _is_for_a_check(reason):
        return _CHECKS
    if waits_for and waits_for != reason.text:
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
