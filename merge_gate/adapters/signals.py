"""Lets a step finish that must not be left half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def signals_deferred() -> Iterator[None]:
    """Ctrl-C, SIGTERM and SIGHUP take effect only after the block."""
    received: list[int] = []
    with ExitStack() as undo:
        # Another thread may receive the signal, and Python would still run its handler in the main one.
        if threading.current_thread() is threading.main_thread():
            for number in _STOPPING:
                handler = signal.signal(number, lambda number, frame: received.append(number))
                undo.callback(signal.signal, number, handler)
        # Child processes inherit the mask. They need it, since a terminal sends Ctrl-C to them too.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING)
        undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield
    for arrived in received:
        signal.raise_signal(arrived)
