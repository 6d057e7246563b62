"""Derives a command's flags from its spec, and spells with them the command that ends a report on a terminal."""

import argparse
from collections.abc import Mapping
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING, Any, NoReturn, get_origin

from pydantic.fields import FieldInfo

from merge_gate.catalog import Command, find_command
from merge_gate.model.context import Context
from merge_gate.model.errors import did_you_mean, invalid_input
from merge_gate.model.inputs import ChecksInput, DeliveryInput, RepositoryInput, SourceInput
from merge_gate.model.spec import Flag, Input, Report, mark_of
from merge_gate.model.text import shell_word
from merge_gate.transports.printing import print_text

if TYPE_CHECKING:
    from merge_gate.model.next_command import NextCommand
    from merge_gate.render.document import Block

FORMATS = ("json", "text", "markdown", "task")
_SHARED_GROUPS: dict[type[Input], str] = {
    ChecksInput: "checks",
    RepositoryInput: "repository",
    DeliveryInput: "telling GitHub",
}
# These mean the same to every command. Others do not: `method`, for one, says how to resolve or how to land.
_SHARED_INPUTS = {
    *RepositoryInput.model_fields,
    *SourceInput.model_fields,
    *ChecksInput.model_fields,
    "pr",
    "refs",
    "worktrees",
    "only_label",
}


class Parser(argparse.ArgumentParser):
    def print_help(self, file: Any = None) -> None:
        print_text(self.format_help())

    def error(self, message: str) -> NoReturn:
        raise invalid_input(f"{message[0].upper()}{message[1:]}", f"See `{self.prog} --help`.")


def flag_name(field: str) -> str:
    """A field that would be one of Python's keywords ends in an underscore."""
    return "--" + field.removesuffix("_").replace("_", "-")


def as_typed(command: Command, field: str) -> str:
    flag = _flag_of(command.spec.input.model_fields[field])
    return str(flag.metavar) if flag.positional else flag_name(field)


def format_among(arguments: list[str]) -> str | None:
    """Read apart from the other flags, so that it holds for an error in them too. The last one counts."""
    words = [word.lower() for argument in arguments for word in argument.split("=", 1)]
    styles = [style for flag, style in pairwise(words) if flag == "--format" and style in FORMATS]
    return styles[-1] if styles else None


def plain_parser(name: str, summary: str, example: str) -> Parser:
    parser = _parser(name, summary, example)
    _add_help_and_debug(parser)
    return parser


def command_parser(command: Command) -> Parser:
    spec = command.spec
    fields = spec.input.model_fields
    parser = _parser(command.name, spec.summary, spec.example)
    positionals = [f"[{flag.metavar}]" for flag in map(_flag_of, fields.values()) if flag.positional]
    parser.usage = " ".join(["%(prog)s", *positionals, "[options]"])
    for title, names in _help_groups(spec.input).items():
        group = parser.add_argument_group(title)
        for name in names:
            spellings, options = _argument(name, fields[name])
            group.add_argument(*spellings, **options)
    output = parser.add_argument_group("output")
    output.add_argument(
        "--format",
        type=str.lower,
        choices=FORMATS,
        help="task prints only the directive, if there is one. Default: text on a terminal, else JSON.",
    )
    output.add_argument("--brief", action="store_true", help="Keep the report under 10,000 bytes, for an agent.")
    _add_help_and_debug(output)
    return parser


def _parser(name: str, summary: str, example: str) -> Parser:
    return Parser(
        prog=f"merge-gate {name}",
        usage="%(prog)s [options]",
        description=summary,
        epilog=f"example:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
        add_help=False,
    )


def _add_help_and_debug(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--debug", action="store_true", help="Log each git command and API call, with its time, to stderr."
    )
    group.add_argument("-h", "--help", action="help", help="Show this help.")


def _help_groups(model: type[Input]) -> dict[str, list[str]]:
    """The fields under each title of `--help`: the model's own `help_groups`, its other fields, the shared ones."""
    groups = {title: list(names) for title, names in getattr(model, "help_groups", {}).items()}
    placed = {name for names in groups.values() for name in names}
    shared = {}
    for parent, title in _SHARED_GROUPS.items():
        if issubclass(model, parent):
            shared[title] = [name for name in parent.model_fields if name not in placed]
            placed.update(shared[title])
    groups["options"] = [name for name in model.model_fields if name not in placed]
    return groups | shared


