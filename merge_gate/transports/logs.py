"""What a run says on stderr while it works: the debug log, and its progress."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from merge_gate.model.context import Context
from merge_gate.model.debug_log import LOGGER
from merge_gate.model.text import one_line
from merge_gate.render.quoting import inert_in_log
from merge_gate.transports.streams import write_stderr


class _StderrHandler(logging.Handler):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context

    def emit(self, record: logging.LogRecord) -> None:
        message = one_line(self._context.redact(record.getMessage()))
        write_stderr(inert_in_log(f"debug: {message}\n"))


@contextmanager
def debug_log(context: Context, *, wanted: bool) -> Iterator[None]:
    if not wanted:
        yield
        return
    handler = _StderrHandler(context)
    level_before = LOGGER.level
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        LOGGER.setLevel(level_before)
        LOGGER.removeHandler(handler)


@contextmanager
def logs_shown(context: Context, *, debugs: bool, may_draw: bool) -> Iterator[None]:
    """On a terminal a bar appears once a command has progress to show. Elsewhere each slow step gets a line."""
    # A runner sets this when a job is run again with debug logging.
    debugs = debugs or os.environ.get("RUNNER_DEBUG", "").strip() == "1"
    with debug_log(context, wanted=debugs), ExitStack() as stack:
        bar: Any = None

        def draw(step: str, done: int = 0, total: int = 1) -> None:
            nonlocal bar
            from rich.console import Console
            from rich.markup import escape
            from rich.progress import Progress

            if not bar:
                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
                bar.add_task("")
            description = escape(one_line(context.redact(step)))
            bar.update(bar.task_ids[0], description=description, completed=done, total=total)

        def print_line(step: str) -> None:
            write_stderr(inert_in_log(f"merge-gate: {one_line(context.redact(step))}\n"))

        context.announce = print_line
        if may_draw and not debugs and sys.stderr.isatty():
            context.progress = draw
            context.announce = draw
        yield
