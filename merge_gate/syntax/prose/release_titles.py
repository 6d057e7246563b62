"""Which lines of a changelog head a release, however the project marks them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from merge_gate.syntax.prose.outline import BODY, DATE, LABEL, UNRELEASED, VERSION, YEAR, Kind, Line, Start

_LONGEST_TITLE = 120
# Tags, a link's target, the heading marks of Textile, POD and Texinfo, and emphasis.
_MARKUP = re.compile(r"<[^>]*>|(?<=\])\([^)]*\)|^(h\d\.|=head\d|@\w+)|[][*_`=#]")
_BULLET = re.compile(r"[-*+•]\s+")
_LEAD = r"(?i:version|release|(?:noteworthy )?changes (?:in|for)|(?:what's )?new in)"
_NUMBER = rf"(?:[vV]\d+|[vV]?\d+(?:\.\d+)+|{DATE.pattern}|(?<=[eE]rsion )\d+|(?<=elease )\d+)[\w.+~-]*"
_SUBJECT = rf"(?:{_NUMBER}|(?i:un-?released))"
# "1.1.0", "Version 1.1.0, 3 May" or "Unreleased", but no sentence.
_BARE_TITLE = re.compile(rf"(?:{_LEAD} +)*{_SUBJECT}(?:[\s:,].*[^.]|:)?")
# "My Shop 1.1.0 (3 May)", or Debian's "shop (1.1.0) unstable".
_NAMED_TITLE = re.compile(
    rf"[\w@/.+-]+(?: [A-Z]\w*){{0,2}}(?: {_LEAD})?(?: \(?|[@-])(?:\d+:)?{_SUBJECT}(?:\s*[-\u2013\u2014():,/].*)?(?<!\.)"
)
# An entry may start with a version too, so a bullet is a title only with no more than a date after it.
_BULLET_TITLE = re.compile(rf"(?:{_LEAD} +)*{_SUBJECT}(?:\s*\([^)]*\)|[^a-zA-Z]|{_SUBJECT})*")
_LABEL = re.compile(r"(\*\*[^*]{1,40}\*\*:?|[A-Z][A-Za-z ]{1,30}:)\s*$")
_WORD = re.compile(r"\w")
_TEXT = Start(Kind.TEXT, BODY)


@lru_cache(maxsize=1 << 14)
def title_of(line: str) -> str:
    """A heading's words, without its markup."""
    line = line.strip()
    if bullet := _BULLET.match(line):
        line = line[bullet.end() :]
    return _MARKUP.sub("", line).strip()


def is_bare_title(line: str) -> bool:
    return len(line) <= _LONGEST_TITLE and bool(_BARE_TITLE.fullmatch(title_of(line)))


def with_releases(lines: Sequence[Line]) -> list[Line]:
    reader = _ReleaseMarker()
    for at, line in enumerate(lines):
        is_overline = line.start and at + 1 < len(lines) and not _WORD.search(line.text)
        reader.read(line, lines[at + 1].text if is_overline else line.text)
    return reader.lines


class _ReleaseMarker:
    """Goes through a changelog's lines, and marks those that head a release or a group of its entries."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.block = _TEXT  # the last start, as the file's own syntax has it
        self.last_written = Line("", None)
        self.release_level: float | None = None
        # That of a release whose title is no heading: just inside the heading above the first of them.
        self.bare_level = 0.5
        self.is_in_unreleased = False

    def read(self, line: Line, title: str) -> None:
        self.block = line.start or self.block
        if line.text.strip():
            line = Line(line.text, self.start_of(line, title))
            self.last_written = line
        if line.start and line.start.kind is Kind.RELEASE:
            self.release_level = line.start.level
            self.is_in_unreleased = not re.search(r"\d", title_of(title))
        self.lines.append(line)

    def start_of(self, line: Line, title: str) -> Start | None:
        if line.start and line.start.kind is Kind.HEADING:
            return self.heading(line.start, title)
        if self.release_level in (None, self.bare_level):
            if self.is_title(line):
                return Start(Kind.RELEASE, self.bare_level)
        elif self.is_in_unreleased and line.start == _TEXT and _BULLET_TITLE.fullmatch(title_of(line.text)):
            assert self.release_level is not None
            if VERSION.search(line.text):
                return Start(Kind.RELEASE, self.release_level)
        if line.start == _TEXT and _LABEL.match(line.text):
            return Start(Kind.HEADING, LABEL)
        if line.start is None and self.block.kind is not Kind.HEADING and self.follows_a_title:
            return _TEXT
        return line.start

    def heading(self, start: Start, line: str) -> Start:
        title = title_of(line)
        if self.release_level is not None and start.level > self.release_level:
            # A release's own headings say "Upgrading to 2.0" or "Development".
            is_release = bool(_BULLET_TITLE.fullmatch(title))
        else:
            is_release = any(pattern.search(title) for pattern in (VERSION, YEAR, UNRELEASED))
        if is_release:
            return Start(Kind.RELEASE, start.level)
        if self.release_level is None:
            self.bare_level = start.level + 0.5
        return start

    @property
    def follows_a_title(self) -> bool:
        start = self.last_written.start
        return start is not None and start.kind is Kind.RELEASE

    def is_title(self, line: Line) -> bool:
        """For a line that the file's syntax does not take for a heading."""
        title = title_of(line.text)
        if len(title) > _LONGEST_TITLE or self.block.kind not in (Kind.TEXT, Kind.BULLET):
            return False
        if self.follows_a_title and not VERSION.search(title):
            return False  # "Unreleased" or a date below a version belongs to it
        if line.start == Start(Kind.BULLET, BODY):
            return bool(_BULLET_TITLE.fullmatch(title))
        if line.start is None:
            # Markdown takes a line just below an entry, or inside HTML, for more of the same.
            is_tag = bool(re.match(r"\s*<h\d", line.text))
            if is_tag or (self.block.kind is Kind.BULLET and not line.text[0].isspace()):
                return bool(_BULLET_TITLE.fullmatch(title))
        if line.start != _TEXT:
            return False
        return bool(_BARE_TITLE.fullmatch(title) or _NAMED_TITLE.fullmatch(title))
