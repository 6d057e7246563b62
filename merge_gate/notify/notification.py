"""One verdict told to one pull request: label, commit status, comment and wake-up.

Each is written only if it is news, and an older verdict is never written over a newer one.
"""

from dataclasses import replace
from typing import NamedTuple

from merge_gate.conflicts.judge import judge, run_trial
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base, Work
from merge_gate.model.github import WORKFLOW_BOT, Pull
from merge_gate.model.inputs import DeliveryInput
from merge_gate.notify.comment_notes import (
    NO_AGENT,
    RECORD,
    REPORT_TITLE,
    TRIED,
    UNPUSHED,
    WAITING,
    CommentNote,
    new_note,
    with_notes,
)
from merge_gate.notify.comment_state import Audience, CommentState, after_pause, after_timeout, next_state, restarted
from merge_gate.notify.conversation import Conversation
from merge_gate.notify.fixing import fixing_of
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.verdict import Verdict, conflict_verdict
from merge_gate.notify.waits import Wait, is_by_a_landing
from merge_gate.notify.wording import (
    Call,
    comment_body,
    dispatch_payload,
    giving_up_call,
    mention_body,
    no_agent_call,
    pause_call,
    stall_call,
    wake_marker,
)
from merge_gate.render.document import Heading, Paragraph
from merge_gate.repository.work import as_pull
from merge_gate.repository.workspace import Workspace

_MOST_JUDGEMENTS = 3


class _MovedOn(Exception):
    """The pull request is no longer what was judged. `base` is None when git could not be asked."""

    def __init__(self, head_sha: str, base: Base | None) -> None:
        self.head_sha = head_sha
        self.base = base


def deliver_one(workspace: Workspace, options: DeliveryInput, verdict: Verdict, pull: Pull | None) -> None:
    """A refused write is a warning, never an error."""
    deliver(Notifier(workspace, options), verdict, pull)


def deliver(notifier: Notifier, verdict: Verdict, pull: Pull | None, *, may_have_comment: bool = True) -> None:
    """A pull request only ever hears about its present head and base, so one that has moved is judged again."""
    if pull and pull.is_a_batch and verdict.is_a_conflict:
        return  # the next landing builds it anew
    # A batch hears nothing, but the base may require our status of it too.
    if not pull or pull.is_a_batch or not (pull.is_open or verdict.has_landed):
        notifier.attempt(lambda: notifier.set_status(verdict))
        return
    for _ in range(_MOST_JUDGEMENTS):
        try:
            _Notification(notifier, verdict, pull).send(may_have_comment=may_have_comment)
            return
        except _MovedOn as moved:
            newer = None
            notifier.seen_statuses = {}  # we may have written one since
            notifier.seen_conversations.pop(pull.number, None)
            with notifier.warning_only():
                newer = _judge_again(notifier.workspace, verdict, pull, moved)
            if not newer:
                break
            verdict = newer
            may_have_comment = True
    notifier.warn(f"PR #{pull.number} or its base has moved on from what was judged, so it was not told.")


def state_after(notifier: Notifier, present: CommentState | None, verdict: Verdict, pull: Pull) -> CommentState | None:
    state = next_state(present, verdict)
    if not (state and verdict.directive):
        return state
    state = after_pause(state, verdict, notifier.time)
    if state.has_woken and notifier.why_no_agent(pull, verdict):
        return restarted(state)
    return after_timeout(state, notifier.options.wake_timeout, notifier.time)


def is_awake(conversation: Conversation, state: CommentState) -> bool:
    """Whether an agent has been woken for this attempt."""
    return state.has_woken or conversation.has_said(wake_marker(state))


class _Wake(NamedTuple):
    """What is still to be done to wake an agent."""

    mention: str | None = None
    event: str | None = None
    starts_the_clock: bool = False


