from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from merge_gate.core.config import LOWER_CASE
from merge_gate.core.errors import Code
from merge_gate.core.inputs import ChecksInput, DryRun, Label, Pr, RepositoryInput, Revision
from merge_gate.core.spec import BLOCKED, GIT_ERRORS, GITHUB_ERRORS, PASSED, Flag, Note, Report, Spec
from merge_gate.core.validation import Validation


class LandInput(ChecksInput, RepositoryInput):
    pr: Pr = Field(default=None, description="Merge this pull request through the API, once its checks have passed.")
    head: Annotated[Revision | None, Flag("REF")] = Field(
        default=None, description="Merge this branch or commit, and push."
    )
    method: Annotated[Literal["merge", "squash", "rebase"], LOWER_CASE, Flag("merge|squash|rebase")] = Field(
        default="merge", description="How it lands; rebase only with a pull request."
    )
    auto: bool = Field(default=False, description="Land only what the base's [[land.rule]] lets land unattended.")
    allow_untested: bool = Field(default=False, description="Land although no test ran and no check is green.")
    allow_undone: bool = Field(default=False, description="Land although it takes back work that had landed.")
    delete_branch: bool = Field(default=False, description="Then delete the remote branch, where that is safe.")
    label: Label = Field(default=None, description="Then take this label off the pull request.")
    attempts: Annotated[int, Flag("N")] = Field(
        default=10, ge=1, le=100, description="How often to merge and test, while the base or the head keeps moving."
    )
    dry_run: DryRun = False

    @model_validator(mode="after")
    def _one_route(self) -> Self:
        if bool(self.pr) == bool(self.head):
            raise ValueError("give either pr or head, to say what lands")
        if self.method == "rebase" and self.head:
            raise ValueError("the method rebase needs a pull request")
        return self


class LandReport(Report):
    status: Literal["landed", "ready", "blocked"]
    message: str
    reasons: list[str] = Field(default=[], description="Why it is blocked.")
    merged_sha: str | None = None
    landing_id: str | None = None
    base_sha: str | None = None
    head_sha: str | None = None
    validation: Validation | None = None
    actions: list[str] = Field(default=[], description="What was done after publishing.")
    task_directive: str | None = Field(default=None, description="The task for an agent, if a check failed.")

    @property
    def exit_code(self) -> int:
        return BLOCKED if self.reasons else PASSED

    def notes(self) -> list[Note]:
        return self.validation.finding_notes() if self.validation else []


SPEC = Spec(
    summary="Merge, validate the merged result, and publish it only if it passed.",
    advice="Call this only when you are asked to land work; it changes the base for everyone. If status is 'blocked', "
    "fix each of the reasons and call it again. Never set allowUntested or allowUndone just to get past one.",
    example="merge-gate land --pr 42 --method squash --delete-branch",
    input=LandInput,
    report=LandReport,
    errors=GIT_ERRORS | GITHUB_ERRORS | {Code.INVALID_CONFIG},
)
