import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from merge_gate.model.config import LOWER_CASE
from merge_gate.model.errors import Code
from merge_gate.model.inputs import Directory
from merge_gate.model.json_model import Model
from merge_gate.model.spec import ALWAYS_POSSIBLE, Flag, Input, Report, Spec

PLACEHOLDER = "OWNER/merge-gate@v2"
Agent = Literal["claude", "codex", "gemini", "copilot"]
_IN_A_REPOSITORY = re.compile(r"[\w-]+(/[\w.-]+)+@.+")


def _refuse_a_vendors_action(agent: object) -> object:
    if found := re.fullmatch(r"(claude|codex|gemini)-action", str(agent).strip().lower()):
        raise ValueError(
            f"{found[0]} is no longer written. Use {found[1]}, which runs the same agent's CLI with the same secret"
        )
    return agent


class InitInput(Input):
    directory: Directory = "."
    uses: Annotated[str, Field(pattern=r"^[\w./:@-]+$"), Flag("OWNER/NAME@REF")] = Field(
        default=PLACEHOLDER, description="Where the workflow finds this Action."
    )
    hook: bool = Field(default=False, description="Also write a git pre-push hook.")
    mcp: bool = Field(default=False, description="Also add the MCP server to the settings of the agents in use.")
    agents: bool = Field(
        default=False, description="Also add a short section to the instructions of the agents in use."
    )
    agent: Annotated[Agent | None, LOWER_CASE, BeforeValidator(_refuse_a_vendors_action), Flag("NAME")] = Field(
        default=None,
        description="Write the workflows that have this agent fix conflicts, and count it as in use: claude, codex, "
        "gemini or copilot.",
    )
    autopilot: bool = Field(
        default=False, description="Write the workflows that land pull requests in batches and wake agents, unattended."
    )
    no_workflow: bool = Field(default=False, description="Write no workflow, only what the other flags ask for.")

    @property
    def uses_the_runner(self) -> bool:
        """Whether a workflow is written that needs the project's toolchains."""
        return not self.no_workflow and (self.autopilot or self.agent not in (None, "copilot"))

    @model_validator(mode="after")
    def _has_something_to_write(self) -> Self:
        self._require_at_most_one("autopilot", "no_workflow")
        if self.autopilot and self.agent == "copilot":
            raise ValueError(
                "Copilot answers only a user's token, and `autopilot` uses an App's: choose another `agent`"
            )
        if self.no_workflow and not (self.hook or self.mcp or self.agents):
            raise ValueError("`no_workflow` leaves nothing to write: add `hook`, `mcp` or `agents`")
        if self.uses_the_runner and not _IN_A_REPOSITORY.fullmatch(self.uses):
            raise ValueError(
                "with `autopilot` or `agent`, `uses` must be OWNER/NAME@REF. Those jobs use the Action in that "
                "repository's folder runner, which an image lacks, and they have no checkout for a local path"
            )
        return self


class WrittenFile(Model):
    path: str
    action: Literal["created", "extended", "unchanged", "kept"] = Field(description="'kept': yours differs, and stays.")
    note: str = ""


class InitReport(Report):
    files: list[WrittenFile]


SPEC = Spec(
    summary="Write the recommended workflows and, on request, a git hook, an MCP entry and a section for AGENTS.md.",
    advice="Call this once, when asked to set merge-gate up in a repository. It overwrites nothing; act on each note.",
    example="merge-gate init --hook --mcp --agents",
    input=InitInput,
    report=InitReport,
    errors=ALWAYS_POSSIBLE | {Code.NOT_A_REPOSITORY, Code.UNSUPPORTED_GIT, Code.GIT_FAILED},
)
