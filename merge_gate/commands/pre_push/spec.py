from pydantic import Field

from merge_gate.core.inputs import DeliveryInput, Pr, SourceInput
from merge_gate.core.models import Conflict
from merge_gate.core.reports import MergeReport
from merge_gate.core.spec import BLOCKED, GIT_ERRORS, GITHUB_ERRORS, PASSED, SOURCE_ERRORS, Spec


class PrePushInput(DeliveryInput, SourceInput):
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
    advice="Call this before you push or hand in work, and again after a fix. With no source it judges the working "
    "tree. If status is 'conflict', do what taskDirective says; each conflict's remoteShadowContent is the whole "
    "file on the base. If success is false it could not tell, which is not a pass.",
    example="merge-gate pre-push --base main",
    input=PrePushInput,
    report=PrePushReport,
    errors=GIT_ERRORS | GITHUB_ERRORS | SOURCE_ERRORS,
)
