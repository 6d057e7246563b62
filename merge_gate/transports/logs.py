"""What a run says on stderr while it works: the debug log, and its progress."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from merge_gate.model.context import Context
from merge_gate.model.debug_log import LOGGER
from merge_gate.model.text import one_line
from merge_gate.render.quoting import inert_in_log
from merge_gate.transports.streams import write_stderr

if TYPE_CHECKING:
    from rich.progress import Progress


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
    """A terminal gets one line that says what is running. Elsewhere each slow step gets a line of its own."""
    # A runner sets this when a job is run again with debug logging.
    debugs = debugs or os.environ.get("RUNNER_DEBUG", "").strip() == "1"
    with debug_log(context, wanted=debugs), closing(_StatusLine(context)) as status:
        if may_draw and not debugs and sys.stderr.isatty():
            context.announce = status.announce
            context.progress = status.count
        else:
            context.announce = partial(_print_step, context)
        yield


def _print_step(context: Context, step: str) -> None:
    write_stderr(inert_in_log(f"merge-gate: {one_line(context.redact(step))}\n"))


class _StatusLine:
    """A spinner, the step and how long that has taken. It appears with the first step, and goes before the report."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._progress: Progress | None = None
        self._step = ""

    def announce(self, step: str) -> None:
        self._show(step, "")

    def count(self, step: str, done: int, total: int) -> None:
        self._show(step, f": {done:,} of {total:,}" if total > 1 else "")

    def close(self) -> None:
        if self._progress:
            self._progress.stop()

    def _show(self, step: str, numbers: str) -> None:
        if not self._progress:
            self._progress = _new_progress()
            self._progress.start()
        (task,) = self._progress.task_ids
        text = one_line(self._context.redact(step)) + numbers
        if step == self._step:
            self._progress.update(task, description=text)
        else:
            self._progress.reset(task, description=text)
        self._step = step


def _new_progress() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
    from rich.table import Column

    # It wraps, where rich would cut the end off a long list of changes.
    step = TextColumn("{task.description}", markup=False, table_column=Column(overflow="fold"))
    columns = SpinnerColumn(), step, TimeElapsedColumn()
    progress = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    progress.add_task("", total=None)
    return progress
