"""What we have told a pull request so far. It is stored in the first line of our comment."""

import json
import re
from datetime import datetime, timedelta
from typing import Literal, Self

from pydantic import AwareDatetime, ValidationError

from merge_gate.model.json_model import Model
from merge_gate.notify.verdict import Topic, Verdict

MOST_ATTEMPTS = 3
STATE_PREFIX = "<!-- merge-gate {"
# The agent ended badly and changed nothing, or `resolve` could not put it to work.
PauseKind = Literal["agent_failed", "refused"]


class Pause(Model):
    """A head gets no agent for a while, through no fault of its own."""

    kind: PauseKind
    head_sha: str
    base_sha: str
    # The id of the directive that the agent was woken for, if it was.
    problem: str | None = None
    since: AwareDatetime

    @property
    def until(self) -> datetime:
        return self.since + timedelta(hours=1)

    def holds(self, head_sha: str, base_sha: str, time: datetime) -> bool:
        """A refusal would be repeated until the base, which has the config and the workflows, has changed."""
        if head_sha != self.head_sha:
            return False
        return time < self.until or (self.kind == "refused" and base_sha == self.base_sha)


class Audience(Model):
    """Whom to tell: these names, else whoever set this label, else the author."""

    # Without their @, since a bot that searches a comment for its name finds it in the state too.
    names: tuple[str, ...] = ()
    label: str | None = None
    # The accounts whose mention wakes an agent. One of them may well be the author.
    agents: tuple[str, ...] = ()

    @classmethod
    def of(cls, escalate: str | None, label: str | None, mention: str | None) -> Self:
        agents = re.findall(r"@([\w-]+)", (mention or "").lower())
        return cls(names=tuple((escalate or "").replace("@", " ").split()), label=label, agents=tuple(agents))


class CommentState(Model):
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
    # When an agent was woken for this head and attempt. Only a run with a `wake-timeout` notes it.
    woken_at: AwareDatetime | None = None
    # True if the last failed attempt was no push, but the lack of one.
    has_timed_out: bool = False
    # With `wake: next`, the pull request that must land before an agent is woken for this one.
    waits_for: int | None = None
    pause: Pause | None = None
    # Counts the wake-ups that came to nothing and were no attempt, so that the next one is new.
    restarts: int = 0
    # As the run that woke an agent had it, so that `resolve` can tell a person at once.
    audience: Audience | None = None
    # The key of what `resolve` last told a person. A run with another token would not know that comment for ours.
    told: str | None = None

    @property
    def wake_key(self) -> str:
        key = f"{self.episode}-{self.directive_id}-{self.attempts}"
        if self.restarts:
            return f"{key}-{self.restarts}"
        return key

    @property
    def has_woken(self) -> bool:
        return bool(self.woken_at) or self.dispatched == self.wake_key

    @property
    def needs_a_person(self) -> bool:
        return self.attempts >= MOST_ATTEMPTS

    def as_line(self) -> str:
        return f"<!-- merge-gate {json.dumps(self.to_json()).replace('>', '')} -->"


def restarted(state: CommentState) -> CommentState:
    """Its agent is no longer waited for, and can be woken again for the same attempt."""
    return state.model_copy(update={"woken_at": None, "restarts": state.restarts + 1})


def paused(state: CommentState, pause: Pause) -> CommentState:
    return restarted(state).model_copy(update={"pause": pause})


def read_state(body: str) -> CommentState:
    """A line that someone has damaged counts as an unknown conflict, which the next verdict replaces."""
    unreadable = CommentState(directive_id="unreadable")
    found = re.match(r"<!-- merge-gate (\{.*?\}) -->", body)
    if not found:
        return unreadable
    try:
        state = CommentState.model_validate_json(found[1].encode(errors="replace"))
    except ValidationError:
        return unreadable
    if "directive_id" not in state.model_fields_set:
        return unreadable
    return state


def next_state(previous: CommentState | None, verdict: Verdict) -> CommentState | None:
    """Equal to `previous` when there is nothing new to say."""
    if verdict.directive_id:
        return _after_a_failure(previous or CommentState(), verdict)
    if previous and (previous.directive_id or previous.failed):
        return _after_a_pass(previous, verdict)
    return previous


