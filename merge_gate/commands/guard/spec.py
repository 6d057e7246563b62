from typing import Annotated, Any, Literal

from pydantic import Field

from merge_gate.model.conflict import Note
from merge_gate.model.errors import Code
from merge_gate.model.event import Skipped, Workflow
from merge_gate.model.inputs import ChecksInput, ObserverInput, RepositoryInput, Revision
from merge_gate.model.spec import GIT_ERRORS, Flag, Report, Spec
from merge_gate.model.validation import Validation


class GuardInput(ObserverInput, ChecksInput, RepositoryInput):
    since: Annotated[Revision, Flag("SHA")] = Field(description="The base's tip before the commits to look at.")
    revert: bool = Field(default=False, description="Push a revert of the first bad commit, if the revert passes.")
    no_verify: bool = Field(default=False, description="Skip the checkout's own pre-push hook.")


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

    def notes(self) -> list[Note]:
        return self.validation.notes()


def _from_event(workflow: Workflow) -> dict[str, Any]:
    event = workflow.event
    if event.name != "push":
        return {}
    if reason := event.nothing_to_judge():
        raise Skipped(reason)
    if event.created_branch and not workflow.gives("since"):
        raise Skipped("This push made the branch, so there is nothing to compare it with.")
    return {"since": event.get("before"), "base": event.pushed_branch}


SPEC = Spec(
    summary="Validate the base's tip, find the commit that broke it, and on request revert that.",
    advice="Call this when the base may have been broken by recent commits. Set revert only when you are asked to. If "
    "status is not 'passed', taskDirective says how to repair it.",
    example="merge-gate guard --since 3f2a1c9 --revert",
    input=GuardInput,
    report=GuardReport,
    errors=GIT_ERRORS | {Code.INVALID_CONFIG, Code.TESTS_NOT_RUN},
    from_event=_from_event,
)
