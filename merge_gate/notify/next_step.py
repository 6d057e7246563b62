"""What a pull request that is not ready waits for, and who must act, in the few words of a table."""

from collections.abc import Sequence
from typing import NamedTuple

from merge_gate.landing.readiness import Cause, Need, Reason
from merge_gate.model.fleet import Actor
from merge_gate.model.text import some_of


class NextStep(NamedTuple):
    must_act: Actor
    waits_for: str | None


# The braces stand for the reason's names.
_STEPS: dict[Cause, tuple[Actor, str]] = {
    Cause.DRAFT: ("author", "being marked ready"),
    Cause.HOLD: ("maintainer", "the removal of the label {}"),
    Cause.CHECK_FAILED: ("author", "a fix of {}"),
    Cause.CHECK_UNFINISHED: ("nobody", "{} to finish"),
    Cause.CHECK_MISSING: ("nobody", "{} to start"),
    Cause.CHANGES_REQUESTED: ("author", "the changes that {} asked for"),
    Cause.APPROVALS_MISSING: ("maintainer", "a review"),
    Cause.WORKFLOW_UNAPPROVED: ("maintainer", "approval to run {}"),
}


def step_for_reasons(reasons: Sequence[Reason]) -> NextStep:
    if not reasons:
        return NextStep("nobody", None)
    reason = min(reasons, key=lambda each: each.need.value)
    if reason.cause in _STEPS:
        actor, words = _STEPS[reason.cause]
        return NextStep(actor, words.format(some_of(reason.names)))
    return NextStep("maintainer" if reason.need is Need.ACT else "nobody", reason.text)
