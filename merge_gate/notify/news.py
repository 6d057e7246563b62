"""What a pull request has yet to hear of a verdict: in our comment, a mention or a wake-up. It writes nothing."""

from dataclasses import replace
from typing import NamedTuple

from merge_gate.model.github import Pull
from merge_gate.notify.comment_notes import (
    NO_AGENT,
    RECORD,
    REPORT_TITLE,
    TRIED,
    UNPUSHED,
    WAITING,
    CommentNote,
    Wait,
    is_by_a_landing,
    new_note,
    with_notes,
)
from merge_gate.notify.comment_state import CommentState, after_pause, after_timeout, next_state, restarted
from merge_gate.notify.conversation import Conversation, body_without_verdict
from merge_gate.notify.fixing import fixing_of
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.verdict import Verdict
from merge_gate.notify.wording import (
    Call,
    comment_body,
    giving_up_call,
    no_agent_call,
    pause_call,
    stall_call,
    wake_marker,
)
from merge_gate.render.document import Heading, Paragraph


def state_after(notifier: Notifier, present: CommentState | None, verdict: Verdict, pull: Pull) -> CommentState | None:
    state = next_state(present, verdict)
    if not (state and verdict.directive):
        return state
    state = after_pause(state, verdict, notifier.time)
    if state.has_woken and notifier.why_no_agent(pull, verdict):
        return restarted(state)
    return after_timeout(state, notifier.options.wake_timeout, notifier.time)


class Wake(NamedTuple):
    """What is still to be done to wake an agent."""

    mention: str | None = None
    event: str | None = None
    starts_the_clock: bool = False


