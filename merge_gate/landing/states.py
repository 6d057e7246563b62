"""The record of one landing, and the states that it may go through."""

from datetime import datetime
from typing import Any, Literal, Self

from merge_gate.model import clock
from merge_gate.model.json_model import Model

State = Literal["pending", "in_progress", "completed", "failed", "needs_reconcile"]

_NEXT: dict[State, tuple[State, ...]] = {
    "pending": ("in_progress", "failed"),
    # A landing whose push was refused, because the base had moved, starts over.
    "in_progress": ("in_progress", "completed", "failed", "needs_reconcile"),
    "needs_reconcile": ("needs_reconcile", "completed", "failed"),
    "completed": (),
    "failed": (),
}


class Landing(Model):
    version: Literal[1] = 1
    id: str
    state: State = "pending"
    created_at: datetime
    updated_at: datetime
    remote: str
    repo: str | None = None
    pull_request_number: int | None = None
    delete_branch: bool = False
    label: str | None = None
    # Written before anything is published.
    base: str | None = None
    base_sha: str | None = None
    branch: str | None = None
    head_sha: str | None = None
    candidate_sha: str | None = None
    # Written once it is known to be on the base.
    merged_sha: str | None = None
    reason: str | None = None

    @property
    def is_finished(self) -> bool:
        return not _NEXT[self.state]

    def moved_to(self, state: State, **facts: Any) -> Self:
        if state not in _NEXT[self.state]:
            raise ValueError(f"a landing cannot go from {self.state} to {state}")
        return self.model_copy(update={"state": state, "updated_at": clock.now(), **facts})
