"""A progress bar on a terminal's stderr, which appears only once a command has progress to show."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    with ExitStack() as stack:
        bar: Any = None

        def show(step: str, done: int, total: int) -> None:
            nonlocal bar
            if not bar:
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
                bar.add_task(step)
            bar.update(bar.task_ids[0], description=step, completed=done, total=total)

        yield show