def after_pause(state: CommentState, verdict: Verdict, time: datetime) -> CommentState:
    """The same state, unless its pause is over. A refusal says nothing of another problem."""
    pause = state.pause
    if not pause:
        return state
    is_about_another = pause.kind == "refused" and pause.problem not in (None, state.directive_id)
    if is_about_another or not pause.holds(verdict.head_sha, verdict.base.sha, time):
        return state.model_copy(update={"pause": None})
    return state


def after_timeout(state: CommentState, minutes: float | None, time: datetime) -> CommentState:
    """The same state, unless its agent has been silent for too long."""
    if minutes is None or not state.woken_at or time < state.woken_at + timedelta(minutes=minutes):
        return state
    return state.model_copy(update={"attempts": state.attempts + 1, "woken_at": None, "has_timed_out": True})


def _after_a_pass(previous: CommentState, verdict: Verdict) -> CommentState:
    still_failed = _still_failed(previous, verdict)
    if previous.directive_id and previous.topic == "conflict":
        is_cleared = verdict.has_tried_the_merge
    elif previous.directive_id and previous.topic == "ci":
        is_cleared = verdict.is_ci_green
    elif verdict.is_ci_green and previous.head_sha != verdict.head_sha:
        is_cleared = True
    else:  # neither a clean merge nor a run that left out the failed check says anything about it
        is_cleared = verdict.topic == "validation" and not still_failed
    if not is_cleared:
        return previous
    return CommentState(head_sha=verdict.head_sha, topic=verdict.topic, episode=previous.episode, failed=still_failed)


def _after_a_failure(previous: CommentState, verdict: Verdict) -> CommentState:
    if verdict.retried_head and previous.head_sha == verdict.retried_head:  # our own push is no agent's attempt
        previous = previous.model_copy(update={"head_sha": verdict.head_sha})
    is_same_head = bool(previous.directive_id) and previous.head_sha == verdict.head_sha
    if is_same_head and previous.directive_id == verdict.directive_id:
        return previous
    if is_same_head and (previous.topic, verdict.topic) == ("validation", "ci"):
        return previous  # a validation says more, and may be the very check that is red
    attempts = _failed_attempts(previous, verdict)
    episode = previous.episode
    if not previous.directive_id or (previous.needs_a_person and not attempts):
        episode += 1
    return CommentState(
        directive_id=verdict.directive_id,
        head_sha=verdict.head_sha,
        attempts=attempts,
        topic=verdict.topic,
        ancestor=verdict.ancestor,
        episode=episode,
        dispatched=previous.dispatched,
        failed=tuple(dict.fromkeys((*verdict.failed, *_still_failed(previous, verdict)))),
        # Otherwise a base that keeps changing the conflict would give a silent agent time without end.
        woken_at=previous.woken_at if is_same_head else None,
        has_timed_out=is_same_head and previous.has_timed_out,
        waits_for=previous.waits_for,
        pause=previous.pause,
        restarts=previous.restarts,
        audience=previous.audience,
        told=previous.told,
    )


def _still_failed(previous: CommentState, verdict: Verdict) -> tuple[str, ...]:
    """The checks that failed on this head, and have not passed since."""
    if previous.head_sha != verdict.head_sha:
        return ()
    return tuple(name for name in previous.failed if name not in verdict.passed)


def _failed_attempts(previous: CommentState, verdict: Verdict) -> int:
    """How many pushes in a row have left the same problem unresolved."""
    if not previous.directive_id or previous.head_sha == verdict.head_sha:
        return previous.attempts
    if previous.pause and previous.pause.head_sha == previous.head_sha:  # the push was no agent's attempt
        return previous.attempts if previous.ancestor == verdict.ancestor else 0
    # Editing the lines without merging changes the fingerprint, but not the ancestor.
    if previous.directive_id == verdict.directive_id or previous.ancestor == verdict.ancestor:
        return previous.attempts + 1
    return 0
