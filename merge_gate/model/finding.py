"""What a check has found."""

from typing import Literal

from pydantic import Field

from merge_gate.model.json_model import Model


class Finding(Model):
    file_path: str | None = None
    line: int | None = None
    commit_sha: str | None = None
    message: str
    level: Literal["error", "warning"] = "error"
    fix: str | None = Field(default=None, description="A command that puts it right, where there is one.")
