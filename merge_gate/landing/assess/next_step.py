"""What a change that has not landed waits for, and who must act, in the few words of a table."""

from collections.abc import Sequence
from typing import NamedTuple

from merge_gate.landing.reasons import Cause, Need, Reason, deciding
from merge_gate.model.reports import Actor, short_name
from merge_gate.model.text import some_of


class NextStep(NamedTuple):
    must_act: Actor = "nobody"
    waits_for: str | None = None


# The braces stand for the reason's names. With no words, the reason's own text is used.
_STEPS: dict[Cause, NextStep] = {
    Cause.NOT_JUDGED: NextStep("maintainer", "a run that can judge it"),
    Cause.REVERTED: NextStep("author"),
    Cause.PARENT: NextStep("nobody", "{} to land"),
    Cause.CONFLICT: NextStep("agent", "a fix"),
    Cause.FAILED: NextStep("agent", "a fix"),
    Cause.BASE_FAILS: NextStep("maintainer", "a repair of the base"),
    Cause.MAY_NOT_RUN: NextStep("maintainer", "a run that may test its code"),
    Cause.DRAFT: NextStep("author", "being marked ready"),
    Cause.HOLD: NextStep("maintainer", "the removal of the label {}"),
    Cause.CHECK_FAILED: NextStep("author", "a fix of {}"),
    Cause.CHECK_UNFINISHED: NextStep("nobody", "{} to finish"),
    Cause.CHECK_MISSING: NextStep("nobody", "{} to start"),
    Cause.CHANGES_REQUESTED: NextStep("author", "the changes that {} asked for"),
    Cause.APPROVALS_MISSING: NextStep("maintainer", "a review"),
    Cause.RULE_UNMET: NextStep("maintainer"),
    Cause.WORKFLOW_UNAPPROVED: NextStep("maintainer", "approval to run {}"),
    Cause.CHECKS_STALE: NextStep("author"),
    Cause.REFUSED: NextStep("author"),
}


def next_step(reasons: Sequence[Reason]) -> NextStep:
    if not reasons:
        return NextStep()
    reason = deciding(reasons)
    if reason.cause is Cause.NOTHING_NEW:
        return NextStep()
    step = _STEPS.get(reason.cause) or NextStep("maintainer" if reason.need is Need.ACT else "nobody")
    if not step.waits_for:
        return NextStep(step.must_act, reason.text)
    names = map(short_name, reason.names) if reason.cause is Cause.PARENT else reason.names
    return NextStep(step.must_act, step.waits_for.format(some_of(names, 6)))
