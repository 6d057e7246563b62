"""Reads the Action's inputs. A runner exports each as INPUT_NAME, with its hyphens, and an unset one as ""."""

from collections.abc import Iterable
from typing import Any

from pydantic import AliasChoices, Field, ValidationError, create_model
from pydantic_settings import BaseSettings, SettingsConfigDict

from merge_gate.core.errors import explain_validation, invalid_input
from merge_gate.core.spec import Input

# Command fields that the Action knows by another name.
_RENAMED = {"directory": "working-directory", "session": "session-id"}
# Where the Action's default is not the command's: a workflow is there to tell the pull request.
DEFAULTS = {"comment": "true", "label": "merge-conflict"}
# These go to the context under the same names, and never into a command's input.
SECRET_INPUTS = ("github_token", "jules_api_key")


class OwnInputs(Input):
    """The inputs that belong to no command."""

    mode: str = "auto"
    fail_on_conflict: bool | None = None
    output_file: str | None = None
    paused: bool = False


class _Environment(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, hide_input_in_errors=True)


def input_name(field: str) -> str:
    return _RENAMED.get(field, field.replace("_", "-"))


def read_inputs(fields: Iterable[str]) -> dict[str, str]:
    """The text of each of these inputs that is set. The command's own model gives it a type."""
    definitions: dict[str, Any] = {}
    for field in fields:
        name = f"INPUT_{input_name(field)}"
        definitions[f"input_{field}"] = (str, Field("", validation_alias=AliasChoices(name, name.replace("-", "_"))))
    settings = create_model("Inputs", __base__=_Environment, **definitions)()
    given = {name.removeprefix("input_"): value for name, value in settings.model_dump().items() if value.strip()}
    # A patch can end in a line that is one space.
    return {name: value if name == "patch" else value.strip() for name, value in given.items()}


def read_own_inputs() -> OwnInputs:
    try:
        return OwnInputs.model_validate(read_inputs(OwnInputs.model_fields))
    except ValidationError as error:
        names = {field: input_name(field) for field in OwnInputs.model_fields}
        raise invalid_input(f"Invalid input. {explain_validation(error, names)}") from None
