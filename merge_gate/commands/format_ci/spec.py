from typing import Annotated, Any

from pydantic import Field

from merge_gate.model.errors import Code
from merge_gate.model.event import EventSubject, Occasion, Skipped, Workflow
from merge_gate.model.inputs import ObserverInput, Pr, RepositoryInput, Revision
from merge_gate.model.reports import TaskReport
from merge_gate.model.spec import GIT_ERRORS, GITHUB_ERRORS, Flag, Spec


class FormatCiInput(ObserverInput, RepositoryInput):
    pr: Pr = Field(default=None, description="The pull request: 42, #42 or its URL.")
    sha: Annotated[Revision | None, Field(alias="failingCommitSha"), Flag("SHA")] = Field(
        default=None, description="The failing commit. Default: the pull request's head, else HEAD."
    )


def _from_event(workflow: Workflow) -> dict[str, Any]:
    return workflow.subject()._asdict()


def _given_commit(workflow: Workflow) -> dict[str, Any]:
    subject = workflow.subject()
    if subject == EventSubject():
        return {"base": workflow.event.default_branch}
    return subject._asdict()


def _events_pull(workflow: Workflow) -> dict[str, Any]:
    pull = workflow.event_pull()
    if not pull.pr:
        raise Skipped("No open pull request belongs to the run that triggered this one.")
    return pull._asdict()


SPEC = Spec(
    summary="Turn a failed merge, or a pull request that conflicts, into a task for an agent.",
    advice="Call this when a merge, a rebase or a CI merge check has failed, or a pull request shows a conflict. "
    "Then do what taskDirective says; it is null if nothing conflicts.",
    example="merge-gate format-ci --pr 42 --comment",
    input=FormatCiInput,
    report=TaskReport,
    errors=GIT_ERRORS | GITHUB_ERRORS | {Code.NO_UNMERGED_FILES, Code.UNFINISHED_MERGE},
    from_event=_from_event,
    occasions={
        Occasion.PULL_GIVEN: _from_event,
        Occasion.UNMERGED_PATHS: _from_event,
        Occasion.COMMIT_GIVEN: _given_commit,
        Occasion.PULL_EVENT: _events_pull,
    },
)
