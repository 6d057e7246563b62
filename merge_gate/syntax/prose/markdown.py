"""Where Markdown's blocks start."""

import re
from collections.abc import Sequence
from functools import lru_cache

from markdown_it import MarkdownIt

from merge_gate.syntax.lines import split_lines
from merge_gate.syntax.prose.outline import BODY, Kind, Start

_PARSER = MarkdownIt("commonmark", {"inline_definitions": True}).enable("table").disable("inline")
_FRONT_MATTER = re.compile(r"\A(---|\+\+\+) *\n.*?\n\1 *\n", re.DOTALL)
_COMPONENT = re.compile(r"<(?=/?[A-Z][a-z])")


def block_starts(lines: Sequence[str]) -> list[Start | None]:
    """Parsed a section at a time, as the versions of a long changelog share nearly all of their sections."""
    # The parser would take a lone `\r` for a line break, and front matter for prose.
    source = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), "".join(lines).replace("\r", " "))
    # It would also take a component of MDX for HTML, and miss the code block that opens just below it.
    source = _COMPONENT.sub("", source)
    starts: list[Start | None] = []
    section = ""
    for part in re.split(r"(?m)^(?=##+ )", source):
        section += part
        *found, following = _section_starts(section + "# next\n")
        # Otherwise what looked like a heading is inside a code block or HTML.
        if following == Start(Kind.HEADING, 1):
            starts += found
            section = ""
    return starts + _section_starts(section)


@lru_cache(maxsize=4096)
def _section_starts(source: str) -> list[Start | None]:
    lines = split_lines(source)
    starts: list[Start | None] = [Start(Kind.TEXT, BODY)] * len(lines)
    items: list[list[int]] = []  # the lines of each list item that is open
    in_table_body = False

    def mark(span: list[int], kind: Kind, level: int) -> None:
        starts[span[0] : span[1]] = [Start(kind, level)] + [None] * (span[1] - span[0] - 1)

    for token in _PARSER.parse(source):
        if token.type in ("tbody_open", "tbody_close"):
            in_table_body = token.type == "tbody_open"
        if token.type == "list_item_close":
            items.pop()
        if token.map is None:
            continue
        if token.type == "list_item_open":
            if not items or items[-1][0] != token.map[0]:
                mark(token.map, Kind.BULLET if token.markup in "-*+" else Kind.TEXT, BODY + len(items))
            if items:
                _mark_rest_of_item(starts, lines, range(token.map[1], items[-1][1]), BODY + len(items))
            items.append(token.map)
        elif items:
            continue
        elif token.type == "heading_open" and token.level == 0:
            mark(token.map, Kind.HEADING, int(token.tag[1]))
        elif token.type == "tr_open" and in_table_body:
            mark(token.map, Kind.ROW, BODY)
        elif token.type == "definition":
            mark(token.map, Kind.LINK, BODY)
        elif token.type in ("fence", "code_block", "html_block"):
            mark(token.map, Kind.TEXT, BODY)
    return starts


def _mark_rest_of_item(starts: list[Start | None], lines: Sequence[str], rest: range, level: int) -> None:
    """Text below a nested item belongs to the outer item."""
    first = next((number for number in rest if lines[number].strip()), None)
    if first is not None:
        starts[first] = Start(Kind.TEXT, level)
