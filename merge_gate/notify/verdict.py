"""What one run has to say about one head, in the form that every way of telling it reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from merge_gate.model.facts import Base
from merge_gate.render.document import Block

# "ci" is a clean merge whose own checks on GitHub have failed.
Topic = Literal["conflict", "validation", "ci"]


def name_failures(checks: Sequence[str]) -> str:
    return f"Validation failed: {', '.join(checks)}"


@dataclass(frozen=True)
class Verdict:
    topic: Topic
    head_sha: str
    base: Base
    # Both None when it passed.
    directive: str | None
    directive_id: str | None
    ancestor: str | None
    summary: str
    view: list[Block]
    report: dict[str, Any]
    # True when it is about work that is on the base, whose pull request is closed and cannot move on.
    has_landed: bool = False
    # Of a validation: the checks that failed, and those that passed or only warned.
    failed: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()
    # True if the head's own checks on GitHub were read, and have passed.
    is_ci_green: bool = False

    @property
    def has_tried_the_merge(self) -> bool:
        """False for a head that was validated as it stands."""
        return self.topic != "validation" or "merge" in self.passed

    @property
    def is_a_conflict(self) -> bool:
        return self.topic == "conflict" and bool(self.directive)
