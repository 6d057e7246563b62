"""Derives a command's flags from its spec."""

import argparse
from itertools import pairwise
from typing import Any, NoReturn, get_origin

from pydantic.fields import FieldInfo

from merge_gate.catalog import Command
from merge_gate.core.errors import did_you_mean, invalid_input
from merge_gate.core.inputs import ChecksInput, DeliveryInput, RepositoryInput
from merge_gate.core.spec import Flag, Input, mark_of

FORMATS = ("json", "text", "markdown")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise invalid_input(f"{message[0].upper()}{message[1:]}", f"See `{self.prog} --help`.")


def flag_name(field: str) -> str:
    return "--" + field.replace("_", "-")


def as_typed(command: Command, field: str) -> str:
    flag = mark_of(command.spec.input.model_fields[field], Flag)
    return str(flag.metavar) if flag and flag.positional else flag_name(field)


def format_among(arguments: list[str]) -> str | None:
    """Read apart from the other flags, so that it holds for an error in them too."""
    words = [word.lower() for argument in arguments for word in argument.split("=", 1)]
    return next((style for flag, style in [*pairwise(words)][::-1] if flag == "--format" and style in FORMATS), None)


def plain_parser(name: str, summary: str, example: str) -> Parser:
    return Parser(
        prog=f"merge-gate {name}",
        usage="%(prog)s [options]",
        description=summary,
        epilog=f"example:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )


def command_parser(command: Command) -> Parser:
    spec = command.spec
    parser = plain_parser(command.name, spec.summary, spec.example)
    positionals = (
        flag.metavar for field in spec.input.model_fields.values() if (flag := mark_of(field, Flag)) and flag.positional
    )
    parser.usage = " ".join(["%(prog)s", *(f"[{name}]" for name in positionals), "[options]"])
    shared: dict[type[Input], str] = {
        RepositoryInput: "repository",
        ChecksInput: "checks",
        DeliveryInput: "telling GitHub",
    }
    groups = {
        model: parser.add_argument_group(title) for model, title in shared.items() if issubclass(spec.input, model)
    }
    for name, field in spec.input.model_fields.items():
        group = next((group for model, group in groups.items() if name in model.model_fields), parser)
        names, options = _argument(name, field)
        group.add_argument(*names, **options)
    parser.add_argument("--format", type=str.lower, choices=FORMATS, help="Default: text on a terminal, else JSON.")
    return parser


def _argument(name: str, field: FieldInfo) -> tuple[list[str], dict[str, Any]]:
    flag = mark_of(field, Flag) or Flag()
    shows_default = not field.is_required() and field.default not in (None, False, [], ".")
    default = ",".join(field.default) if isinstance(field.default, list) else field.default
    described = f"{field.description} Default: {default}." if shows_default else str(field.description)
    options: dict[str, Any] = {"help": described.replace("%", "%%") + " Required." * field.is_required()}
    if flag.positional:
        return [name], options | {"nargs": "?", "metavar": flag.metavar}
    if field.annotation is bool:
        options["action"] = "store_true"
    elif get_origin(field.annotation) is list:
        options |= {"action": "extend", "nargs": "+", "metavar": flag.metavar}
    else:
        options["metavar"] = flag.metavar
    return [*filter(None, [flag.short]), flag_name(name)], options | {"dest": name}


def parse_flags(command: Command, arguments: list[str]) -> dict[str, Any]:
    parser = command_parser(command)
    given, unknown = parser.parse_known_intermixed_args(arguments)
    if unknown:
        name = unknown[0].partition("=")[0]
        known = map(flag_name, [*command.spec.input.model_fields, "format"])
        parser.error(f"unknown argument '{name}'.{did_you_mean(name, known) if name.startswith('-') else ''}")
    return {name: value for name, value in vars(given).items() if name != "format"}
