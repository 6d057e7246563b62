from typing import Annotated, Literal

from pydantic import Field

from merge_gate.core.errors import Code
from merge_gate.core.inputs import ChecksInput, ObserverInput, RepositoryInput, Revision
from merge_gate.core.spec import BLOCKED, GIT_ERRORS, PASSED, Flag, Note, Report, Spec
from merge_gate.core.validation import Validation


class GuardInput(ObserverInput, ChecksInput, RepositoryInput):
    since: Annotated[Revision, Flag("SHA")] = Field(description="The base's tip before the commits to look at.")
    revert: bool = Field(default=False, description="Push a revert of the first bad commit, if the revert passes.")


class GuardReport(Report):
    status: Literal["passed", "failed", "reverted"]
    message: str
    base: str
    base_sha: str
    validation: Validation = Field(description="Of the base's tip.")
    culprit_sha: str | None = None
    revert_sha: str | None = None
    pull_request_number: int | None = Field(default=None, description="The culprit's.")
    task_directive: str | None = None
    directive_id: str | None = None

    @property
    def exit_code(self) -> int:
        return PASSED if self.status == "passed" else BLOCKED

    def notes(self) -> list[Note]:
        return self.validation.finding_notes()


SPEC = Spec(
    summary="Validate the base's tip, find the commit that broke it, and on request revert that.",
    advice="Call this when the base may have been broken by recent commits. Set revert only when you are asked to. If "
    "status is not 'passed', taskDirective says how to repair it.",
    example="merge-gate guard --since 3f2a1c9 --revert",
    input=GuardInput,
    report=GuardReport,
    errors=GIT_ERRORS | {Code.INVALID_CONFIG},
)
