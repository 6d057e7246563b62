"""What we have told a pull request so far. It is stored in the first line of our comment."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ValidationError

from merge_gate.core.document import Block
from merge_gate.core.facts import Base
from merge_gate.core.json_model import Model

MOST_ATTEMPTS = 3
STATUS_CONTEXT = "merge-gate"
VALIDATION_FAILED = "Validation failed"
STATE_PREFIX = "<!-- merge-gate {"

Topic = Literal["conflict", "validation"]


def name_failures(checks: Sequence[str]) -> str:
    return f"{VALIDATION_FAILED}: {', '.join(checks)}"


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
    # The checks that this head has failed and not passed since. They outlast a conflict that comes and goes.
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
    with suppress(ValidationError):
        standing = Standing.model_validate_json(found[1].encode(errors="replace") if found else "")
        if "directive_id" in standing.model_fields_set:
            return standing
    return Standing(directive_id="unreadable")


def next_standing(previous: Standing | None, verdict: Verdict) -> Standing | None:
    """Equal to `previous` when there is nothing new to say."""
    if verdict.directive_id:
        return _after_a_failure(previous or Standing(), verdict)
    return _after_a_pass(previous, verdict) if previous and (previous.directive_id or previous.failed) else previous


def _after_a_pass(previous: Standing, verdict: Verdict) -> Standing:
    is_same_head = previous.head_sha == verdict.head_sha
    unanswered = tuple(name for name in previous.failed if is_same_head and name not in verdict.passed)
    if previous.directive_id and previous.topic == "conflict":
        is_cleared = verdict.has_tried_the_merge
    else:  # neither a clean merge nor a run that left out the failed check says anything about it
        is_cleared = verdict.topic == "validation" and not unanswered
    cleared = Standing(head_sha=verdict.head_sha, topic=verdict.topic, episode=previous.episode, failed=unanswered)
    return cleared if is_cleared else previous


def _after_a_failure(previous: Standing, verdict: Verdict) -> Standing:
    was_failing, has_pushed = bool(previous.directive_id), previous.head_sha != verdict.head_sha
    if previous.directive_id == verdict.directive_id and not has_pushed:
        return previous
    attempts = previous.attempts
    if was_failing and has_pushed:
        # Editing the lines without merging changes the fingerprint, but not the ancestor.
        is_unresolved = previous.directive_id == verdict.directive_id or previous.ancestor == verdict.ancestor
        attempts = attempts + 1 if is_unresolved else 0
    return Standing(
        directive_id=verdict.directive_id,
        head_sha=verdict.head_sha,
        attempts=attempts,
        topic=verdict.topic,
        ancestor=verdict.ancestor,
        episode=previous.episode + (not was_failing),
        dispatched=previous.dispatched,
        failed=verdict.failed or (() if has_pushed else previous.failed),
    )


def next_status(state: str, description: str, verdict: Verdict) -> tuple[str, str]:
    """The commit status that follows the one given. A failed check is cleared only by that check passing."""
    named = re.findall(r"\w+", description.partition(f"{VALIDATION_FAILED}:")[2])
    failed = [name for name in named if name not in verdict.passed]
    if verdict.directive:
        keeps_failures = failed and verdict.topic == "conflict"
        return "failure", f"{verdict.summary}. {name_failures(failed)}" if keeps_failures else verdict.summary
    may_be_a_conflict = state and not description.startswith(VALIDATION_FAILED)
    if state == "success" or (may_be_a_conflict and not verdict.has_tried_the_merge):
        return state, description
    return ("failure", name_failures(failed)) if failed else ("success", verdict.summary)
