"""Shows progress on stderr: a bar on a terminal, and elsewhere a line for each slow step."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from merge_gate.model.context import Context
from merge_gate.model.text import one_line
from merge_gate.render.quoting import inert_in_log
from merge_gate.transports.streams import write_stderr


@contextmanager
def progress_shown(context: Context, *, may_draw: bool) -> Iterator[None]:
    """The bar appears only once a command has progress to show."""
    with ExitStack() as stack:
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
        if may_draw and sys.stderr.isatty():
            context.progress = draw
            context.announce = draw
        yield
