"""The `merge-gate` command."""

import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import TextIO

from merge_gate.catalog import COMMANDS, Command, find_command
from merge_gate.core.context import Context
from merge_gate.core.errors import Code, GateError, invalid_input
from merge_gate.core.result import Failure, Result
from merge_gate.core.spec import COULD_NOT_JUDGE, PASSED, Report
from merge_gate.core.text import inert_in_log, printable_lines, to_json_text
from merge_gate.core.version import __version__
from merge_gate.transports.call import as_failure, call, unwind_on_termination
from merge_gate.transports.flags import FORMATS, as_typed, format_among, parse_flags, plain_parser
from merge_gate.transports.progress import progress_bar


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments[:1] == ["--version"]:
        _write(sys.stdout, f"merge-gate {__version__}\n")
        return PASSED
    if not arguments or arguments[0] in ("-h", "--help", "help"):
        _write(sys.stdout, f"{_overview()}\n")
        return PASSED if arguments else COULD_NOT_JUDGE
    unwind_on_termination()
    context = Context.from_environment(os.environ)
    context.read_stdin = lambda: sys.stdin.buffer.read()
    command, style = None, format_among(arguments) or ("text" if sys.stdout.isatty() else "json")
    try:
        name = _take_command_name(arguments)
        if name in _ABOUT_COMMANDS:
            return _ABOUT_COMMANDS[name][1](arguments)
        command = find_command(name)
        given = parse_flags(command, arguments)
        with progress_bar() as show:
            if sys.stderr.isatty():
                context.progress = show
            result = call(command, given, context, partial(as_typed, command))
    except SystemExit:  # argparse has printed the help, perhaps to a reader that has gone
        _write(sys.stdout, "")
        raise
    except (Exception, KeyboardInterrupt) as error:
        result = as_failure(error, context)
    try:
        _print_result(command, result, style)
    except (OSError, UnicodeError) as error:
        print(f"error: The report could not be written: {error}", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
        return COULD_NOT_JUDGE
    return result.exit_code


def _schema(arguments: list[str]) -> int:
    from merge_gate.transports.schemas import schemas

    parser = plain_parser("schema", _ABOUT_COMMANDS["schema"][0], "merge-gate schema pre-push")
    parser.add_argument("command", nargs="?", default=None, metavar="COMMAND", help="Default: every command.")
    parser.add_argument("--format", choices=["json"], help="A schema is always JSON.")
    _write(sys.stdout, to_json_text(schemas(parser.parse_args(arguments).command), indent=2) + "\n")
    return PASSED


def _mcp(arguments: list[str]) -> int:
    parser = plain_parser("mcp", _ABOUT_COMMANDS["mcp"][0], "merge-gate mcp --allow-writes")
    parser.add_argument("-C", dest="directory", default=".", metavar="DIR", help="Where tools run by default.")
    parser.add_argument(
        "--allow-writes", action="store_true", default=False, help="Offer what writes or runs commands."
    )
    options = parser.parse_args(arguments)
    if not find_spec("mcp"):
        suggestion = (
            "Install merge-gate with its extra: in its clone, `pip install '.[mcp]'`, which is merge-gate[mcp]."
        )
        raise GateError(Code.MISSING_EXTRA, "The MCP server needs the `mcp` package.", suggestion)
    from merge_gate.transports.mcp.server import serve

    serve(options.directory, allow_writes=options.allow_writes)
    return PASSED


# These serve or describe the commands, and so are not in the catalog themselves.
_ABOUT_COMMANDS = {
    "mcp": ("Serve the commands to an agent as MCP tools, over stdio.", _mcp),
    "schema": ("Print the JSON Schema of each command's input and report.", _schema),
}


def _take_command_name(arguments: list[str]) -> str:
    """As with git, -C may come before the command."""
    position = 0
    while position < len(arguments) and arguments[position].partition("=")[0] in ("-C", "--directory", "--format"):
        position += 1 if "=" in arguments[position] else 2
    if position >= len(arguments):
        raise invalid_input("No command was given.", "See `merge-gate --help`.")
    return arguments.pop(position)


def _overview() -> str:
    summaries = {name: command.spec.summary for name, command in COMMANDS.items()}
    summaries |= {name: summary for name, (summary, _) in _ABOUT_COMMANDS.items()}
    rows = "\n".join(f"  {name:<12}{summary}" for name, summary in summaries.items())
    return (
        f"usage: merge-gate COMMAND [-C DIR] [--format {'|'.join(FORMATS)}] [options]\n\ncommands:\n{rows}\n\n"
        "Exit status: 0 passed, 1 blocked, 2 could not judge.\n"
        "`merge-gate COMMAND --help` lists a command's options; `merge-gate --version` prints the version."
    )


def _print_result(command: Command | None, result: Result[Report], style: str) -> None:
    for warning in result.warnings:
        _write(sys.stderr, f"warning: {printable_lines(warning)}\n")
    if isinstance(result, Failure):
        if style != "json":
            _write(sys.stderr, printable_lines(f"error: {result.error.message}\n{result.error.suggestion}\n"))
        # A person has just read it; a program gets the envelope whatever format it asked for.
        if style == "json" or not sys.stdout.isatty():
            _write(sys.stdout, to_json_text(result.to_json(), indent=2) + "\n")
    elif style == "json" or not command:
        _write(sys.stdout, to_json_text(result.data.to_json(), indent=2) + "\n")
    elif style == "markdown":
        from merge_gate.core.markdown import to_markdown

        _write(sys.stdout, to_markdown(command.view(result.data)))
    else:
        from merge_gate.transports.terminal import to_text

        _write(sys.stdout, to_text(command.view(result.data), on_terminal=sys.stdout.isatty()))


def _write(stream: TextIO, text: str) -> None:
    if os.environ.get("GITHUB_ACTIONS") and not stream.isatty():
        text = inert_in_log(text)
    try:
        stream.buffer.write(text.encode())
        stream.flush()
    except BrokenPipeError:  # the reader, such as `head`, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
