"""Prints a result for the command line, and then takes the steps that had to wait for it."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from merge_gate.adapters.signals import signals_deferred
from merge_gate.catalog import Command
from merge_gate.model.context import Context
from merge_gate.model.errors import COULD_NOT_JUDGE, GateError
from merge_gate.model.result import Failure
from merge_gate.model.spec import Report
from merge_gate.render.quoting import printable_lines, to_json_text
from merge_gate.transports.streams import inert_on_runner, write_stderr, write_stdout

if TYPE_CHECKING:
    from merge_gate.render.document import Block

_REST = "Run it without --brief for the rest."


def print_text(text: str) -> None:
    write_stdout(inert_on_runner(text, sys.stdout))


def print_json(value: Any) -> None:
    print_text(to_json_text(value, indent=2) + "\n")


def print_report(
    command: Command, report: Report, style: str, *, is_brief: bool = False, ending: Sequence["Block"] = ()
) -> None:
    if style == "json" and is_brief:
        from merge_gate.render.fitting import brief_json

        # An agent reads stderr too, so the warnings are said only in the report.
        print_text(to_json_text(brief_json(report.to_json(), _REST).data) + "\n")
        return
    _print_warnings(report.warnings)
    if style == "json":
        print_json(report.to_json())
    elif style == "task":
        from merge_gate.render.brief import task_text

        print_text(task_text(report.to_json()))
    elif is_brief:
        from merge_gate.render.brief import brief_view

        print_text(brief_view([*command.view(report), *ending], partial(_render, style=style), _REST))
    else:
        print_text(_render([*command.view(report), *ending], style))


def _render(blocks: Sequence["Block"], style: str) -> str:
    if style == "markdown":
        from merge_gate.render.markdown import to_markdown

        return to_markdown(blocks)
    from merge_gate.render.terminal import to_text

    return to_text(blocks, on_terminal=sys.stdout.isatty())


def print_failure(failure: Failure, style: str, *, is_brief: bool = False) -> None:
    if is_brief:
        from merge_gate.render.brief import brief_failure

        failure = brief_failure(failure)
    _print_warnings(failure.warnings)
    if style != "json":
        write_stderr(printable_lines(f"error: {failure.error.message}\n{failure.error.suggestion}\n"))
    # A person has just read it; a program gets the envelope whatever format it asked for.
    if style == "json" or not sys.stdout.isatty():
        print_json(failure.to_json())


def _print_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        write_stderr(f"warning: {printable_lines(warning)}\n")


def deliver(show: Callable[[], None], exit_code: int, context: Context) -> int:
    if not context.after_report:
        show()
        return exit_code
    stdout = os.fstat(sys.stdout.fileno())
    show()
    # A pipe whose reader has gone is swapped for the null device.
    if not os.path.samestat(stdout, os.fstat(sys.stdout.fileno())):
        write_stderr("error: Nobody read the report, so nothing was changed.\n")
        return COULD_NOT_JUDGE
    already_shown = len(context.warnings)
    try:
        with signals_deferred():
            for step in context.after_report:
                step()
    except KeyboardInterrupt:  # it came too late to stop anything
        pass
    except (GateError, OSError) as error:
        write_stderr(printable_lines(context.redact(f"error: Do not act on the report. {error}\n")))
        return COULD_NOT_JUDGE
    _print_warnings(context.warnings[already_shown:])
    return exit_code
