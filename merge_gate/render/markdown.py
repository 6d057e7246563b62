"""Renders a document as GitHub's Markdown."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace

from merge_gate.model.text import count, one_line, shorten
from merge_gate.render.document import Block, Bullets, CodeBlock, Details, Heading, Line, Mono, Paragraph, Table, spans
from merge_gate.render.quoting import fenced, inline_code, printable_lines
from merge_gate.render.tables import laid_out

_ICONS = {"good": "✅ ", "bad": "❌ ", "warning": "⚠️ ", "plain": ""}
# (rows or blocks, characters of code), tried in this order.
_STEPS = ((sys.maxsize, sys.maxsize), (1000, 100_000), (200, 40_000), (50, 4_000), (20, 1_000), (6, 400), (1, 100))


def to_markdown(blocks: Sequence[Block], limit: int = sys.maxsize, rest: str = "") -> str:
    """At most `limit` bytes. `rest`, which is Markdown, tells the reader where to find what was cut."""
    for step, (items, characters) in enumerate(_STEPS):
        text = "\n\n".join(_block(block, items, characters) for block in blocks)
        if step > 0:
            text += f"\n\n_Cut for size._ {rest}"
        text += "\n"
        if len(text.encode()) <= limit:
            return text
    return f"_Too large to show here._ {rest}\n"


def inline(line: Line) -> str:
    return "".join(map(_span, spans(line)))


def _span(span: str) -> str:
    if isinstance(span, Mono):
        return inline_code(span)
    escaped = re.sub(r"[\\`*_\[\]<>&~$]|^[#+=-]", r"\\\g<0>", one_line(span))
    # No escape stops a mention, an address or a link to another repository's issue; only a character inside does.
    return re.sub(r"(?i)@|:(?=//)|www(?=\.)|\w(?=#\d)", "\\g<0>\u200b", escaped)


def _block(block: Block, items: int, characters: int) -> str:
    match block:
        case Heading():
            return f"### {_ICONS[block.tone]}{inline(block.text)}"
        case Paragraph():
            return inline(block.text)
        case Bullets():
            listed = "\n".join(f"- {inline(item)}" for item in block.items[:items])
            return listed + _left_out(len(block.items) - items, "more item")
        case CodeBlock():
            return fenced(printable_lines(shorten(block.text, characters)), block.language)
        case Table():
            table, below = laid_out(replace(block, rows=block.rows[:items]), width=sys.maxsize)
            text = _table(table) + _left_out(len(block.rows) - items, "more row")
            return "\n\n".join([text, *(_block(each, items, characters) for each in below)])
        case Details():
            body = "\n\n".join(_block(inner, items, characters) for inner in block.blocks[: items * 2])
            return collapsed(block.title, body, is_open=block.is_open)


def _table(table: Table) -> str:
    rows = [table.columns, ["---"] * len(table.columns)]
    rows += [[inline(cell).replace("|", "\\|") for cell in row] for row in table.rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _left_out(number: int, noun: str) -> str:
    return f"\n\n…and {count(number, noun)}." if number > 0 else ""


def collapsed(title: str, body: str, *, is_open: bool = False) -> str:
    tag = "<details open>" if is_open else "<details>"
    return f"{tag}<summary>{title}</summary>\n\n{body}\n\n</details>"


def json_block(title: str, encoded: str) -> str:
    return collapsed(title, fenced(encoded, "json"))
