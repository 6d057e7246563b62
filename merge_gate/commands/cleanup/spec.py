from typing import Annotated, Literal

from pydantic import Field

from merge_gate.core.errors import Code
from merge_gate.core.inputs import DryRun, RepositoryInput
from merge_gate.core.json_model import Model
from merge_gate.core.spec import GIT_ERRORS, Effect, Report, Spec


class CleanupInput(RepositoryInput):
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


SPEC = Spec(
    summary="Find the branches and worktrees whose work has landed, squashed or not, and on request remove them.",
    advice="Call this to see which local branches and worktrees are finished. Only an entry whose verdict is 'merged' "
    "is safe to remove; never remove a 'keep' by other means.",
    example="merge-gate cleanup --apply",
    input=CleanupInput,
    report=CleanupReport,
    errors=GIT_ERRORS | {Code.INVALID_CONFIG},
)
