"""One verdict told to one pull request: label, commit status, comment and wake-up.

Each is written only if it is news, and an older verdict is never written over a newer one.
"""

from merge_gate.conflicts.judge import judge, run_trial
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base, Work
from merge_gate.model.github import WORKFLOW_BOT, Pull
from merge_gate.model.inputs import DeliveryInput
from merge_gate.notify.comment_state import Audience, CommentState
from merge_gate.notify.conversation import Conversation
from merge_gate.notify.news import News
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.verdict import Verdict, conflict_verdict
from merge_gate.notify.wording import dispatch_payload, mention_body, wake_marker
from merge_gate.repository.work import as_pull
from merge_gate.repository.workspace import Workspace

_MOST_JUDGEMENTS = 3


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


class _Notification(News):
    """Writes what is news."""

    _has_written = False

    def send(self, *, may_have_comment: bool) -> None:
        """The label goes on first and comes off last, so that a scan finds a delivery that was cut short."""
        notifier = self.notifier
        verdict = self.verdict
        if verdict.is_a_conflict:
            notifier.attempt(lambda: notifier.set_label(self.pull, True, self._before_writing))
        notifier.attempt(lambda: notifier.set_status(verdict, self._before_writing))
        if self._uses_comments(may_have_comment):
            has_commented = notifier.attempt(self._comment_and_wake)
            if not has_commented:
                return
        if verdict.has_tried_the_merge and not verdict.is_a_conflict:
            notifier.attempt(lambda: notifier.set_label(self.pull, False, self._before_writing))

    def _uses_comments(self, may_have_comment: bool) -> bool:
        options = self.options
        if self.verdict.directive:
            return bool(options.comment or options.mention or options.dispatch_event)
        return options.comment and (may_have_comment or bool(self.verdict.wait))

    def _before_writing(self) -> None:
        if not self._has_written:
            _require_current(self.notifier.workspace, self.verdict, self.pull)
        self._has_written = True

    def _comment_and_wake(self) -> None:
        conversation = self._conversation()
        state = self.next_state(conversation) if self.options.comment else self.stored_state(conversation)
        self.notifier.states[self.pull.number] = state or CommentState()
        is_ours_to_wake = not self.options.comment or self._comment(conversation)
        if self._has_written:  # a newer run may have written between our look and our write
            _require_current(self.notifier.workspace, self.verdict, self.pull)
        if is_ours_to_wake:
            self._escalate(conversation)
        if is_ours_to_wake and self.verdict.directive:
            self._wake(conversation)

    def _conversation(self) -> Conversation:
        seen = self.notifier.seen_conversations.get(self.pull.number)
        if seen and not self.has_news(seen):
            return seen
        return self.notifier.read_conversation(self.pull)

    def _comment(self, conversation: Conversation) -> bool:
        """False when a parallel run has just said the same, and so will do the waking."""
        conversation.remove_duplicates()
        body = self.changed_body(conversation)
        if not body:
            return True
        self._before_writing()
        if not conversation.comment and conversation.open(body):
            return True
        body = self.changed_body(conversation)  # a parallel run's comment may have come first
        if not body:
            return False
        before = conversation.state
        self.is_unannounced = bool(self.verdict.wait and before and not before.directive_id)
        conversation.edit(body)
        return True

    def _escalate(self, conversation: Conversation) -> None:
        if call := self.due_call(conversation):
            self._before_writing()
            # With nobody to name, it is worth a comment only on one that is meant to land.
            audience, needs_a_name = self._audience(conversation.state), not self.verdict.wait
            conversation.call_a_person(call, audience, self.pull, needs_a_name=needs_a_name)

    def _audience(self, state: CommentState | None) -> Audience:
        """A run on one pull request knows of no opt-in label, but the run that woke the agent did."""
        own = self.notifier.audience
        if own.names or own.label or not (state and state.audience):
            return own
        return state.audience

    def _wake(self, conversation: Conversation) -> None:
        """Sent first and noted after: a run that dies in between wakes an agent twice, which beats never."""
        notifier = self.notifier
        state = self.state_to_wake_for(conversation)
        due = mention, event, starts_the_clock = self.due_wake(conversation)
        if not any(due):
            return
        self._before_writing()
        if (mention or event) and not notifier.spend_wake(self.pull):
            return
        has_mentioned = not mention or notifier.attempt(lambda: self._mention(conversation, state, mention))
        has_dispatched = not event or notifier.attempt(lambda: self._dispatch(event))
        noted = state
        if event and has_dispatched:
            noted = noted.model_copy(update={"dispatched": state.wake_key})
        if starts_the_clock and has_mentioned and has_dispatched:
            noted = noted.model_copy(update={"woken_at": notifier.time})
        if noted != state and conversation.comment and self.options.comment:
            notifier.attempt(lambda: conversation.set_state(noted.model_copy(update={"audience": notifier.audience})))

    def _mention(self, conversation: Conversation, state: CommentState, names: str) -> None:
        url = conversation.comment.url if conversation.comment and self.options.comment else None
        conversation.say(mention_body(names, state, self.verdict, self.pull, url), wake_marker(state))
        if self.notifier.workspace.github.login == WORKFLOW_BOT:
            self.notifier.warn(
                "A comment made with the workflow's own token starts no workflow, so `mention` wakes only an agent "
                "that is a GitHub App. Use `dispatch-event`, or an App's token."
            )

    def _dispatch(self, event_type: str) -> None:
        self.notifier.workspace.github.dispatch(event_type, dispatch_payload(self.verdict, self.pull))
        if not self.options.comment:
            self.notifier.warn("With `comment` off nothing remembers a dispatch, so every run sends it again.")


class _MovedOn(Exception):
    """The pull request is no longer what was judged. `base` is None when git could not be asked."""

    def __init__(self, head_sha: str, base: Base | None) -> None:
        self.head_sha = head_sha
        self.base = base


def _require_current(workspace: Workspace, verdict: Verdict, pull: Pull) -> None:
    """Raises _MovedOn."""
    if verdict.has_landed:
        return
    head, base = _present_tips(workspace, pull)
    if head != verdict.head_sha:
        raise _MovedOn(head, base)
    if base and base.sha != verdict.base.sha and _is_outdated(workspace, verdict, base):
        raise _MovedOn(head, base)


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
    return conflict_verdict(judgement)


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
