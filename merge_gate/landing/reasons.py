"""Why a change does not land now, and who must act. Code goes by the need and the cause; the text is only shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from merge_gate.model.facts import Base
from merge_gate.model.reports import Actor, short_name
from merge_gate.model.text import some_of


class Need(Enum):
    """What a reason calls for. Where there are several, the first of these decides."""

    # It is not meant to land yet, or has nothing to land.
    SKIP = auto()
    # Someone must do something.
    ACT = auto()
    # A later run may find it ready, with no change to it.
    WAIT = auto()


class Cause(Enum):
    # Of any change.
    NOT_JUDGED = auto()
    NOT_MEANT_TO_LAND = auto()
    UNFINISHED = auto()
    NOTHING_NEW = auto()
    REVERTED = auto()
    POLICY = auto()
    PARENT = auto()
    PARENT_NOT_OPTED_IN = auto()
    CONFLICT = auto()
    FAILED = auto()
    BASE_FAILS = auto()
    # The agent ended badly and changed nothing, which says nothing about the change.
    AGENT_FAILED = auto()
    NOT_REPAIRED = auto()
    REPAIRS_USED_UP = auto()
    UNTESTED = auto()
    MAY_NOT_RUN = auto()
    REFUSED = auto()
    # The token lacks something that this change needs.
    NOT_PERMITTED = auto()
    # GitHub forbade its merge or failed in it, and did not say whether that is about the change or about any merge.
    MERGE_REFUSED = auto()
    NOT_ITS_TURN = auto()
    # Of a pull request.
    NOT_OPTED_IN = auto()
    # On a fork, the label covers only the head that it was put on.
    LABEL_OUTDATED = auto()
    CLOSED = auto()
    DRAFT = auto()
    HOLD = auto()
    MERGE_QUEUE = auto()
    NATIVE_STACK = auto()
    BASE_HAS_ENDED = auto()
    CHECK_FAILED = auto()
    CHECK_UNFINISHED = auto()
    CHECK_MISSING = auto()
    CHECK_SKIPPED = auto()
    # It has not ended, or not started, within `check-timeout`.
    CHECK_TIMED_OUT = auto()
    WORKFLOW_UNAPPROVED = auto()
    CHANGES_REQUESTED = auto()
    APPROVALS_MISSING = auto()
    APPROVAL_OUTDATED = auto()
    RULE_UNMET = auto()
    # The project's CI is testing it together with others.
    IN_A_BATCH = auto()
    BATCH_ON_HOLD = auto()
    PUSH_NOT_SHOWN = auto()
    # Bringing the head up to date with the base clears these two.
    BEHIND = auto()
    CHECKS_STALE = auto()


# These are about a change's code, and a verdict tells of them. Their texts may quote a log or the agent's command.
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
# The new head that a repair makes clears these.
OF_THE_HEAD = {Cause.CHECK_FAILED, Cause.CHECK_UNFINISHED, Cause.CHECK_MISSING, Cause.BEHIND}


@dataclass(frozen=True)
class Reason:
    need: Need
    cause: Cause
    text: str
    # The checks, workflows, labels, reviewers or other changes that it is about.
    names: tuple[str, ...] = ()


def deciding(reasons: Sequence[Reason]) -> Reason:
    return min(reasons, key=lambda reason: reason.need.value)


def has_cause(reasons: Iterable[Reason], *causes: Cause) -> bool:
    return any(reason.cause in causes for reason in reasons)


def listing(need: Need, cause: Cause, opening: str, names: Iterable[str], advice: str = "") -> list[Reason]:
    """One reason that lists the names, or none if there are none."""
    listed = tuple(dict.fromkeys(names))
    if not listed:
        return []
    return [Reason(need, cause, f"{opening}: {some_of(listed, 10)}. {advice}".strip(), listed)]


def after_parents(ids: Sequence[str]) -> Reason:
    return Reason(Need.WAIT, Cause.PARENT, f"It builds on {some_of(ids)}, which must land first.", tuple(ids))


def conflicts_with(base: Base) -> Reason:
    return Reason(Need.ACT, Cause.CONFLICT, f"It conflicts with {base.name}.")


def clashes_with(base: Base) -> Reason:
    return Reason(Need.ACT, Cause.CONFLICT, f"It clashes with {base.name}, though git merges the two.")


def not_its_turn(text: str) -> Reason:
    return Reason(Need.WAIT, Cause.NOT_ITS_TURN, text)


def refused(text: str) -> Reason:
    return Reason(Need.ACT, Cause.REFUSED, text)


class NextStep(NamedTuple):
    must_act: Actor = "nobody"
    waits_for: str | None = None


# The braces stand for the reason's names.
_STEPS: dict[Cause, NextStep] = {
    Cause.NOT_JUDGED: NextStep("maintainer", "a run that can judge it"),
    Cause.REVERTED: NextStep("author"),
    Cause.PARENT: NextStep("nobody", "{} to land"),
    Cause.PARENT_NOT_OPTED_IN: NextStep("maintainer", "{} to be opted in"),
    Cause.CONFLICT: NextStep("agent", "a fix"),
    Cause.FAILED: NextStep("agent", "a fix"),
    Cause.BASE_FAILS: NextStep("maintainer", "a repair of the base"),
    Cause.AGENT_FAILED: NextStep("maintainer", "an agent that works"),
    Cause.MAY_NOT_RUN: NextStep("maintainer", "a run that may test its code"),
    Cause.LABEL_OUTDATED: NextStep("maintainer"),
    Cause.DRAFT: NextStep("author", "being marked ready"),
    Cause.HOLD: NextStep("maintainer", "the removal of the label {}"),
    Cause.CHECK_FAILED: NextStep("author", "a fix of {}"),
    Cause.CHECK_UNFINISHED: NextStep("nobody", "{} to finish"),
    Cause.CHECK_MISSING: NextStep("nobody", "{} to start"),
    Cause.CHECK_TIMED_OUT: NextStep("maintainer", "{} to finish"),
    Cause.IN_A_BATCH: NextStep("nobody", "the checks of its batch, {}"),
    Cause.BATCH_ON_HOLD: NextStep("maintainer", "the end of the hold on batch {}"),
    Cause.PUSH_NOT_SHOWN: NextStep("nobody", "GitHub to show the last push to its branch"),
    Cause.CHANGES_REQUESTED: NextStep("author", "the changes that {} asked for"),
    Cause.APPROVALS_MISSING: NextStep("maintainer", "a review"),
    Cause.APPROVAL_OUTDATED: NextStep("maintainer", "an approval of the new head"),
    Cause.RULE_UNMET: NextStep("maintainer"),
    Cause.WORKFLOW_UNAPPROVED: NextStep("maintainer", "approval to run {}"),
    Cause.CHECKS_STALE: NextStep("author"),
    Cause.REFUSED: NextStep("author"),
}


def step_for(reason: Reason, *, has_opted_in: bool = False) -> NextStep:
    """Its `waits_for` is None where only the reason's own text says that."""
    if step := _STEPS.get(reason.cause):
        names = map(short_name, reason.names) if reason.cause is Cause.PARENT else reason.names
        return NextStep(step.must_act, step.waits_for and step.waits_for.format(some_of(names, 6)))
    # One that has opted in, and is skipped all the same, does not come back by itself.
    is_stuck = reason.need is Need.ACT or (reason.need is Need.SKIP and has_opted_in)
    return NextStep("maintainer" if is_stuck else "nobody")


def next_step(reasons: Sequence[Reason]) -> NextStep:
    """For a report."""
    if not reasons or deciding(reasons).cause is Cause.NOTHING_NEW:
        return NextStep()
    reason = deciding(reasons)
    must_act, waits_for = step_for(reason)
    return NextStep(must_act, waits_for or reason.text)
