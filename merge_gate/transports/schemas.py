"""The JSON Schema of each command's input and report."""

from typing import Any

from merge_gate.catalog import COMMANDS, Command, find_command


def schema_of(command: Command) -> dict[str, Any]:
    spec = command.spec
    return {
        "input": spec.input.model_json_schema(),
        "report": spec.report.model_json_schema(mode="serialization"),
        "errors": sorted(spec.errors),
    }


def schemas(name: str | None = None) -> dict[str, Any]:
    """One command's, or all of them by name."""
    if name:
        return schema_of(find_command(name))
    return {each.name: schema_of(each) for each in COMMANDS.values()}
