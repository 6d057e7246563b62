"""The report on one merge."""

from typing import Literal

from pydantic import Field

from merge_gate.model.conflict import Conflict
from merge_gate.model.spec import Report


class MergeReport(Report):
    status: Literal["clean", "conflict"]
    message: str
    base: str = Field(description="The base's name.")
    base_sha: str = Field(description="The base's tip.")
    head_sha: str = Field(description="The branch's newest commit. Uncommitted work is judged on top of it.")
    pull_request_number: int | None
    task_directive: str | None = Field(description="The task for an agent; null when clean.")
    directive_id: str | None = Field(description="A fingerprint of the conflict; null when clean.")
    next_commands: list[str] = Field(description="The commands that start the fix, for a person.")


class TaskReport(MergeReport):
    """A merge as a task."""

    priority: Literal["critical", "standard"]
    affected_files: list[Conflict]

    def all_conflicts(self) -> list[Conflict]:
        return self.affected_files
