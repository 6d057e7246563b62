"""What reports share: the verdict on one merge, and the row of one change among many."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from merge_gate.model.conflict import Conflict
from merge_gate.model.errors import PASSED
from merge_gate.model.json_model import Model
from merge_gate.model.spec import Report

MOST_JOBS = 256  # in a workflow's matrix

Actor = Literal["nobody", "agent", "author", "maintainer"]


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

    @property
    def exit_code(self) -> int:
        """A formatter passes whenever it has a report."""
        return PASSED

    def all_conflicts(self) -> list[Conflict]:
        return self.affected_files


class FleetChange(Model):
    id: str = Field(description="#N, the full ref name, or the worktree's path.")
    # What a table calls a worktree.
    branch: str | None = Field(default=None, exclude=True)
    author: str | None = Field(default=None, description="Who opened the pull request, or wrote the last commit.")
    waits_for: str | None = Field(default=None, description="What must happen before it can land, in a few words.")
    attempts: int | None = Field(default=None, description="Failed fixes in a row; null if our comment was not read.")
    must_act: Actor = "nobody"
    needs_agent: bool = Field(default=False, description="A broken pull request that an agent may be started for.")


def short_name(change_id: str) -> str:
    return re.sub("^refs/(heads/|remotes/)?", "", change_id)


def matrix_rows(rows: Iterable[tuple[int | None, str | None, str | None, str]]) -> list[dict[str, Any]]:
    """Each row is a pull request's number, head, base and status."""
    return [dict(zip(("pr", "headSha", "base", "status"), row, strict=True)) for row in rows][:MOST_JOBS]