class _Notification:
    def __init__(self, notifier: Notifier, verdict: Verdict, pull: Pull) -> None:
        self._notifier = notifier
        self._options = notifier.options
        self._verdict = verdict
        self._pull = pull
        self._has_written = False
        # True if a landing has edited a comment that spoke of no failure. An edit notifies nobody.
        self._is_unannounced = False

    def send(self, *, may_have_comment: bool) -> None:
        """The label goes on first and comes off last, so that a scan finds a delivery that was cut short."""
        notifier = self._notifier
        verdict = self._verdict
        if verdict.is_a_conflict:
            notifier.attempt(lambda: notifier.set_label(self._pull, True, self._before_writing))
        notifier.attempt(lambda: notifier.set_status(verdict, self._before_writing))
        if self._uses_comments(may_have_comment):
            has_commented = notifier.attempt(self._comment_and_wake)
            if not has_commented:
                return
        if verdict.has_tried_the_merge and not verdict.is_a_conflict:
            notifier.attempt(lambda: notifier.set_label(self._pull, False, self._before_writing))

    def _uses_comments(self, may_have_comment: bool) -> bool:
        options = self._options
        if self._verdict.directive:
            return bool(options.comment or options.mention or options.dispatch_event)
        return options.comment and (may_have_comment or bool(self._verdict.wait))

    def _before_writing(self) -> None:
        if not self._has_written:
            self._require_current()
        self._has_written = True

    def _require_current(self) -> None:
        workspace, verdict = self._notifier.workspace, self._verdict
        if verdict.has_landed:
            return
        head, base = _present_tips(workspace, self._pull)
        if head != verdict.head_sha:
            raise _MovedOn(head, base)
        if base and base.sha != verdict.base.sha and _is_outdated(workspace, verdict, base):
            raise _MovedOn(head, base)

    def _comment_and_wake(self) -> None:
        conversation = self._conversation()
        state = self._next_state(conversation) if self._options.comment else self._stored_state(conversation)
        self._notifier.states[self._pull.number] = state or CommentState()
        is_ours_to_wake = not self._options.comment or self._comment(conversation)
        if self._has_written:  # a newer run may have written between our look and our write
            self._require_current()
        if is_ours_to_wake:
            self._escalate(conversation)
        if is_ours_to_wake and self._verdict.directive:
            self._wake(conversation)

    def _conversation(self) -> Conversation:
        seen = self._notifier.seen_conversations.get(self._pull.number)
        if seen and not self._has_news(seen):
            return seen
        return self._notifier.read_conversation(self._pull)

    def _has_news(self, conversation: Conversation) -> bool:
        if conversation.duplicates() or self._changed_body(conversation):
            return True
        if self._due_call(conversation):
            return True
        return bool(self._verdict.directive) and any(self._due(conversation))

    def _stored_state(self, conversation: Conversation) -> CommentState | None:
        """A run that keeps no comment still heeds a pause that `resolve` has left in one."""
        state = conversation.state
        return after_pause(state, self._verdict, self._notifier.time) if state else None

    def _next_state(self, conversation: Conversation) -> CommentState | None:
        state = state_after(self._notifier, conversation.state, self._verdict, self._pull)
        turns = self._notifier.turns
        if state and self._verdict.directive and turns is not None and self._options.wake == "next":
            return state.model_copy(update={"waits_for": turns.get(self._pull.number)})
        return state

    def _comment(self, conversation: Conversation) -> bool:
        """False when a parallel run has just said the same, and so will do the waking."""
        conversation.remove_duplicates()
        body = self._changed_body(conversation)
        if not body:
            return True
        self._before_writing()
        if not conversation.comment and conversation.open(body):
            return True
        body = self._changed_body(conversation)  # a parallel run's comment may have come first
        if not body:
            return False
        before = conversation.state
        self._is_unannounced = bool(self._verdict.wait and before and not before.directive_id)
        conversation.edit(body)
        return True

    def _changed_body(self, conversation: Conversation) -> str | None:
        state = self._next_state(conversation)
        verdict = replace(self._verdict, wait=self._wait(state))
        notes = self._next_notes(conversation, state, verdict.wait)
        has_new_notes = set(notes) != set(conversation.notes)
        if state and (state != conversation.state or _must_show_again(conversation, verdict, notes)):
            return comment_body(conversation.state, state, verdict, self._pull, notes)
        if not has_new_notes:
            return None
        if not (conversation.comment and state) or _shows_an_outdated_failure(state, verdict):
            return with_notes(f"{(state or CommentState()).as_line()}\n", notes)
        return with_notes(conversation.comment.body, notes)

    def _needs_a_fix(self) -> bool:
        return bool(self._verdict.directive) and self._pull.number not in self._notifier.needing_no_fix

    def _wait(self, state: CommentState | None) -> Wait | None:
        wait = self._verdict.wait
        if not (wait and self._needs_a_fix()):
            return wait
        fixing = fixing_of(self._notifier, self._pull, self._verdict, state)
        return wait.for_a_fix(fixing.must_act, fixing.waits_for)

    def _next_notes(
        self, conversation: Conversation, state: CommentState | None, wait: Wait | None
    ) -> list[CommentNote]:
        """The records stay. Any other note lasts while it is about this head, and this run knows no better."""
        verdict, head = self._verdict, self._verdict.head_sha
        notes = {note.kind: note for note in conversation.notes if note.kind != RECORD and note.commit == head}
        if state != conversation.state and not verdict.directive:
            notes.pop(UNPUSHED, None)
        if self._notifier.wakes_agents or not (state and state.directive_id):
            notes.pop(NO_AGENT, None)
        if why := self._notifier.why_no_agent(self._pull, verdict):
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
        return [*notes.values(), *(note for note in conversation.notes if note.kind == RECORD)]

    def _due_call(self, conversation: Conversation) -> Call | None:
        """What a person has still to be told."""
        state = conversation.state
        if not (self._options.comment and state):
            return None
        call = self._call_for_a_failure(state) if self._verdict.directive else None
        # An agent's push may clear whatever else is in its way.
        if not (call or (self._needs_a_fix() and self._notifier.wakes_agents)):
            call = stall_call(self._verdict.wait)
        is_left = self._is_unannounced or conversation.note(TRIED)
        if not call and is_left and self._needs_a_fix() and not self._notifier.wakes_agents:
            call = no_agent_call(state, self._verdict)
        return None if not call or conversation.has_told(call) else call

    def _call_for_a_failure(self, state: CommentState) -> Call | None:
        notifier = self._notifier
        is_supervised = notifier.wakes_agents or self._options.escalate
        if state.needs_a_person and is_supervised:
            return giving_up_call(state, self._verdict)
        # A run on one pull request follows its author's push, and our comment has told the author.
        if notifier.turns is None and not self._options.escalate and not state.pause:
            return None
        if notifier.why_no_agent(self._pull, self._verdict):
            is_told_elsewhere = notifier.is_told_on_an_older_pull(self._pull, self._verdict)
            return None if is_told_elsewhere else no_agent_call(state, self._verdict)
        return pause_call(state.pause) if state.pause and is_supervised else None

    def _escalate(self, conversation: Conversation) -> None:
        if call := self._due_call(conversation):
            self._before_writing()
            # With nobody to name, it is worth a comment only on one that is meant to land.
            audience, needs_a_name = self._audience(conversation.state), not self._verdict.wait
            conversation.call_a_person(call, audience, self._pull, needs_a_name=needs_a_name)

    def _audience(self, state: CommentState | None) -> Audience:
        """A run on one pull request knows of no opt-in label, but the run that woke the agent did."""
        own = self._notifier.audience
        if own.names or own.label or not (state and state.audience):
            return own
        return state.audience

    def _state_to_wake_for(self, conversation: Conversation) -> CommentState:
        if self._options.comment and conversation.state:
            return conversation.state
        stored = self._stored_state(conversation)
        return CommentState(directive_id=self._verdict.directive_id, pause=stored.pause if stored else None)

    def _due(self, conversation: Conversation) -> _Wake:
        notifier, options = self._notifier, self._options
        state = self._state_to_wake_for(conversation)
        is_timed = options.wake_timeout is not None and options.comment
        if state.needs_a_person or (is_timed and state.woken_at) or not notifier.has_the_turn(self._pull, state):
            return _Wake()
        if state.pause or notifier.is_left_to_its_author(self._pull, self._verdict.base):
            return _Wake()
        if notifier.why_no_agent(self._pull, self._verdict):
            return _Wake()
        has_a_matrix = notifier.turns is not None
        return _Wake(
            mention=None if conversation.has_said(wake_marker(state)) else options.mention,
            event=None if state.dispatched == state.wake_key else options.dispatch_event,
            starts_the_clock=is_timed and bool(has_a_matrix or options.mention or options.dispatch_event),
        )

    def _wake(self, conversation: Conversation) -> None:
        """Sent first and noted after: a run that dies in between wakes an agent twice, which beats never."""
        notifier = self._notifier
        state = self._state_to_wake_for(conversation)
        due = mention, event, starts_the_clock = self._due(conversation)
        if not any(due):
            return
        self._before_writing()
        if (mention or event) and not notifier.spend_wake(self._pull):
            return
        has_mentioned = not mention or notifier.attempt(lambda: self._mention(conversation, state, mention))
        has_dispatched = not event or notifier.attempt(lambda: self._dispatch(event))
        noted = state
        if event and has_dispatched:
            noted = noted.model_copy(update={"dispatched": state.wake_key})
        if starts_the_clock and has_mentioned and has_dispatched:
            noted = noted.model_copy(update={"woken_at": notifier.time})
        if noted != state and conversation.comment and self._options.comment:
            notifier.attempt(lambda: conversation.set_state(noted.model_copy(update={"audience": notifier.audience})))

    def _mention(self, conversation: Conversation, state: CommentState, names: str) -> None:
        url = conversation.comment.url if conversation.comment and self._options.comment else None
        conversation.say(mention_body(names, state, self._verdict, self._pull, url), wake_marker(state))
        if self._notifier.workspace.github.login == WORKFLOW_BOT:
            self._notifier.warn(
                "A comment made with the workflow's own token starts no workflow, so `mention` wakes only an agent "
                "that is a GitHub App. Use `dispatch-event`, or an App's token."
            )

    def _dispatch(self, event_type: str) -> None:
        self._notifier.workspace.github.dispatch(event_type, dispatch_payload(self._verdict, self._pull))
        if not self._options.comment:
            self._notifier.warn("With `comment` off nothing remembers a dispatch, so every run sends it again.")


