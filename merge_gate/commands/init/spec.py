from typing import Annotated, Literal

from pydantic import Field

from merge_gate.core.errors import Code
from merge_gate.core.inputs import Directory
from merge_gate.core.json_model import Model
from merge_gate.core.spec import ALWAYS_POSSIBLE, Flag, Input, Report, Spec

PLACEHOLDER = "OWNER/merge-gate@v1"


class InitInput(Input):
    directory: Directory = "."
    uses: Annotated[str, Field(pattern=r"^[\w./:@-]+$"), Flag("OWNER/NAME@REF")] = Field(
        default=PLACEHOLDER, description="Where the workflow finds this Action."
    )
    hook: bool = Field(default=False, description="Also write a git pre-push hook.")
    mcp: bool = Field(default=False, description="Also add the MCP server to .mcp.json.")
    agents: bool = Field(default=False, description="Also add a short section to AGENTS.md.")


class WrittenFile(Model):
    path: str
    action: Literal["created", "extended", "unchanged", "kept"] = Field(description="'kept': yours differs, and stays.")
    note: str = ""


class InitReport(Report):
    files: list[WrittenFile]


SPEC = Spec(
    summary="Write the recommended workflow and, on request, a git hook, an MCP entry and a section for AGENTS.md.",
    advice="Call this once, when asked to set merge-gate up in a repository. It overwrites nothing; act on each note.",
    example="merge-gate init --hook --mcp --agents",
    input=InitInput,
    report=InitReport,
    errors=ALWAYS_POSSIBLE | {Code.NOT_A_REPOSITORY, Code.UNSUPPORTED_GIT, Code.GIT_FAILED},
)
