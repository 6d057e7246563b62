"""Delivers a run's verdicts. A refused write is a warning, never an error."""

from merge_gate.core.facts import Pull
from merge_gate.core.inputs import DeliveryInput
from merge_gate.core.standing import Verdict
from merge_gate.delivery.freshness import MovedOn, judge_again
from merge_gate.delivery.notice import Notice
from merge_gate.delivery.outbox import Outbox
from merge_gate.merging.workspace import Workspace

_MOST_JUDGEMENTS = 3


def deliver_one(workspace: Workspace, options: DeliveryInput, verdict: Verdict, pull: Pull | None) -> None:
    deliver(Outbox(workspace, options), verdict, pull)


def deliver(outbox: Outbox, verdict: Verdict, pull: Pull | None, *, may_have_comment: bool = True) -> None:
    """A pull request only ever hears about its present head and base, so one that has moved is judged again."""
    if not pull or not (pull.is_open or verdict.has_landed):
        outbox.attempt(lambda: outbox.set_status(verdict))
        return
    for _ in range(_MOST_JUDGEMENTS):
        try:
            Notice(outbox, verdict, pull).send(may_have_comment=may_have_comment)
            return
        except MovedOn as moved:
            newer = None
            with outbox.warning_only():
                newer = judge_again(outbox.workspace, verdict, pull, moved)
            if not newer:
                break
            verdict, may_have_comment = newer, True
    outbox.warn(f"PR #{pull.number} or its base has moved on from what was judged, so it was not told.")
