from typing import Annotated, Literal

from pydantic import Field

from merge_gate.model.inputs import RepositoryInput
from merge_gate.model.reports import TaskReport
from merge_gate.model.spec import GIT_ERRORS, Flag, Report, Spec
from merge_gate.model.validation import Finding


class HookInput(RepositoryInput):
    pushed_to: Annotated[str | None, Flag("REMOTE")] = Field(
        default=None, description="Git's first argument to the hook. It is the remote where there is no 'origin'."
    )


class HookReport(Report):
    status: Literal["clean", "conflict", "markers", "skipped"]
    branches: list[TaskReport]
    findings: list[Finding] = Field(default=[], description="The conflict markers that the push would bring in.")


SPEC = Spec(
    summary="Judge the branches that git is about to push, which a pre-push hook gets on stdin.",
    example="merge-gate hook --pushed-to origin",
    input=HookInput,
    report=HookReport,
    errors=GIT_ERRORS,
)
