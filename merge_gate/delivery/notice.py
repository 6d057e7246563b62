"""One verdict told to one pull request: label, commit status, comment and wake-up, each only if it is news."""

from merge_gate.core.facts import WORKFLOW_BOT, Pull
from merge_gate.core.standing import Standing, Verdict, next_standing
from merge_gate.delivery.freshness import require_current
from merge_gate.delivery.outbox import Outbox
from merge_gate.delivery.thread import Thread
from merge_gate.delivery.wording import comment_body, dispatch_payload, mention_body, wake_marker


class Notice:
    def __init__(self, outbox: Outbox, verdict: Verdict, pull: Pull) -> None:
        self._outbox = outbox
        self._options = outbox.options
        self._verdict = verdict
        self._pull = pull
        self._has_written = False

    def send(self, *, may_have_comment: bool) -> None:
        """The label goes on first and comes off last, so that a scan finds a delivery that was cut short."""
        outbox, options, verdict = self._outbox, self._options, self._verdict
        conflicts = bool(verdict.directive) and verdict.topic == "conflict"
        if conflicts:
            outbox.attempt(lambda: outbox.set_label(self._pull, True, self._before_writing))
        outbox.attempt(lambda: outbox.set_status(verdict, self._before_writing))
        if verdict.directive:
            converses = bool(options.comment or options.mention or options.dispatch_event)
        else:
            converses = options.comment and may_have_comment
        if (not converses or outbox.attempt(self._converse)) and verdict.has_tried_the_merge and not conflicts:
            outbox.attempt(lambda: outbox.set_label(self._pull, False, self._before_writing))

    def _before_writing(self) -> None:
        if not self._has_written:
            require_current(self._outbox.workspace, self._verdict, self._pull)
        self._has_written = True

    def _converse(self) -> None:
        thread = Thread(self._outbox.workspace.hub, self._pull.number)
        standing = next_standing(thread.standing, self._verdict) if self._options.comment else thread.standing
        self._outbox.needs_a_person[self._pull.number] = bool(standing and standing.needs_a_person)
        is_ours_to_wake = not self._options.comment or self._comment(thread)
        if self._has_written:  # a newer run may have written between our look and our write
            require_current(self._outbox.workspace, self._verdict, self._pull)
        if self._verdict.directive and is_ours_to_wake:
            self._wake(thread)

    def _comment(self, thread: Thread) -> bool:
        """False when a parallel run has just said the same, and so will do the waking."""
        thread.remove_duplicates()
        if not (body := self._news(thread)):
            return True
        self._before_writing()
        if not thread.comment and thread.open(body):
            return True
        if not (body := self._news(thread)):
            return False
        thread.edit(body)
        return True

    def _news(self, thread: Thread) -> str | None:
        standing = next_standing(thread.standing, self._verdict)
        return comment_body(standing, self._verdict, self._pull) if standing and standing != thread.standing else None

    def _wake(self, thread: Thread) -> None:
        options = self._options
        standing = (thread.standing if options.comment else None) or Standing(directive_id=self._verdict.directive_id)
        mention = None if thread.has_said(wake_marker(standing)) else options.mention
        event = None if standing.dispatched == standing.wake_key else options.dispatch_event
        if not (mention or event) or standing.needs_a_person or (self._pull.is_fork and not options.allow_forks):
            return
        self._before_writing()
        if not self._outbox.spend_wake(self._pull):
            return
        if mention:
            self._outbox.attempt(lambda: self._mention(thread, standing, mention))
        if event:
            self._outbox.attempt(lambda: self._dispatch(thread, standing, event))

    def _mention(self, thread: Thread, standing: Standing, names: str) -> None:
        url = thread.comment.url if thread.comment and self._options.comment else None
        thread.say(mention_body(names, standing, self._verdict, self._pull, url), wake_marker(standing))
        if self._outbox.workspace.hub.login == WORKFLOW_BOT:
            self._outbox.warn(
                "A comment made with the workflow's own token starts no workflow, so `mention` wakes only an agent "
                "that is a GitHub App. Use `dispatch-event`, or an App's token."
            )

    def _dispatch(self, thread: Thread, standing: Standing, event_type: str) -> None:
        # Sent first and noted after: a run that dies in between wakes an agent twice, which beats never.
        self._outbox.workspace.hub.dispatch(event_type, dispatch_payload(self._verdict, self._pull))
        if thread.comment and self._options.comment:
            line = standing.model_copy(update={"dispatched": standing.wake_key}).as_line()
            thread.edit(line + "\n" + thread.comment.body.partition("\n")[2])
        else:
            self._outbox.warn("With `comment` off nothing remembers a dispatch, so every run sends it again.")
