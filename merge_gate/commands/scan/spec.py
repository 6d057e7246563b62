from typing import Annotated, Any, Literal

from pydantic import Field

from merge_gate.model.config import LOWER_CASE
from merge_gate.model.conflict import ClashReport, Conflict, Note
from merge_gate.model.errors import BLOCKED, COULD_NOT_JUDGE, PASSED, Code
from merge_gate.model.event import Occasion, Workflow, nothing_from_event
from merge_gate.model.inputs import ChecksInput, ObserverInput, RepositoryInput, Words
from merge_gate.model.json_model import Model
from merge_gate.model.reports import FleetChange, matrix_rows
from merge_gate.model.result import ErrorInfo
from merge_gate.model.spec import GIT_ERRORS, GITHUB_ERRORS, Effect, Flag, Report, Spec
from merge_gate.model.validation import Validation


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


class ScannedChange(FleetChange):
    pull_request_number: int | None
    title: str | None
    base: str
    head_sha: str | None
    status: Literal["clean", "conflict", "landed", "unknown"]
    by_rule: bool = Field(default=False, description="The rules would settle its conflict or clash when it lands.")
    conflicts: list[Conflict] = []
    clashes: list[ClashReport] = Field(default=[], description="With the base: what git merges, and is wrong.")
    task_directive: str | None = None
    directive_id: str | None = None
    error: ErrorInfo | None = None


class Collision(Model):
    a: str
    b: str
    files: list[str]
    by_rule: bool = Field(default=False, description="The rules would settle it when the second lands.")
    clashes: list[ClashReport] = Field(default=[], description="What git would merge, and is wrong all the same.")


class Waiting(Model):
    id: str
    blocked_by: list[str]
    validation: Validation | None = Field(default=None, description="Why --verify set it aside.")
    reasons: list[str] = Field(default=[], description="Why `land` would leave it out.")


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
    tests_missing: bool = Field(default=False, description="--verify wanted tests, and none could run on a plan.")

    @property
    def exit_code(self) -> int:
        if self.tests_missing:
            return COULD_NOT_JUDGE
        return {"clean": PASSED, "conflict": BLOCKED, "unknown": COULD_NOT_JUDGE}[self.status]

    @property
    def step_may_pass(self) -> bool:
        # An unknown change, like one that conflicts, is other work than the one that the workflow ran for.
        return not self.tests_missing

    def all_conflicts(self) -> list[Conflict]:
        return [conflict for change in self.changes for conflict in change.conflicts]

    def notes(self) -> list[Note]:
        return []  # the lines are in other commits than the one that the workflow ran on

    def jobs(self) -> list[dict[str, Any]]:
        return matrix_rows(
            (change.pull_request_number, change.head_sha, change.base, _job_status(change))
            for change in self.changes
            if change.needs_agent
        )


def _job_status(change: ScannedChange) -> str:
    """One that merges needs an agent only because it has a clash, or has failed a test."""
    if change.status == "clean":
        return "failed"
    return change.status


def _from_event(workflow: Workflow) -> dict[str, Any]:
    if workflow.event.pushed_branch == workflow.event.default_branch:
        return _pushed_base(workflow)
    return {}


def _pushed_base(workflow: Workflow) -> dict[str, Any]:
    branch = workflow.event.pushed_branch
    if branch and workflow.branch_pull(branch).pr:
        return {}  # the middle of a stack: its own pull request has another base, so no one base covers the push
    return {"base": branch}


SPEC = Spec(
    summary="What can land, in which order, and who must act?",
    advice="Call this to see every open change at once, or before you start work that may collide with another's. "
    "Land changes in the order of plans[].land. A change whose status is 'conflict', or that has clashes, has its "
    "own taskDirective; one in plans[].wait will conflict once those in its blockedBy have landed, or says in its "
    "reasons why it waits.",
    example="merge-gate scan --refs 'agent/*' --method squash",
    input=ScanInput,
    report=ScanReport,
    errors=GIT_ERRORS | GITHUB_ERRORS | {Code.TESTS_NOT_RUN},
    from_event=_from_event,
    occasions={
        Occasion.REFS_GIVEN: nothing_from_event,
        Occasion.PUSH_TO_BASE: _pushed_base,
        Occasion.SCHEDULED_OR_MANUAL: nothing_from_event,
    },
)
