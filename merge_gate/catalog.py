"""The commands and where they live. Loading one imports no other."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from merge_gate.core.context import Context
from merge_gate.core.document import Block
from merge_gate.core.errors import did_you_mean, invalid_input
from merge_gate.core.spec import Input, Report, Spec


@dataclass(frozen=True)
class Command:
    name: str
    # False for a command that serves a person at a terminal, and so is not in the Action.
    is_automated: bool = True
    # True for a command that only judges unless an input says otherwise. MCP offers those without --allow-writes.
    only_judges: bool = False
    # False where a finding is about other work than the one that the workflow ran for.
    fails_step: bool = True
    tool_name: str | None = None

    def _load(self, module: str, name: str) -> Any:
        return getattr(import_module(f"merge_gate.commands.{self.name.replace('-', '_')}.{module}"), name)

    @property
    def spec(self) -> Spec:
        spec: Spec = self._load("spec", "SPEC")
        return spec

    def handle(self, inputs: Input, context: Context) -> Report:
        report: Report = self._load("handler", "handle")(inputs, context)
        return report

    def view(self, report: Report) -> list[Block]:
        return list(self._load("view", "view")(report))


COMMANDS = {
    command.name: command
    for command in (
        Command("pre-push", only_judges=True, tool_name="validate_branch_for_conflicts"),
        Command("format-ci", only_judges=True, tool_name="extract_ci_failure_context"),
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


def find_command(name: str) -> Command:
    if command := COMMANDS.get(name.strip().lower().replace("_", "-")):
        return command
    raise invalid_input(
        f"This version of merge-gate has no command '{name}'.{did_you_mean(name, COMMANDS)}",
        f"Its commands are {', '.join(COMMANDS)}.",
    )
