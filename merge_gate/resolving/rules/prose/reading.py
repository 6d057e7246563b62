"""Which files are prose or changelogs, and what each of their lines starts."""

import re
from functools import lru_cache
from pathlib import PurePosixPath

from merge_gate.resolving.rules.prose import markdown, plain
from merge_gate.resolving.rules.prose.outline import (
    BODY,
    DATE,
    FOOTER,
    LABEL,
    VERSION,
    Block,
    Kind,
    Line,
    Start,
    read_outline,
)
from merge_gate.resolving.rules.text import TextConflict, split_lines

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdown", ".mkd", ".mdc")
_CHANGELOG = r"change[-_ ]?log|changes|history|news|release[-_ ]?notes|releases|what'?s[-_ ]?new"
_PLAIN_NAME = re.compile(rf"(?i)({_CHANGELOG}|readme|authors|contributors|credits|thanks|todo)(\.txt|\.text)?")
_CHANGELOG_NAME = re.compile(rf"(?i)(?<![a-z])({_CHANGELOG})(?![a-z])")
_CHANGELOG_HEADING = re.compile(rf"(?im)^(#+ +\[?unreleased|# +({_CHANGELOG})\s*$|unreleased\s*\n[-=~]{{3}})")
_UNRELEASED = re.compile(
    r"(?i)\W*(un-?released|upcoming|in development|not yet released"
    r"|(next|dev|development|main|master|head|trunk|pending|vnext)( release| version| changes)?\W*($|\())"
)
_BARE_RELEASE = re.compile(r"(?i)\[?((version|release|changes in) +)?v?\d+(\.\d+)+\S*( +[-(\d].*)?\s*$|unreleased\W*$")
_LABEL = re.compile(r"(\*\*[^*]{1,40}\*\*:?|[A-Z][A-Za-z ]{1,30}:)\s*$")


def is_prose(path: str) -> bool:
    file = PurePosixPath(path)
    return file.suffix.lower() in (*_MARKDOWN, ".rst", ".rest") or bool(_PLAIN_NAME.fullmatch(file.name))


def is_changelog(conflict: TextConflict) -> bool:
    if not is_prose(conflict.path):
        return False
    if _CHANGELOG_NAME.search(conflict.name):
        return True
    return any(map(_CHANGELOG_HEADING.search, (conflict.branch, conflict.ancestor, conflict.remote)))


def read_lines(conflict: TextConflict, text: str) -> list[Line]:
    """`text` is any version of the conflicted file."""
    return _lines(text, conflict.suffix in _MARKDOWN, is_changelog(conflict))


def outline_of(conflict: TextConflict, text: str) -> Block:
    return _outline(text, conflict.suffix in _MARKDOWN, is_changelog(conflict))


# The rule and the driver's guard read the same few versions of a file.
@lru_cache(maxsize=8)
def _outline(text: str, is_markdown: bool, has_releases: bool) -> Block:
    return read_outline(_lines(text, is_markdown, has_releases))


@lru_cache(maxsize=8)
def _lines(text: str, is_markdown: bool, has_releases: bool) -> list[Line]:
    texts = split_lines(text)
    starts = markdown.block_starts(texts) if is_markdown else plain.block_starts(texts)
    lines = [Line(*pair) for pair in zip(texts, starts, strict=True)]
    if has_releases:
        lines = _with_releases(lines)
    return _with_footer(lines)


def _with_releases(lines: list[Line]) -> list[Line]:
    marked = []
    release_level = None
    for at, (text, start) in enumerate(lines):
        if start == Start(Kind.TEXT, BODY):
            # Under an underlined version, a line that says "Unreleased" is that release's date.
            if _BARE_RELEASE.match(text) and release_level in (None, LABEL - 1):
                start = Start(Kind.HEADING, LABEL - 1)
            elif _LABEL.match(text):
                start = Start(Kind.HEADING, LABEL)
        if start and start.kind is Kind.HEADING and start.level != LABEL:
            is_overline = not re.search(r"\w", text)
            title = "".join(line.text for line in lines[at + is_overline : at + is_overline + 1]).strip("# \r\n")
            if _names_a_release(title, is_in_release=release_level is not None and start.level > release_level):
                release_level = start.level
                start = Start(Kind.RELEASE, start.level)
        marked.append(Line(text, start))
    return marked


def _names_a_release(title: str, *, is_in_release: bool) -> bool:
    if is_in_release:
        # A release's own headings say "Upgrading to 2.0" or "Development".
        return bool(_BARE_RELEASE.match(title))
    return bool(VERSION.search(title) or DATE.search(title) or _UNRELEASED.match(title))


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
