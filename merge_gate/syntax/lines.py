"""A text's lines, as git sees them."""

import operator
import re
from collections.abc import Iterable, Sequence
from itertools import compress, count


def as_text(content: bytes) -> str:
    """For reading only. In a merged file, the BOM may stand after a marker."""
    return content.decode(errors="replace").replace("\ufeff", "").replace("\r\n", "\n")


def split_lines(text: str) -> list[str]:
    """With their ends. Unlike `str.splitlines`, it breaks only where git does."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def indent_of(line: str) -> int:
    expanded = line.expandtabs()
    return len(expanded) - len(expanded.lstrip())


def without_common_ends(old: Sequence[str], new: Sequence[str], before: range, after: range) -> tuple[range, range]:
    old, new = old[before.start : before.stop], new[after.start : after.stop]
    shorter = min(len(old), len(new))
    head = _first_difference(old, new, shorter)
    tail = min(_first_difference(reversed(old), reversed(new), shorter), shorter - head)
    return before[head : len(before) - tail], after[head : len(after) - tail]


def _first_difference(one: Iterable[str], other: Iterable[str], otherwise: int) -> int:
    """With no loop in Python, since a lock has tens of thousands of lines."""
    return next(compress(count(), map(operator.ne, one, other)), otherwise)
