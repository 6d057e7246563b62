"""Reads a command line, and runs the command that it names."""

import os
import sys
from functools import partial
from importlib.util import find_spec
from textwrap import fill

from merge_gate.catalog import COMMANDS, find_command
from merge_gate.model.context import Context
from merge_gate.model.errors import COULD_NOT_JUDGE, PASSED, Code, GateError, invalid_input
from merge_gate.model.result import Failure
from merge_gate.transports.call import as_failure, call, unwind_on_termination
from merge_gate.transports.flags import FORMATS, as_typed, format_among, next_command_view, parse_flags, plain_parser
from merge_gate.transports.logs import logs_shown
from merge_gate.transports.printing import deliver, print_failure, print_json, print_report, print_text
from merge_gate.transports.streams import read_stdin

# These serve or describe the commands, and so are not in the catalog themselves.
_ABOUT_COMMANDS = {
    "mcp": "Serve the commands to an agent as MCP tools, over stdio.",
    "schema": "Print the JSON Schema of each command's input and report.",
}
# The groups of `merge-gate --help`.
_JOBS = {
    "every day": ("pre-push", "resolve", "land"),
    "many changes at once": ("scan", "cleanup"),
    "checking and mending": ("validate", "guard", "reconcile", "rebaseline"),
    "for agents, CI and git": ("mcp", "format-ci", "tasks", "hook", "schema"),
    "getting started": ("demo", "init"),
}


def run(arguments: list[str]) -> int:
    if arguments[:1] == ["help"] and arguments[1:]:
        arguments = [arguments[1], "--help"]
    if not arguments or arguments[0] in ("-h", "--help", "help"):
        print_text(_overview())
        return PASSED if arguments else COULD_NOT_JUDGE
    context = Context.from_environment(os.environ)
    unwind_on_termination(context)
    context.read_stdin = read_stdin
    context.after_report = []
    default_style = "text" if sys.stdout.isatty() else "json"
    style = format_among(arguments) or default_style
    context.gives_whole_report = style not in ("text", "markdown")
    is_brief = "--brief" in arguments
    try:
        name = _take_command_name(arguments)
        if name == "schema":
            return _schema(arguments)
        if name == "mcp":
            return _mcp(arguments, context)
        command = find_command(name)
        given = parse_flags(command, arguments)
        with logs_shown(context, debugs="--debug" in arguments, may_draw=True):
            result = call(command, given, context, partial(as_typed, command))
    except (Exception, KeyboardInterrupt) as error:
        result = as_failure(error, context)
    if isinstance(result, Failure):
        print_failure(result, style, is_brief=is_brief)
        return result.exit_code
    show = partial(print_report, command, result.data, style, is_brief=is_brief)
    if style == "text":
        show = partial(show, ending=next_command_view(command, given, result.data, context))
    return deliver(show, result.exit_code, context)


def _schema(arguments: list[str]) -> int:
    parser = plain_parser("schema", _ABOUT_COMMANDS["schema"], "merge-gate schema pre-push")
    parser.add_argument("command", nargs="?", metavar="COMMAND", help="Default: every command.")
    parser.add_argument("--format", choices=["json"], help="A schema is always JSON.")
    if name := parser.parse_args(arguments).command:
        print_json(find_command(name).schema())
    else:
        print_json({command.name: command.schema() for command in COMMANDS.values()})
    return PASSED


def _mcp(arguments: list[str], context: Context) -> int:
    parser = plain_parser("mcp", _ABOUT_COMMANDS["mcp"], "merge-gate mcp --allow-writes")
    parser.add_argument("-C", dest="directory", default=".", metavar="DIR", help="Where tools run by default.")
    parser.add_argument("--allow-writes", action="store_true", help="Offer what writes or runs commands.")
    parser.add_argument("--allow-tests", action="store_true", help="Let validate run the base's own build and tests.")
    parser.add_argument("--brief", action="store_true", help="Keep each reply under 10,000 bytes.")
    options = parser.parse_args(arguments)
    if not find_spec("mcp"):
        suggestion = (
            "Install merge-gate with its extra: in its clone, `pip install '.[mcp]'`, which is merge-gate[mcp]."
        )
        raise GateError(Code.MISSING_EXTRA, "The MCP server needs the `mcp` package.", suggestion)
    from merge_gate.transports.mcp.server import serve
    from merge_gate.transports.mcp.tools import Toolbox

    toolbox = Toolbox(
        options.directory, allow_writes=options.allow_writes, allow_tests=options.allow_tests, brief=options.brief
    )
    with logs_shown(context, debugs=options.debug, may_draw=False):
        serve(toolbox)
    return PASSED


def _take_command_name(arguments: list[str]) -> str:
    """As with git, -C may come before the command; so may --format, --brief and --debug."""
    position = 0
    while position < len(arguments):
        flag, equals, _ = arguments[position].partition("=")
        if flag not in ("-C", "--directory", "--format", "--brief", "--debug"):
            return arguments.pop(position)
        value_follows = flag not in ("--brief", "--debug") and not equals
        position += 2 if value_follows else 1
    raise invalid_input("No command was given.", "See `merge-gate --help`.")


def _overview() -> str:
    summaries = {name: command.spec.summary for name, command in COMMANDS.items()} | _ABOUT_COMMANDS
    sections = []
    for job, names in _JOBS.items():
        rows = [fill(f"  {name:<12}{summaries[name]}", 79, subsequent_indent=" " * 14) for name in names]
        sections.append("\n".join([f"{job}:", *rows, "\n"]))
    return (
        f"usage: merge-gate COMMAND [-C DIR] [--format {'|'.join(FORMATS)}] [options]\n\n"
        f"{''.join(sections)}"
        "Exit status: 0 passed, 1 blocked, 2 could not judge.\n"
        "`merge-gate COMMAND --help` lists a command's options.\n"
        "`merge-gate --version` prints the version.\n"
    )
