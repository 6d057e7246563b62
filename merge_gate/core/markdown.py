"""Renders a document as GitHub's Markdown."""

import re
import sys
from collections.abc import Sequence

from merge_gate.core.document import Block, Bullets, CodeBlock, Details, Heading, Line, Mono, Paragraph, Table, spans
from merge_gate.core.text import count, fenced, longest_backtick_run, one_line, printable_lines, shorten

_ICONS = {"good": "✅ ", "bad": "❌ ", "warning": "⚠️ ", "plain": ""}
# (rows or blocks, characters of code), tried in this order.
_STEPS = ((sys.maxsize, sys.maxsize), (1000, 100_000), (200, 40_000), (50, 4_000), (20, 1_000), (6, 400), (1, 100))


def to_markdown(blocks: Sequence[Block], limit: int = sys.maxsize, rest: str = "") -> str:
    """At most `limit` bytes. `rest`, which is Markdown, tells the reader where to find what was cut."""
    for step, (items, characters) in enumerate(_STEPS):
        text = "\n\n".join(_block(block, items, characters) for block in blocks)
        text += f"\n\n_Cut for size._ {rest}\n" if step else "\n"
        if len(text.encode()) <= limit:
            return text
    return f"_Too large to show here._ {rest}\n"


def inline(line: Line, *, in_table: bool = False) -> str:
    text = "".join(_code(span) if isinstance(span, Mono) else _prose(span) for span in spans(line))
    return text.replace("|", "\\|") if in_table else text


def _prose(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]<>&~$]|^[#+=-]", r"\\\g<0>", one_line(text))
    # No escape stops a mention, an address or a link to another repository's issue; only a character inside does.
    return re.sub(r"(?i)@|:(?=//)|www(?=\.)|\w(?=#\d)", "\\g<0>\u200b", escaped)


def _code(text: str) -> str:
    text = one_line(text)
    ticks = "`" * (longest_backtick_run(text) + 1)
    pad = " " if "`" in text or text != text.strip() else ""
    return f"{ticks}{pad}{text}{pad}{ticks}" if text else ""


def _block(block: Block, items: int, characters: int) -> str:
    match block:
        case Heading():
            return f"### {_ICONS[block.tone]}{inline(block.text)}"
        case Paragraph():
            return inline(block.text)
        case Bullets():
            return "\n".join(f"- {inline(item)}" for item in block.items[:items])
        case CodeBlock():
            return fenced(printable_lines(shorten(block.text, characters)), block.language)
        case Table():
            rows = [" | ".join(inline(cell, in_table=True) for cell in row) for row in block.rows[:items]]
            lines = [" | ".join(block.columns), " | ".join("---" for _ in block.columns), *rows]
            more = f"\n\n…and {count(len(block.rows) - items, 'more row')}." if len(block.rows) > items else ""
            return "\n".join(f"| {line} |" for line in lines) + more
        case Details():
            body = "\n\n".join(_block(inner, items, characters) for inner in block.blocks[: items * 2])
            return collapsed(block.title, body, is_open=block.is_open)


def collapsed(title: str, body: str, *, is_open: bool = False) -> str:
    return f"<details{' open' if is_open else ''}><summary>{title}</summary>\n\n{body}\n\n</details>"


def json_block(title: str, encoded: str) -> str:
    return collapsed(title, fenced(encoded, "json"))
