"""What `--debug` shows: one record for each git command and API call, on the logger `merge_gate`."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from merge_gate.model.urls import without_credentials

LOGGER = logging.getLogger("merge_gate")


@dataclass
class LoggedCall:
    outcome: str = "no answer"


@contextmanager
def logged(description: str) -> Iterator[LoggedCall]:
    """Logs a call as it ends, however it ends. Headers, bodies and variables hold secrets, so describe none."""
    call = LoggedCall()
    started = time.perf_counter()
    try:
        yield call
    finally:
        milliseconds = (time.perf_counter() - started) * 1000
        LOGGER.debug("%s (%s, %.0f ms)", without_credentials(description), call.outcome, milliseconds)