def _must_show_again(conversation: Conversation, verdict: Verdict, notes: list[CommentNote]) -> bool:
    """Though the state is the same. What is shown of a failure depends on who must act, and a landing ends a wait."""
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


def _is_outdated(workspace: Workspace, verdict: Verdict, base: Base) -> bool:
    """A validation is too costly to repeat for every landing. Only its claim of a clean merge is checked again."""
    if verdict.topic == "conflict":
        return True
    claims_a_merge = verdict.topic == "ci" or (verdict.has_tried_the_merge and not verdict.directive)
    return claims_a_merge and bool(run_trial(workspace, Work(verdict.head_sha, verdict.head_sha), base)[1])


def _judge_again(workspace: Workspace, verdict: Verdict, pull: Pull, moved: _MovedOn) -> Verdict | None:
    if not moved.base or (verdict.topic == "validation" and moved.head_sha != verdict.head_sha):
        return None
    if verdict.wait and verdict.wait.opt_in and not verdict.directive:
        return None  # only a landing knows whether a new conflict needs anyone, and the push starts one
    judgement = judge(workspace, as_pull(Work(moved.head_sha, moved.head_sha), pull, workspace), moved.base)
    return conflict_verdict(judgement, judgement.as_task())


def _present_tips(workspace: Workspace, pull: Pull) -> tuple[str, Base | None]:
    """The pull request's head and its base, as the remote has them at this moment."""
    remote = workspace.remote
    if not remote:
        return pull.head_sha, None
    base_ref = f"refs/heads/{pull.base}"
    own_ref = f"refs/heads/{pull.head_ref}"
    refs = [base_ref, pull.git_ref]
    if not pull.is_fork:
        refs.append(own_ref)
    try:
        tips = remote.look_again(refs)
    except GateError as error:
        workspace.context.warn(f"Could not look at PR #{pull.number} again before writing. {error.message}")
        return pull.head_sha, None
    head = tips.get(pull.git_ref, pull.head_sha)
    # The pull request's ref follows a push to its branch only after a moment.
    if not pull.is_fork and tips.get(own_ref, head) != head:
        is_branch_behind = pull.git_ref in tips and workspace.scratch.is_ancestor(tips[own_ref], head)
        if not is_branch_behind:
            head = tips[own_ref]
    if base_ref not in tips:
        return head, None
    return head, Base(pull.base, tips[base_ref], remote.name)
