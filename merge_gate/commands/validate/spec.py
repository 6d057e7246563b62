from typing import Annotated

from pydantic import Field

from merge_gate.core.errors import Code
from merge_gate.core.inputs import ChecksInput, ObserverInput, Pr, RepositoryInput, Revision
from merge_gate.core.spec import BLOCKED, GIT_ERRORS, GITHUB_ERRORS, PASSED, Flag, Note, Report, Spec
from merge_gate.core.validation import Validation


class ValidateInput(ObserverInput, ChecksInput, RepositoryInput):
    head: Annotated[Revision | None, Flag("REF")] = Field(
        default=None, description="The branch or commit. Default: the pull request's head, else the working tree."
    )
    pr: Pr = Field(default=None, description="The pull request; its head and its base are the defaults.")
    all_files: bool = Field(
        default=False, description="Judge every tracked file of the head as it stands, with no merge."
    )


class ValidateReport(Validation, Report):
    message: str
    base: str | None
    base_sha: str | None
    head_sha: str
    task_directive: str | None = Field(description="The task for an agent; null unless it failed.")
    directive_id: str | None

    @property
    def exit_code(self) -> int:
        return BLOCKED if self.status == "failed" else PASSED

    def notes(self) -> list[Note]:
        return self.finding_notes()


SPEC = Spec(
    summary="Is the merged result sound: no markers left, no landed work undone, and the build and tests pass?",
    advice="Call this after you resolve a conflict or merge the base, before you push. If status is 'failed', do what "
    "taskDirective says. Read each 'warning' too: it names landed work that you may have overwritten. A 'skipped' "
    "check proves nothing, so run that one yourself.",
    example="merge-gate validate --test 'make test'",
    input=ValidateInput,
    report=ValidateReport,
    errors=GIT_ERRORS | GITHUB_ERRORS | {Code.UNFINISHED_MERGE},
)
