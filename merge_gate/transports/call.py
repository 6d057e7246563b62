"""The one wrapper: whatever a command does, its caller gets a result."""

import signal
import threading
from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any, TypeVar

from pydantic import ValidationError

from merge_gate.catalog import Command
from merge_gate.model.context import Context
from merge_gate.model.errors import Code, GateError, explain_validation, invalid_input
from merge_gate.model.result import Failure, Result, Success, describe_error
from merge_gate.model.spec import Input, Report

InputT = TypeVar("InputT", bound=Input)

_signalled = threading.Event()


def call(
    command: Command, given: Input | Mapping[str, Any], context: Context, spell: Callable[[str], str] = str
) -> Result[Report]:
    """`spell` gives a field's name as the caller knows it, for errors."""
    try:
        report = command.handle(parse_input(command.spec.input, given, spell), context)
    except Exception as error:
        return as_failure(error, context)
    return Success(context.redact(report).model_copy(update={"warnings": list(context.warnings)}))


def parse_input(model: type[InputT], given: Input | Mapping[str, Any], spell: Callable[[str], str]) -> InputT:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        names = {key: spell(name) for name, field in model.model_fields.items() for key in (name, str(field.alias))}
        raise invalid_input(f"Invalid input. {explain_validation(error, names)}") from None


def as_failure(error: BaseException, context: Context) -> Failure:
    if isinstance(error, GateError):
        known = error
    elif isinstance(error, KeyboardInterrupt):
        known = GateError(
            Code.INTERRUPTED, "Stopped by a signal before the verdict.", "Run it again.", recoverable=True
        )
    elif isinstance(error, OSError):
        known = GateError(Code.FILE_WRITE_FAILED, str(error), "Check the path and the disk.", recoverable=True)
    else:
        known = GateError(Code.UNKNOWN_ERROR, f"{type(error).__name__}: {error}", "This is a bug; please report it.")
    return Failure(describe_error(known, context), list(context.warnings))


def unwind_on_termination(context: Context) -> None:
    """Makes SIGTERM act like Ctrl-C, so that child processes are stopped and scratch folders removed."""
    context.is_cancelled = was_signalled

    def interrupt(number: int, frame: FrameType | None) -> None:
        _signalled.set()
        if number != signal.SIGINT:
            signal.signal(number, signal.SIG_IGN)  # a second one must not cut the clean-up short
        raise KeyboardInterrupt

    _signalled.clear()
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            signal.signal(number, interrupt)


def was_signalled() -> bool:
    """Whether this process has been told to stop. Only the main thread gets the interrupt."""
    return _signalled.is_set()
