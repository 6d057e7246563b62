from typing import Annotated, Any

from pydantic import Field

from merge_gate.model.errors import Code
from merge_gate.model.event import Occasion, Workflow
from merge_gate.model.inputs import ChecksInput, ObserverInput, Pr, RepositoryInput, Revision
from merge_gate.model.spec import GIT_ERRORS, GITHUB_ERRORS, Flag, Report, Spec
from merge_gate.model.validation import Validation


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

    def conflict_files(self) -> list[str]:
        return self.conflicted_paths


def _from_event(workflow: Workflow) -> dict[str, Any]:
    workflow.skip_if_branch_deleted()
    event = workflow.event
    if group_head := event.get("merge_group.head_sha"):
        return {"head": group_head, "base": event.get("merge_group.base_sha")}
    subject = workflow.subject()
    judges_a_push = event.pushed_branch and not workflow.gives("pr")
    # A push that has no pull request is judged in its checkout, with whatever earlier steps did there.
    if judges_a_push and (subject.pr or not workflow.has_checkout):
        return {"pr": subject.pr, "base": subject.base, "head": event.pushed_sha}
    return {"pr": subject.pr, "base": subject.base, "head": subject.sha}


def _merge_group(workflow: Workflow) -> dict[str, Any]:
    return _from_event(workflow) | {"checks": "markers,undone"}


SPEC = Spec(
    summary="Is the merged result sound: no markers left, no landed work undone, and the build and tests pass?",
    advice="Call this after you resolve a conflict or merge the base, before you push. If status is 'failed', do what "
    "taskDirective says. Read each 'warning' too. A 'skipped' check proves nothing, so run that one yourself.",
    example="merge-gate validate --test 'make test'",
    input=ValidateInput,
    report=ValidateReport,
    errors=GIT_ERRORS | GITHUB_ERRORS | {Code.UNFINISHED_MERGE, Code.TESTS_NOT_RUN},
    from_event=_from_event,
    occasions={Occasion.MERGE_GROUP: _merge_group},
)
