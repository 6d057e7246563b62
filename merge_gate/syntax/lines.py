"""A text's lines, as git sees them."""

import operator
import re
from collections.abc import Sequence
from itertools import compress, count

_CODE_FILE = r"\.(py|[cm]?[jt]sx?|go|rs|rb|php|swift|java|kt|scala|cs|c|cc|cpp|h|exs|dart|lua|sh|bats|s?css)$"
_INERT = (
    r"(?ms)\"\"\".*?\"\"\"|'''.*?'''|\br#\".*?\"#|(?P<quoted>`[^`\n]*`)|(?<![\"'])`[^`]*`"
    r"|^[ \t]*\{?/\*.*?\*/|^=begin\b.*?^=end\b|^[ \t]*(#(?!\[)|//).*?$"
)


def as_text(content: bytes) -> str:
    """For reading only. In a merged file, the BOM may stand after a marker."""
    return content.decode(errors="replace").replace("\ufeff", "").replace("\r\n", "\n")


def is_code(path: str) -> bool:
    """In any usual language, also one that we have no grammar for."""
    return bool(re.search(_CODE_FILE, path))


def without_inert_text(code: str) -> str:
    """Without lines of comment, and strings that may span lines. It knows no grammar, so compare two results of it."""
    return re.sub(_INERT, r"\g<quoted>", code)


def split_lines(text: str) -> list[str]:
    """With their ends. Unlike `str.splitlines`, it breaks only where git does."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def indent_of(line: str) -> int:
    expanded = line.expandtabs()
    return len(expanded) - len(expanded.lstrip())


def without_common_ends(old: Sequence[str], new: Sequence[str], before: range, after: range) -> tuple[range, range]:
    head, tail = shared_ends(old[before.start : before.stop], new[after.start : after.stop])
    return before[head : len(before) - tail], after[head : len(after) - tail]


def shared_ends(first: Sequence[object], second: Sequence[object]) -> tuple[int, int]:
    """How many items both start with, and how many of the rest both end with."""
    head = shared_start(first, second)
    return head, shared_start(first[head:][::-1], second[head:][::-1])


def shared_start(first: Sequence[object], second: Sequence[object]) -> int:
    """How many items both start with. It has no loop in Python, since a lock has tens of thousands of lines."""
    return next(compress(count(), map(operator.ne, first, second)), min(len(first), len(second)))
