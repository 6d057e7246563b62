"""For each scanned change: what it waits for, and who must act."""

from collections.abc import Sequence
from typing import Any

from merge_gate.commands.scan.graph import short_id
from merge_gate.commands.scan.spec import ScannedChange, Waiting
from merge_gate.landing.readiness import Reason
from merge_gate.model.text import some_of
from merge_gate.notify.next_step import NextStep, step_for_reasons
from merge_gate.notify.supervision import Fixing


def next_step(
    change: ScannedChange, waiting: Waiting | None, reasons: Sequence[Reason], fixing: Fixing | None
) -> dict[str, Any]:
    """The change's fields that say so."""
    if fixing:
        return fixing.fields()
    return _step(change, waiting, reasons)._asdict()


def _step(change: ScannedChange, waiting: Waiting | None, reasons: Sequence[Reason]) -> NextStep:
    if change.status == "unknown":
        return NextStep("maintainer", "a scan that can judge it")
    if change.status == "landed":
        return NextStep("nobody", None)
    if change.status == "conflict":
        return NextStep("author", "a fix")
    if waiting and not waiting.reasons:
        return _step_of_waiting(waiting)
    return step_for_reasons(reasons)


def _step_of_waiting(waiting: Waiting) -> NextStep:
    if waiting.blocked_by or not waiting.validation:
        return NextStep("nobody", f"{some_of(map(short_id, waiting.blocked_by), 6)} to land")
    if waiting.validation.failures:
        return NextStep("author", "a fix of its build or tests")
    return NextStep("maintainer", "a run that may test its code")
