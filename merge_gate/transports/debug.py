"""Shows the debug log on stderr."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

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


def runner_wants_debug() -> bool:
    """A runner sets this when a job is run again with debug logging."""
    return os.environ.get("RUNNER_DEBUG", "").strip() == "1"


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
