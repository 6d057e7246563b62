from typing import Annotated

from pydantic import Field

from merge_gate.core.errors import Code
from merge_gate.core.inputs import ObserverInput, Pr, RepositoryInput, Revision
from merge_gate.core.reports import TaskReport
from merge_gate.core.spec import GIT_ERRORS, GITHUB_ERRORS, Flag, Spec


class FormatCiInput(ObserverInput, RepositoryInput):
    pr: Pr = Field(default=None, description="The pull request: 42, #42 or its URL.")
    sha: Annotated[Revision | None, Field(alias="failingCommitSha"), Flag("SHA")] = Field(
        default=None, description="The failing commit. Default: the pull request's head, else HEAD."
    )


SPEC = Spec(
    summary="Turn a failed merge, or a pull request that conflicts, into a task for an agent.",
    advice="Call this when a merge, a rebase or a CI merge check has failed, or a pull request shows a conflict. "
    "Then do what taskDirective says; it is null if nothing conflicts.",
    example="merge-gate format-ci --pr 42 --comment",
    input=FormatCiInput,
    report=TaskReport,
    errors=GIT_ERRORS | GITHUB_ERRORS | {Code.NO_UNMERGED_FILES, Code.UNFINISHED_MERGE},
)
