"""Which documents are changelogs, and what each line of a document starts."""

import re
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from merge_gate.syntax.lines import split_lines
from merge_gate.syntax.prose.file_names import CHANGELOG, CHANGELOG_NAME, MARKDOWN, is_prose
from merge_gate.syntax.prose.outline import (
    BODY,
    FOOTER,
    OPENS_A_HEADING,
    VERSION,
    Block,
    Kind,
    Line,
    Start,
    read_outline,
)
from merge_gate.syntax.prose.release_titles import is_bare_title, with_releases

_MARK = r"(?:[#=*]+ *|<h\d>)"
_CHANGELOG_TITLE = (
    rf"(?im)^([#=]+ +\[?unreleased|[#=]+ .*\d.*\bunreleased\b|{_MARK}\[?unreleased\W*$"
    rf"|# +({CHANGELOG})\s*$|unreleased\s*\n[-=~]{{3}})"
)
_CHANGELOG_SECTION = rf"(?im)^{_MARK}?(version |release )?({CHANGELOG})[^\w\n]*$"


class Reader(NamedTuple):
    """Reads any version of one file."""

    is_markdown: bool
    is_changelog: bool

    def lines(self, text: str) -> list[Line]:
        return _lines(self, text)

    def outline(self, text: str) -> Block:
        return _outline(self, text)


@lru_cache(maxsize=8)
def reader_for(path: str, *versions: str) -> Reader:
    file = PurePosixPath(path)
    # Some projects have a file for each version, as `releases/1.1.0.md`.
    name = f"{file.parent.name}/{file.name}" if VERSION.search(file.stem) else file.name
    is_changelog = is_prose(path) and (bool(re.search(CHANGELOG_NAME, name)) or any(map(_has_releases, versions)))
    return Reader(file.suffix.lower() in MARKDOWN, is_changelog)


def _has_releases(text: str) -> bool:
    if re.search(_CHANGELOG_TITLE, text):
        return True
    # Most sections called "Changelog" only link to it.
    section = re.search(_CHANGELOG_SECTION, text)
    return section is not None and any(map(is_bare_title, split_lines(text[section.end() :])))


# The rule and the driver's guards read the same few versions of a file.
@lru_cache(maxsize=32)
def _outline(reader: Reader, text: str) -> Block:
    return read_outline(_lines(reader, text))


@lru_cache(maxsize=32)
def _lines(reader: Reader, text: str) -> list[Line]:
    if reader.is_markdown:
        from merge_gate.syntax.prose.markdown import block_starts
    else:
        from merge_gate.syntax.prose.plain import block_starts
    texts = split_lines(text)
    lines = list(map(Line._make, zip(texts, block_starts(texts), strict=True)))
    if reader.is_changelog:
        return _with_footer(with_releases(lines))
    return _with_footer(_with_opened_headings(lines))


def _with_opened_headings(lines: list[Line]) -> list[Line]:
    marked = list(lines)
    heading_at = None
    for at in reversed(range(len(lines))):
        text, start = lines[at]
        if not text.strip():
            continue
        if start and start.kind is Kind.HEADING:
            heading_at = at
        elif heading_at is not None and start == Start(Kind.TEXT, BODY) and OPENS_A_HEADING.fullmatch(text):
            marked[at] = Line(text, marked[heading_at].start)
            marked[heading_at] = Line(lines[heading_at].text, None)
            heading_at = at
        else:
            heading_at = None
    return marked


def _with_footer(lines: list[Line]) -> list[Line]:
    """The links at a document's end belong to no section."""
    marked = list(lines)
    for at in reversed(range(len(lines))):
        text, start = lines[at]
        if start is None or not text.strip():
            continue
        if start.kind is not Kind.LINK:
            break
        marked[at] = Line(text, Start(Kind.LINK, FOOTER))
    return marked


def is_unreleased_heading(text: str) -> bool:
    """With its underline, if it has one, and nothing else."""
    return bool(re.fullmatch(r"(?i)\W*un-?released\W*", text))
