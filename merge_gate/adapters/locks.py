"""Locks that the system releases when their holder dies, so that a crash never leaves one behind."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[int | None]:
    """Locks an existing file or folder. Gives the lock's descriptor, or None if it is taken and `wait` is off."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            yield None
        else:
            yield descriptor
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # also for a child that was given the descriptor and lingers
        os.close(descriptor)


@contextmanager
def locked_if_present(path: Path) -> Iterator[int | None]:
    """Does not wait. None also for a file that the lock's last holder has moved away."""
    with ExitStack() as held:
        try:
            descriptor = held.enter_context(locked(path, wait=False))
        except FileNotFoundError:
            descriptor = None
        yield descriptor if path.exists() else None
