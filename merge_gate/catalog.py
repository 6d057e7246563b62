"""The commands and where they live. Loading one imports no other."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from merge_gate.model.context import Context
from merge_gate.model.errors import did_you_mean, invalid_input
from merge_gate.model.event import Occasion
from merge_gate.model.spec import Input, Report, Spec

if TYPE_CHECKING:
    from merge_gate.model.next_command import NextCommand
    from merge_gate.render.document import Block


class Command(NamedTuple):
    name: str
    # False for a command that serves a person at a terminal, and so is not in the Action.
    is_automated: bool = True
    # True for a command that only judges unless an input says otherwise. MCP offers those without --allow-writes.
    only_judges: bool = False
    # The default of the Action's `fail-on-conflict`.
    # False where a finding is about other work than the one that the workflow ran for.
    fails_step: bool = True
    tool_name: str | None = None

    @property
    def python_name(self) -> str:
        return self.name.replace("-", "_")

    def _load(self, module: str, name: str) -> Any:
        return getattr(import_module(f"merge_gate.commands.{self.python_name}.{module}"), name)

    @property
    def spec(self) -> Spec:
        spec: Spec = self._load("spec", "SPEC")
        return spec

    def schema(self) -> dict[str, Any]:
        return {
            "input": self.spec.input.model_json_schema(),
            "report": self.spec.report.model_json_schema(mode="serialization"),
            "errors": sorted(self.spec.errors),
        }

    def handle(self, inputs: Input, context: Context) -> Report:
        report: Report = self._load("handler", "handle")(inputs, context)
        return report

    def view(self, report: Report) -> list["Block"]:
        return list(self._load("view", "view")(report))

    def next_command(self, inputs: Input, report: Report) -> "NextCommand | None":
        following: NextCommand | None = self._load("view", "next_command")(inputs, report)
        return following


COMMANDS = {
    command.name: command
    for command in (
        Command("pre-push", only_judges=True, tool_name="validate_branch_for_conflicts"),
        Command("format-ci", only_judges=True, tool_name="extract_ci_failure_context"),
        Command("resolve"),
        Command("rebaseline"),
        Command("scan", only_judges=True, fails_step=False),
        Command("validate", only_judges=True),
        Command("land"),
        Command("guard"),
        Command("reconcile"),
        Command("cleanup", only_judges=True),
        Command("tasks", only_judges=True),
        Command("init", is_automated=False),
        Command("hook", is_automated=False),
        Command("demo", is_automated=False),
    )
}


def command_for(occasion: Occasion) -> Command:
    """Loads no spec past the one that claims the occasion."""
    return next(command for command in COMMANDS.values() if occasion in command.spec.occasions)


def find_command(name: str) -> Command:
    if command := COMMANDS.get(name.strip().lower().replace("_", "-")):
        return command
    raise invalid_input(
        f"This version of merge-gate has no command '{name}'.{did_you_mean(name, COMMANDS)}",
        f"Its commands are {', '.join(COMMANDS)}.",
    )
