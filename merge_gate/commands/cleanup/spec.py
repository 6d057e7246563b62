from typing import Annotated, Literal

from pydantic import Field, computed_field

from merge_gate.model.errors import COULD_NOT_JUDGE, PASSED, Code
from merge_gate.model.inputs import DryRun, Lines, RepositoryInput
from merge_gate.model.json_model import Model
from merge_gate.model.spec import GIT_ERRORS, Effect, Flag, Report, Spec


class CleanupInput(RepositoryInput):
    names: Annotated[Lines, Flag("NAMES", positional=True)] = Field(
        default=[], description="Only these local branches, or the worktrees at these paths. Default: all of them."
    )
    apply: Annotated[bool, Effect()] = Field(
        default=False, description="Remove what has landed. Without it, only show."
    )
    discard_ignored: Annotated[bool, Effect()] = Field(
        default=False, description="Also remove a worktree that holds ignored files other than known caches."
    )
    dry_run: DryRun = False


class CleanupEntry(Model):
    branch: str | None
    worktree: str | None
    head_sha: str = Field(description="`git branch NAME ID` brings a removed branch back.")
    verdict: Literal["merged", "keep"]
    reason: str
    removed: bool = False


class CleanupReport(Report):
    message: str
    base: str
    base_sha: str
    entries: list[CleanupEntry]
    interrupted: bool = Field(default=False, description="It was stopped while removing. The entries say what went.")

    @property
    def exit_code(self) -> int:
        return COULD_NOT_JUDGE if self.interrupted else PASSED

    @computed_field(description="'removed' if anything was, else 'listed'.")  # type: ignore[prop-decorator]
    @property
    def status(self) -> Literal["listed", "removed"]:
        return "removed" if any(entry.removed for entry in self.entries) else "listed"


SPEC = Spec(
    summary="Find the branches and worktrees whose work has landed, squashed or not, and on request remove them.",
    advice="Call this to see which local branches and worktrees are finished. Only an entry whose verdict is 'merged' "
    "is safe to remove; never remove a 'keep' by other means.",
    example="merge-gate cleanup --apply",
    input=CleanupInput,
    report=CleanupReport,
    errors=GIT_ERRORS | {Code.INVALID_CONFIG},
)
