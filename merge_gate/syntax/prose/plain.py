"""Where the blocks of reStructuredText start. Plain text follows the same habits: underlines, bullets and indents."""

import re
from collections.abc import Sequence
from functools import lru_cache

from merge_gate.syntax.lines import indent_of, split_lines
from merge_gate.syntax.prose.outline import BODY, Kind, Start

_BEFORE_A_HEADING = re.compile(r"(?<=\n\n)(?=\w.*\n[-=~]{3})")
_ADORNMENT = re.compile(r"([-=~^+*#\"'`_.])\1{2,}\s*")
_MARKED_HEADING = re.compile(r"(#{1,6}|={1,6}) +[^\s=]")
_BULLET = re.compile(r"\s*[-*+•]\s+\S")
_NUMBERED = re.compile(r"\s*\(?(\d+|#)[.)]\s+\S")
_LINK = re.compile(r"\.\. _[^:]+: +\S|\[[^]]+\]: +\S")
_DIRECTIVE = re.compile(r"\s*\.\. ([\w:-]+)::")
_PROSE_DIRECTIVE = re.compile(r"note|warning|tip|important|seealso|admonition|hlist|list-table|version\w+|deprecated")
_SIMPLE_BORDER = re.compile(r"\s*=+( +=+)+\s*")
_GRID_BORDER = re.compile(r"\s*\+([-=]+\+)+\s*")
_TEXT = Start(Kind.TEXT, BODY)


def block_starts(lines: Sequence[str]) -> list[Start | None]:
    """Read a section at a time, as the versions of a long changelog share nearly all of their sections."""
    starts: list[Start | None] = []
    styles: tuple[str, ...] = ()
    section = ""
    for part in _BEFORE_A_HEADING.split("".join(lines))[:-1]:
        section += part
        (*found, following), styles_below = _section_starts(section + "# next\n", styles)
        # Otherwise what looked like a heading is inside a code block.
        if following == Start(Kind.HEADING, 1):
            starts += found
            styles = styles_below
            section = ""
    return starts + _section_starts("".join(lines[len(starts) :]), styles)[0]


@lru_cache(maxsize=4096)
def _section_starts(text: str, styles: tuple[str, ...]) -> tuple[list[Start | None], tuple[str, ...]]:
    """`styles` are those of the headings above it. They come back with its own."""
    reader = _Reader(split_lines(text), styles)
    starts: list[Start | None] = []
    while len(starts) < len(reader.lines):
        starts += reader.next_block(len(starts))
    return starts, tuple(reader.styles)


def _block(start: Start | None, length: int) -> list[Start | None]:
    return [start, *[None] * (length - 1)]


class _Reader:
    def __init__(self, lines: Sequence[str], styles: Sequence[str]) -> None:
        self.lines = lines
        self.styles = list(styles)  # of headings, in order of first use, which gives their levels
        self.items: list[int] = []  # the indent of each list item that is open

    def line(self, at: int) -> str:
        return self.lines[at] if 0 <= at < len(self.lines) else ""

    def next_block(self, at: int) -> list[Start | None]:
        line = self.lines[at]
        if not line.strip():
            return [None]
        depth = len(self.items)
        indent = indent_of(line)
        while self.items and self.items[-1] >= indent:
            self.items.pop()
        level = BODY + len(self.items)
        if _BULLET.match(line) or _NUMBERED.match(line):
            self.items.append(indent)
            return [Start(Kind.BULLET if _BULLET.match(line) else Kind.TEXT, level)]
        if self.items:
            start = None if len(self.items) == depth else Start(Kind.TEXT, level)
            return _block(start, self.literal_length(at))
        found = self.heading(at) or self.table(at) or self.table_of_contents(at)
        if found:
            return found
        if _LINK.match(line):
            return [Start(Kind.LINK, BODY)]
        return _block(_TEXT, self.literal_length(at))

    def heading(self, at: int) -> list[Start | None]:
        line = self.lines[at]
        marks = _MARKED_HEADING.match(line)
        if marks:
            return [Start(Kind.HEADING, len(marks[1]))]
        has_overline = bool(_ADORNMENT.fullmatch(line))
        title = at + has_overline
        underline = _ADORNMENT.fullmatch(self.line(title + 1))
        if line.startswith("```") or not underline or not self.line(title).strip():
            return []
        if self.line(title + 1).rstrip() == "```" and len(self.line(title).strip()) > len("```"):
            return []
        style = underline[1] * (1 + has_overline)
        if style not in self.styles:
            self.styles.append(style)
        return _block(Start(Kind.HEADING, self.styles.index(style) + 1), 2 + has_overline)

    def literal_length(self, at: int) -> int:
        """How many lines from here are code or a comment, where a bullet is no entry; 1 for a line of prose."""
        line = self.lines[at].strip()
        if line.startswith("```"):
            closers = (end for end in range(at + 1, len(self.lines)) if self.lines[end].strip().startswith("```"))
            return next(closers, len(self.lines) - 1) + 1 - at
        directive = _DIRECTIVE.match(line)
        if directive and _PROSE_DIRECTIVE.fullmatch(directive[1]):
            return 1
        if line.endswith("::") or line.split()[0] == "..":
            return self.indented_length(at)
        return 1

    def indented_length(self, at: int) -> int:
        end = at + 1
        while self.line(end) and (not self.line(end).strip() or indent_of(self.line(end)) > indent_of(self.line(at))):
            end += 1
        return end - at

    def table_of_contents(self, at: int) -> list[Start | None]:
        if self.lines[at].strip() != ".. toctree::":
            return []
        pages = self.lines[at + 1 : at + self.indented_length(at)]
        return [_TEXT, *(_TEXT if page.lstrip().startswith(":") else Start(Kind.BULLET, BODY) for page in pages)]

    def table(self, at: int) -> list[Start | None]:
        is_grid = bool(_GRID_BORDER.fullmatch(self.lines[at]))
        if not is_grid and not _SIMPLE_BORDER.fullmatch(self.lines[at]):
            return []
        starts: list[Start | None] = [_TEXT]
        while self.line(at + len(starts)).strip():
            line = self.line(at + len(starts))
            if is_grid:
                # A grid's row takes in the border below it.
                is_first = _GRID_BORDER.fullmatch(self.line(at + len(starts) - 1))
                starts.append(Start(Kind.ROW, BODY) if is_first else None)
            elif _SIMPLE_BORDER.fullmatch(line):
                starts.append(_TEXT)
            else:
                starts.append(None if indent_of(line) > indent_of(self.lines[at]) else Start(Kind.ROW, BODY))
        return starts
