from typing import Annotated, Any, Literal

from pydantic import Field

from merge_gate.core.config import LOWER_CASE
from merge_gate.core.inputs import ChecksInput, ObserverInput, RepositoryInput, Words
from merge_gate.core.json_model import Model
from merge_gate.core.models import Conflict
from merge_gate.core.result import ErrorInfo
from merge_gate.core.spec import (
    BLOCKED,
    COULD_NOT_JUDGE,
    GIT_ERRORS,
    GITHUB_ERRORS,
    PASSED,
    Effect,
    Flag,
    Note,
    Report,
    Spec,
)
from merge_gate.core.validation import Validation

MOST_JOBS = 256  # in a workflow's matrix


class ScanInput(ObserverInput, ChecksInput, RepositoryInput):
    refs: Annotated[Words, Flag("REF_OR_GLOB")] = Field(
        default=[], description="Scan these refs in place of the open pull requests."
    )
    worktrees: bool = Field(default=False, description="Scan every worktree, with its uncommitted edits.")
    method: Annotated[Literal["merge", "squash"], LOWER_CASE, Flag("merge|squash")] = Field(
        default="merge", description="How changes land."
    )
    only_label: Annotated[str | None, Flag("NAME")] = Field(
        default=None, description="Scan only the pull requests that have this label."
    )
    verify: Annotated[bool, Effect()] = Field(
        default=False, description="Also check each plan for markers, and build and test it."
    )


class ScannedChange(Model):
    id: str = Field(description="#N, the full ref name, or the worktree's path.")
    pull_request_number: int | None
    title: str | None
    base: str
    head_sha: str | None
    status: Literal["clean", "conflict", "landed", "unknown"]
    conflicts: list[Conflict] = []
    task_directive: str | None = None
    directive_id: str | None = None
    error: ErrorInfo | None = None
    needs_agent: bool = Field(default=False, description="A broken pull request that an agent may be started for.")


class Collision(Model):
    a: str
    b: str
    files: list[str]


class Waiting(Model):
    id: str
    blocked_by: list[str]
    validation: Validation | None = Field(default=None, description="Why --verify set it aside.")


class LandingPlan(Model):
    base: str
    base_sha: str
    land: list[str] = Field(description="These merge cleanly in this order.")
    wait: list[Waiting]
    validation: Validation | None = Field(default=None, description="With --verify, of the final tree.")


class ScanReport(Report):
    status: Literal["clean", "conflict", "unknown"]
    message: str
    changes: list[ScannedChange]
    collisions: list[Collision]
    plans: list[LandingPlan]

    @property
    def exit_code(self) -> int:
        return {"clean": PASSED, "conflict": BLOCKED, "unknown": COULD_NOT_JUDGE}[self.status]

    def all_conflicts(self) -> list[Conflict]:
        return [conflict for change in self.changes for conflict in change.conflicts]

    def notes(self) -> list[Note]:
        return []  # the lines are in other commits than the one that the workflow ran on

    def jobs(self) -> list[dict[str, Any]]:
        return [
            {"pr": change.pull_request_number, "headSha": change.head_sha, "base": change.base, "status": change.status}
            for change in self.changes
            if change.needs_agent
        ][:MOST_JOBS]


SPEC = Spec(
    summary="What can land, in which order, and who must act?",
    advice="Call this to see every open change at once, or before you start work that may collide with another's. "
    "Land changes in the order of plans[].land. A change whose status is 'conflict' has its own taskDirective; one in "
    "plans[].wait will conflict once those in its blockedBy have landed.",
    example="merge-gate scan --refs 'agent/*' --method squash",
    input=ScanInput,
    report=ScanReport,
    errors=GIT_ERRORS | GITHUB_ERRORS,
)
