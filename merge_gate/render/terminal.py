"""Renders a document as text, with rich."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from merge_gate.model.text import one_line
from merge_gate.render.document import Block, Bullets, CodeBlock, Details, Heading, Line, Mono, Paragraph, Table, spans
from merge_gate.render.quoting import printable_lines
from merge_gate.render.tables import laid_out

_TONES = {
    "good": ("✓ ", "bold green"),
    "bad": ("✗ ", "bold red"),
    "warning": ("! ", "bold yellow"),
    "plain": ("", "bold"),
}
_WIDTH_IN_A_LOG = 200
_BULLET = "• "


def to_text(blocks: Sequence[Block], *, on_terminal: bool) -> str:
    shown = [block for block in blocks if not isinstance(block, Details)]
    console = Console(force_terminal=on_terminal, width=None if on_terminal else _WIDTH_IN_A_LOG, highlight=False)
    with console.capture() as captured:
        for place, block in enumerate(shown):
            if place and _stands_apart(shown[place - 1], block):
                console.print()
            _print(console, block)
    return "\n".join(line.rstrip(" ") for line in captured.get().strip("\n").split("\n")) + "\n"


def _stands_apart(before: Block, block: Block) -> bool:
    """Only a paragraph follows a heading or another paragraph with no blank line."""
    if isinstance(block, Paragraph):
        return not isinstance(before, Heading | Paragraph) or block.stands_apart
    return True


def _print(console: Console, block: Block) -> None:
    match block:
        case Heading():
            icon, style = _TONES[block.tone]
            console.print(Text.assemble(icon, _text(block.text), style=style), soft_wrap=not console.is_terminal)
        case Paragraph():
            console.print(_text(block.text), soft_wrap=not console.is_terminal)
        case Bullets():
            for item in block.items:
                _print_item(console, _text(item))
        case CodeBlock():  # never wrapped, so that a command can be copied
            lines = printable_lines(block.text).rstrip("\n").split("\n")
            console.print(Text("\n".join(f"    {line}" for line in lines)), soft_wrap=True)
        case Table():
            table, below = laid_out(block, console.width)
            console.print(_drawn(table))
            for each in below:
                console.print()
                _print(console, each)


def _print_item(console: Console, item: Text) -> None:
    lines = item.wrap(console, console.width - len(_BULLET)) if console.is_terminal else [item]
    margin = _BULLET
    for line in lines:
        console.print(Text.assemble(margin, line), soft_wrap=True)
        margin = " " * len(_BULLET)


def _drawn(table: Table) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in table.columns:
        drawn.add_column(column, overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(_text, row))
    return drawn


def _text(line: Line) -> Text:
    return Text.assemble(*((one_line(span), "cyan" if isinstance(span, Mono) else "") for span in spans(line)))
