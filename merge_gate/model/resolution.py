"""How each conflicted file of a resolution was settled."""

from typing import Literal

from pydantic import Field

from merge_gate.model.json_model import Model


class ResolvedFile(Model):
    file_path: str
    resolved_by: Literal["rule", "regenerate", "agent"] | None = Field(
        default=None, description="Null for a file that is left."
    )
    rule: str | None = Field(default=None, description="The rule that settled it; several are joined by commas.")
    note: str | None = Field(default=None, description="The command that regenerated it, or why that was not done.")
