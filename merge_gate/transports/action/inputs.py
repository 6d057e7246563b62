"""Reads the Action's inputs. A runner exports each as INPUT_NAME, with its hyphens, and an unset one as ""."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import AliasChoices, Field, create_model
from pydantic_settings import BaseSettings, SettingsConfigDict

from merge_gate.catalog import COMMANDS, Command
from merge_gate.model.errors import did_you_mean
from merge_gate.model.spec import Input

_PREFIX = "INPUT_"
# Command fields that the Action knows by another name.
_RENAMED = {"directory": "working-directory", "session": "session-id", "continue_": "continue"}
# These go to the context under the same names, and never into a command's input.
SECRET_INPUTS = ("github_token", "jules_api_key")


class OwnInputs(Input):
    """The inputs that belong to no command."""

    mode: str = "auto"
    fail_on_conflict: bool | None = None
    output_file: str | None = None
    paused: bool = False
    debug: bool = False
    brief: bool = False


class _Environment(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, hide_input_in_errors=True)


def input_name(field: str) -> str:
    return _RENAMED.get(field, field.replace("_", "-"))


def read_inputs() -> dict[str, str]:
    """The text of every input that is set, by its name in action.yml. A command's own model gives it a type."""
    variables = [variable.upper() for variable in os.environ]
    spelt = {variable.removeprefix(_PREFIX) for variable in variables if variable.startswith(_PREFIX)}
    names = sorted({name.lower().replace("_", "-") for name in spelt})
    definitions: dict[str, Any] = {}
    for position, name in enumerate(names):
        spellings = AliasChoices(_PREFIX + name, _PREFIX + name.replace("-", "_"))
        definitions[f"input_{position}"] = (str, Field("", validation_alias=spellings))
    settings = create_model("Inputs", __base__=_Environment, **definitions)()
    given = {}
    for name, text in zip(names, settings.model_dump().values(), strict=True):
        if text.strip():
            given[name] = text if name == "patch" else text.strip()  # a patch can end in a line that is one space
    return given


def for_fields(fields: Iterable[str], given: Mapping[str, str]) -> dict[str, str]:
    """The given inputs that these fields take, by field name."""
    return {field: given[input_name(field)] for field in fields if input_name(field) in given}


def unused_input_warnings(command: Command, given: Mapping[str, str]) -> list[str]:
    """Values are left out, since a misspelt input may hold a secret."""
    taken = _inputs_of(command)
    return [_why_unused(name, command) for name in given if name not in taken]


def _inputs_of(command: Command) -> set[str]:
    return {input_name(field) for field in (*SECRET_INPUTS, *OwnInputs.model_fields, *command.spec.input.model_fields)}


def _why_unused(name: str, command: Command) -> str:
    inputs_by_mode = {each.name: _inputs_of(each) for each in COMMANDS.values() if each.is_automated}
    modes = [mode for mode, inputs in inputs_by_mode.items() if name in inputs]
    if modes:
        return f"The input '{name}' is ignored: {command.name} does not take it. It is for {', '.join(modes)}."
    known = set().union(*inputs_by_mode.values())
    return f"The input '{name}' is ignored: the Action has no such input.{did_you_mean(name, sorted(known))}"