class News:
    def __init__(self, notifier: Notifier, verdict: Verdict, pull: Pull) -> None:
        self.notifier = notifier
        self.options = notifier.options
        self.verdict = verdict
        self.pull = pull
        # True if a landing has edited a comment that spoke of no failure. An edit notifies nobody.
        self.is_unannounced = False

    def has_news(self, conversation: Conversation) -> bool:
        if conversation.duplicates() or self.changed_body(conversation) or self.due_call(conversation):
            return True
        return bool(self.verdict.directive) and any(self.due_wake(conversation))

    def stored_state(self, conversation: Conversation) -> CommentState | None:
        """A run that keeps no comment still heeds a pause that `resolve` has left in one."""
        state = conversation.state
        return after_pause(state, self.verdict, self.notifier.time) if state else None

    def next_state(self, conversation: Conversation) -> CommentState | None:
        state = state_after(self.notifier, conversation.state, self.verdict, self.pull)
        turns = self.notifier.turns
        if state and self.verdict.directive and turns is not None and self.options.wake == "next":
            return state.model_copy(update={"waits_for": turns.get(self.pull.number)})
        return state

    def changed_body(self, conversation: Conversation) -> str | None:
        state = self.next_state(conversation)
        verdict = replace(self.verdict, wait=self._wait(state))
        notes = self._next_notes(conversation, state, verdict.wait)
        has_new_notes = set(notes) != set(conversation.notes)
        if state and (state != conversation.state or _must_show_again(conversation, verdict, notes)):
            return comment_body(conversation.state, state, verdict, self.pull, notes)
        if not has_new_notes:
            return None
        if not (conversation.comment and state) or _shows_an_outdated_failure(state, verdict):
            return body_without_verdict(state, notes)
        return with_notes(conversation.comment.body, notes)

    def _needs_a_fix(self) -> bool:
        return bool(self.verdict.directive) and self.pull.number not in self.notifier.needing_no_fix

    def _wait(self, state: CommentState | None) -> Wait | None:
        wait = self.verdict.wait
        if not (wait and self._needs_a_fix()):
            return wait
        fixing = fixing_of(self.notifier, self.pull, self.verdict, state)
        return wait.for_a_fix(fixing.must_act, fixing.waits_for)

    def _next_notes(
        self, conversation: Conversation, state: CommentState | None, wait: Wait | None
    ) -> list[CommentNote]:
        """The records stay. Any other note lasts while it is about this head, and this run knows no better."""
        verdict, head = self.verdict, self.verdict.head_sha
        notes = {note.kind: note for note in conversation.notes if note.kind != RECORD and note.commit == head}
        if state != conversation.state and not verdict.directive:
            notes.pop(UNPUSHED, None)
        if self.notifier.wakes_agents or not (state and state.directive_id):
            notes.pop(NO_AGENT, None)
        if why := self.notifier.why_no_agent(self.pull, verdict):
            notes[NO_AGENT] = new_note(NO_AGENT, head, [Heading("No agent is woken", "warning"), Paragraph(why)])
        present = conversation.note(WAITING)
        is_a_landings = bool(present and is_by_a_landing(present))
        if wait and (wait.opt_in or not is_a_landings):
            notes[WAITING] = wait.as_note(present)
        elif verdict.directive and state != conversation.state:
            notes.pop(WAITING, None)
        elif present and is_a_landings:  # only a landing knows what a new head waits for
            notes[WAITING] = present
        if verdict.has_landed:
            notes.clear()
        return [*notes.values(), *conversation.records]

    def due_call(self, conversation: Conversation) -> Call | None:
        """What a person has still to be told."""
        state = conversation.state
        if not (self.options.comment and state):
            return None
        call = self._call_for_a_failure(state) if self.verdict.directive else None
        # An agent's push may clear whatever else is in its way.
        if not (call or (self._needs_a_fix() and self.notifier.wakes_agents)):
            call = stall_call(self.verdict.wait)
        is_left = self.is_unannounced or conversation.note(TRIED)
        if not call and is_left and self._needs_a_fix() and not self.notifier.wakes_agents:
            call = no_agent_call(state, self.verdict)
        return None if not call or conversation.has_told(call) else call

    def _call_for_a_failure(self, state: CommentState) -> Call | None:
        notifier = self.notifier
        is_supervised = notifier.wakes_agents or self.options.escalate
        if state.needs_a_person and is_supervised:
            return giving_up_call(state, self.verdict)
        # A run on one pull request follows its author's push, and our comment has told the author.
        if notifier.turns is None and not self.options.escalate and not state.pause:
            return None
        if notifier.why_no_agent(self.pull, self.verdict):
            is_told_elsewhere = notifier.is_told_on_an_older_pull(self.pull, self.verdict)
            return None if is_told_elsewhere else no_agent_call(state, self.verdict)
        return pause_call(state.pause) if state.pause and is_supervised else None

    def state_to_wake_for(self, conversation: Conversation) -> CommentState:
        if self.options.comment and conversation.state:
            return conversation.state
        stored = self.stored_state(conversation)
        return CommentState(directive_id=self.verdict.directive_id, pause=stored.pause if stored else None)

    def due_wake(self, conversation: Conversation) -> Wake:
        notifier, options = self.notifier, self.options
        state = self.state_to_wake_for(conversation)
        is_timed = options.wake_timeout is not None and options.comment
        if state.needs_a_person or (is_timed and state.woken_at) or not notifier.has_the_turn(self.pull, state):
            return Wake()
        if state.pause or notifier.is_left_to_its_author(self.pull, self.verdict.base):
            return Wake()
        if notifier.why_no_agent(self.pull, self.verdict):
            return Wake()
        has_a_matrix = notifier.turns is not None
        return Wake(
            mention=None if conversation.has_said(wake_marker(state)) else options.mention,
            event=None if state.dispatched == state.wake_key else options.dispatch_event,
            starts_the_clock=is_timed and bool(has_a_matrix or options.mention or options.dispatch_event),
        )


def _must_show_again(conversation: Conversation, verdict: Verdict, notes: list[CommentNote]) -> bool:
    """Whether to rewrite a comment whose state is unchanged: who must act has changed, or it has landed."""
    present = conversation.note(WAITING)
    if not verdict.directive:
        return verdict.has_landed and present is not None
    if not (conversation.comment and conversation.state) or REPORT_TITLE not in conversation.comment.body:
        return True
    wanted = next((note for note in notes if note.kind == WAITING), None)
    return conversation.state.directive_id == verdict.directive_id and wanted != present


def _shows_an_outdated_failure(state: CommentState, verdict: Verdict) -> bool:
    """The state keeps a failure until its checks have passed. Its steps must not be offered for that long."""
    if not (state.directive_id and verdict.wait) or verdict.directive:
        return False
    return verdict.wait.must_act == "nobody" or state.head_sha != verdict.head_sha
