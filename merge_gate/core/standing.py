"""What we have told a pull request so far. It is stored in the first line of our comment."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ValidationError

from merge_gate.core.document import Block
from merge_gate.core.facts import Base
from merge_gate.core.model import Model

MOST_ATTEMPTS = 3
STATUS_CONTEXT = "merge-gate"
VALIDATION_FAILED = "Validation failed"
STATE_PREFIX = "<!-- merge-gate {"

Topic = Literal["conflict", "validation"]


@dataclass(frozen=True)
class Verdict:
    """What one run has to say about one head."""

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

    @property
    def has_tried_the_merge(self) -> bool:
        """False for a head that was validated as it stands."""
        return self.topic == "conflict" or "merge" in self.passed


class Standing(Model):
    version: int = 1
    directive_id: str | None = None
    head_sha: str | None = None
    attempts: int = 0
    topic: Topic = "conflict"
    ancestor: str | None = None
    # Counts the times that the pull request broke, so that a conflict which comes back wakes an agent again.
    episode: int = 0
    dispatched: str | None = None
    failed: tuple[str, ...] = ()

    @property
    def wake_key(self) -> str:
        return f"{self.episode}-{self.directive_id}-{self.attempts}"

    @property
    def needs_a_person(self) -> bool:
        return self.attempts >= MOST_ATTEMPTS

    def as_line(self) -> str:
        return f"<!-- merge-gate {json.dumps(self.to_json()).replace('>', '')} -->"


def read_standing(body: str) -> Standing:
    """A line that someone has damaged counts as an unknown conflict, which the next verdict replaces."""
    found = re.match(r"<!-- merge-gate (\{.*?\}) -->", body)
    try:
        return Standing.model_validate_json(found[1].encode(errors="replace") if found else "")
    except ValidationError:
        return Standing(directive_id="unreadable")


def next_standing(previous: Standing | None, verdict: Verdict) -> Standing | None:
    """Equal to `previous` when there is nothing new to say."""
    was_failing = bool(previous and previous.directive_id)
    if not verdict.directive_id:
        # Merging cleanly says nothing about a validation that failed.
        if not previous or not was_failing or (previous.topic, verdict.topic) == ("validation", "conflict"):
            return previous
        if previous.topic == "conflict" and not verdict.has_tried_the_merge:
            return previous
        if previous.head_sha == verdict.head_sha and not set(previous.failed) <= set(verdict.passed):
            return previous  # nor does a run that left out the check which failed
        return Standing(head_sha=verdict.head_sha, topic=verdict.topic, episode=previous.episode)
    previous = previous or Standing()
    has_pushed = previous.head_sha != verdict.head_sha
    if previous.directive_id == verdict.directive_id and not has_pushed:
        return previous
    # Editing the lines without merging changes the fingerprint, but not the ancestor.
    is_unresolved = previous.directive_id == verdict.directive_id or previous.ancestor == verdict.ancestor
    return Standing(
        directive_id=verdict.directive_id,
        head_sha=verdict.head_sha,
        attempts=previous.attempts + (was_failing and has_pushed and is_unresolved),
        topic=verdict.topic,
        ancestor=verdict.ancestor,
        episode=previous.episode + (not was_failing),
        dispatched=previous.dispatched,
        failed=verdict.failed,
    )
