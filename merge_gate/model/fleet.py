"""What a report on many changes says of each one, whichever command made it."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from merge_gate.model.json_model import Model

MOST_JOBS = 256  # in a workflow's matrix

Actor = Literal["nobody", "agent", "author", "maintainer"]


class FleetChange(Model):
    id: str = Field(description="#N, the full ref name, or the worktree's path.")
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
