from typing import Annotated

from pydantic import Field

from merge_gate.core.errors import Code
from merge_gate.core.inputs import DeliveryInput, Pr, RepositoryInput, Revision
from merge_gate.core.models import Conflict
from merge_gate.core.reports import MergeReport
from merge_gate.core.spec import BLOCKED, GIT_ERRORS, GITHUB_ERRORS, PASSED, Flag, Spec


class PrePushInput(DeliveryInput, RepositoryInput):
    head: Annotated[Revision | None, Flag("REF")] = Field(
        default=None,
        description="The branch or commit to judge. Default: the working tree, uncommitted edits included.",
    )
    strict: bool = Field(default=False, description="Also block on files that both sides changed and that merge.")
    pr: Pr = Field(default=None, description="The pull request that this work belongs to; its base is the default.")


class PrePushReport(MergeReport):
    conflicts: list[Conflict]
    overlaps: list[str] = Field(description="Paths that both sides changed and that merge cleanly.")

    @property
    def exit_code(self) -> int:
        return BLOCKED if self.conflicts else PASSED

    def all_conflicts(self) -> list[Conflict]:
        return self.conflicts


SPEC = Spec(
    summary="Will this work merge into the base?",
    example="merge-gate pre-push --base main",
    input=PrePushInput,
    report=PrePushReport,
    errors=GIT_ERRORS | GITHUB_ERRORS | {Code.UNFINISHED_MERGE},
)