def _flag_of(field: FieldInfo) -> Flag:
    return mark_of(field, Flag) or Flag()


def _can_be_turned_off(field: FieldInfo) -> bool:
    """A switch that the config may turn on has a second flag, --no-NAME."""
    return field.annotation == bool | None


def _help(field: FieldInfo) -> str:
    if field.is_required():
        return f"{field.description} Required."
    if field.default in (None, False, [], "."):
        return str(field.description)
    default = ",".join(field.default) if isinstance(field.default, list) else field.default
    return f"{field.description} Default: {default}."


def _argument(name: str, field: FieldInfo) -> tuple[list[str], dict[str, Any]]:
    flag = _flag_of(field)
    options: dict[str, Any] = {"help": _help(field).replace("%", "%%"), "default": argparse.SUPPRESS}
    if flag.positional:
        how_many = "*" if get_origin(field.annotation) is list else "?"
        return [name], options | {"nargs": how_many, "metavar": flag.metavar}
    if field.annotation is bool:
        options["action"] = "store_true"
    elif _can_be_turned_off(field):
        options["action"] = argparse.BooleanOptionalAction
    elif get_origin(field.annotation) is list:
        options |= {"action": "extend", "nargs": "+", "metavar": flag.metavar}
    else:
        options["metavar"] = flag.metavar
    names = [flag.short, flag_name(name)] if flag.short else [flag_name(name)]
    return names, options | {"dest": name}


def parse_flags(command: Command, arguments: list[str]) -> dict[str, Any]:
    """The command's own inputs, by field name."""
    parser = command_parser(command)
    fields = command.spec.input.model_fields
    given, unknown = parser.parse_known_intermixed_args(arguments)
    if unknown:
        name = unknown[0].partition("=")[0]
        negations = [f"no_{each}" for each, field in fields.items() if _can_be_turned_off(field)]
        known = map(flag_name, [*fields, *negations, "format", "brief", "debug"])
        hint = ""
        if name.startswith("-"):
            hint = did_you_mean(name, known)
        elif "head" in fields:
            hint = " To name a branch, put --head before it."
        parser.error(f"unknown argument '{name}'.{hint}")
    return {name: value for name, value in vars(given).items() if name in fields}


def as_arguments(command: Command, given: dict[str, Any]) -> list[str]:
    """The opposite of `parse_flags`."""
    positionals: list[str] = []
    options: list[str] = []
    for name, value in given.items():
        flag = _flag_of(command.spec.input.model_fields[name])
        values = value if isinstance(value, list) else [value]
        if flag.positional:
            positionals += values
        elif value is True:
            options.append(flag_name(name))
        elif value is False:
            options.append(flag_name(f"no_{name}"))
        elif len(values) == 1 and values[0].startswith("-"):  # by itself it would be read as a flag
            options.append(f"{flag_name(name)}={values[0]}")
        else:
            options += [flag.short or flag_name(name), *values]
    return [*positionals, *options]


def next_command_view(command: Command, given: Mapping[str, Any], report: Report, context: Context) -> list["Block"]:
    from merge_gate.render.document import CodeBlock, Paragraph  # a report in JSON needs neither

    following = command.next_command(command.spec.input.model_validate(given), report)
    if not following:
        return []
    line = " ".join(map(shell_word, _words(following, command, given)))
    return [Paragraph(f"Next, {following.purpose}:", stands_apart=True), CodeBlock(context.redact(line), "sh")]


def _words(following: "NextCommand", command: Command, given: Mapping[str, Any]) -> list[str]:
    inherited = given.keys() - set(following.without)
    if following.name:
        command = find_command(following.name)
        inherited &= _SHARED_INPUTS & command.spec.input.model_fields.keys()
    kept = {name: value for name, value in given.items() if name in inherited}
    # A flag that takes a list would swallow the positional arguments that came after it.
    positionals = list(takewhile(lambda word: not word.startswith("-"), following.arguments))
    flags = following.arguments[len(positionals) :]
    return ["merge-gate", command.name, *positionals, *as_arguments(command, kept), *flags]
