from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from merge_gate.model.conflict import Note
from merge_gate.model.inputs import DryRun, Paths, Revision, SourceInput, UserPath
from merge_gate.model.spec import GIT_ERRORS, SOURCE_ERRORS, Effect, Flag, Report, Spec
from merge_gate.model.validation import Finding, notes_of


class RebaselineInput(SourceInput):
    resolved: Annotated[Paths, Flag("PATH")] = Field(
        default=[], description="Paths, from the repository's root, whose version on the branch is the resolution."
    )
    branch: Annotated[Revision | None, Flag("NEW"), Effect()] = Field(
        default=None, description="Write the result to this new local branch."
    )
    output_patch: Annotated[UserPath | None, Flag("FILE"), Effect()] = Field(
        default=None, description="Write the result to this file, as a patch against the base."
    )
    allow_undone: bool = Field(default=False, description="Go on although it removes a test that had landed.")
    dry_run: DryRun = False

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        has_both = self.branch and self.output_patch
        lacks_one = not (self.branch or self.output_patch or self.dry_run)
        if has_both or lacks_one:
            raise ValueError("give either `branch` or `output_patch`, to say where the result goes")
        return self


class RebaselineReport(Report):
    status: Literal["rebaselined", "blocked"]
    message: str
    base_sha: str
    commit_sha: str | None = Field(default=None, description="The new branch's commit.")
    tree_sha: str | None = Field(default=None, description="The result's tree, also for a patch or a dry run.")
    resolved_files: list[str]
    findings: list[Finding]

    def notes(self) -> list[Note]:
        return notes_of("rebaseline", self.findings)


SPEC = Spec(
    summary="Turn files that were rewritten to suit the base into a commit or a patch that merges.",
    advice="Call this when you cannot run `git merge`, after you have rewritten each conflicted file, starting from "
    "its remoteShadowContent, to hold both sides' changes. If status is 'blocked', fix each finding and call it "
    "again. It never pushes.",
    example="merge-gate rebaseline --resolved src/auth.py --branch auth-rebaselined",
    input=RebaselineInput,
    report=RebaselineReport,
    errors=GIT_ERRORS | SOURCE_ERRORS,
)
