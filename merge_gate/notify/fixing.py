"""Who must fix a broken pull request, and whether its agent is to start now."""

from dataclasses import dataclass
from typing import Any

from merge_gate.model.github import Pull
from merge_gate.model.reports import Actor
from merge_gate.notify.comment_state import CommentState
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.verdict import Verdict
from merge_gate.repository.dependency_bots import dependency_bot


@dataclass(frozen=True)
class Fixing:
    """How the fix of a broken pull request stands."""

    verdict: Verdict
    must_act: Actor
    waits_for: str
    attempts: int | None = None
    needs_agent: bool = False

    def fields(self) -> dict[str, Any]:
        """Those of its change in a report."""
        return {
            "must_act": self.must_act,
            "waits_for": self.waits_for,
            "attempts": self.attempts,
            "needs_agent": self.needs_agent,
            "task_directive": self.verdict.directive,
            "directive_id": self.verdict.directive_id,
        }


def fixing_of(notifier: Notifier, pull: Pull, verdict: Verdict, state: CommentState | None) -> Fixing:
    attempts = state.attempts if state else None
    if state and state.needs_a_person:
        return Fixing(verdict, "maintainer", "a person, since the attempts are used up", attempts)
    why = notifier.why_no_agent(pull, verdict)
    if notifier.is_left_to_its_author(pull, verdict.base) or (why and dependency_bot(pull.head_ref, pull.author)):
        return Fixing(verdict, "author", "a fix", attempts)
    if why:
        return Fixing(verdict, "maintainer", f"a person. {why}", attempts)
    if state and state.pause and state.pause.kind == "refused":
        return Fixing(verdict, "maintainer", "a person, since the agent's job could not repair it", attempts)
    if state and state.pause:
        waits_for = f"an agent that works; the one that failed is tried again after {state.pause.until:%H:%M} UTC"
        return Fixing(verdict, "maintainer", waits_for, attempts)
    if rival := notifier.turns and notifier.turns.get(pull.number):
        return Fixing(verdict, "nobody", f"#{rival} to land, then a fix", attempts)
    if state and notifier.options.wake_timeout is not None and state.woken_at:
        return Fixing(verdict, "agent", f"a push from the agent, woken at {state.woken_at:%H:%M} UTC", attempts)
    # One whose comment could not be read may have been handed to a person, so it waits for the next run.
    is_unread = notifier.counts_attempts and not state
    return Fixing(verdict, "agent", "a fix", attempts, needs_agent=not is_unread and notifier.has_the_turn(pull, state))
