"""Lets a step that mostly waits for git run while the caller does something else."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def alongside(step: Callable[[], T], *, is_quick: bool = False) -> Iterator[Future[T]]:
    """The block ends only once the step has. As if the step came first, its error goes before the block's."""
    if is_quick:  # taking turns with a thread would cost more than the step
        done: Future[T] = Future()
        done.set_result(step())
        yield done
        return
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(step)
        try:
            yield running
        except Exception:
            running.result()
            raise
        running.result()
