"""Renders a document as text, with rich."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from merge_gate.model.text import one_line
from merge_gate.render.document import Block, Bullets, CodeBlock, Heading, Line, Mono, Paragraph, Table, spans
from merge_gate.render.quoting import printable_lines

_TONES = {
    "good": ("✓ ", "bold green"),
    "bad": ("✗ ", "bold red"),
    "warning": ("! ", "bold yellow"),
    "plain": ("", "bold"),
}
_WIDTH_IN_A_LOG = 200


def to_text(blocks: Sequence[Block], *, on_terminal: bool) -> str:
    console = Console(force_terminal=on_terminal, width=None if on_terminal else _WIDTH_IN_A_LOG, highlight=False)
    with console.capture() as captured:
        for block in blocks:
            _print(console, block)
    return "\n".join(line.rstrip(" ") for line in captured.get().strip("\n").split("\n")) + "\n"


def _print(console: Console, block: Block) -> None:
    match block:
        case Heading():
            icon, style = _TONES[block.tone]
            console.print()
            console.print(Text.assemble(icon, _text(block.text), style=style))
        case Paragraph():
            console.print(_text(block.text), soft_wrap=not console.is_terminal)
        case Bullets():
            for item in block.items:
                _print(console, Paragraph(("• ", *spans(item))))
        case CodeBlock():  # never wrapped, so that a command can be copied
            lines = printable_lines(block.text).rstrip("\n").split("\n")
            console.print(Text("\n".join(["", *(f"    {line}" for line in lines), ""])), soft_wrap=True)
        case Table():
            table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for column in block.columns:
                table.add_column(column, overflow="fold")
            for row in block.rows:
                table.add_row(*map(_text, row))
            console.print()
            console.print(table)


def _text(line: Line) -> Text:
    return Text.assemble(*((one_line(span), "cyan" if isinstance(span, Mono) else "") for span in spans(line)))
