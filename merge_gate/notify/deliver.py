"""Delivers a run's verdicts. A refused write is a warning, never an error."""

from merge_gate.model.github import Pull
from merge_gate.model.inputs import DeliveryInput
from merge_gate.notify.freshness import MovedOn, judge_again
from merge_gate.notify.notification import Notification
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.verdict import Verdict
from merge_gate.repository.workspace import Workspace

_MOST_JUDGEMENTS = 3


def deliver_one(workspace: Workspace, options: DeliveryInput, verdict: Verdict, pull: Pull | None) -> None:
    deliver(Notifier(workspace, options), verdict, pull)


def deliver(notifier: Notifier, verdict: Verdict, pull: Pull | None, *, may_have_comment: bool = True) -> None:
    """A pull request only ever hears about its present head and base, so one that has moved is judged again."""
    if not pull or not (pull.is_open or verdict.has_landed):
        notifier.attempt(lambda: notifier.set_status(verdict))
        return
    for _ in range(_MOST_JUDGEMENTS):
        try:
            Notification(notifier, verdict, pull).send(may_have_comment=may_have_comment)
            return
        except MovedOn as moved:
            newer = None
            notifier.seen_statuses = {}  # we may have written one since
            notifier.seen_conversations.pop(pull.number, None)
            with notifier.warning_only():
                newer = judge_again(notifier.workspace, verdict, pull, moved)
            if not newer:
                break
            verdict = newer
            may_have_comment = True
    notifier.warn(f"PR #{pull.number} or its base has moved on from what was judged, so it was not told.")
