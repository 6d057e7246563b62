"""Recognises conflict markers that were left in a file."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from merge_gate.checks.markers.reshaped import is_in_quoted_mail, reshaped_lines
from merge_gate.model.text import is_binary

DEFAULT_SIZE = 7
_LONGEST_TEXT = 88
# As git writes them, and as formatters space or escape them.
_PIECES_OF_MARKERS = (b"<<<", b">>>", b"|||", b"<< <", b">> >", b"< < <", b"> > >", b"\\<\\<", b"\\>")


class Marker(NamedTuple):
    line: int  # from 1
    text: str


def might_have_markers(content: bytes) -> bool:
    """A quick look that needs no marker size."""
    return any(piece in content for piece in _PIECES_OF_MARKERS) and not is_binary(content)


def find_markers(content: bytes, size: int = DEFAULT_SIZE, path: str | None = None) -> list[Marker]:
    """Reshaped markers are found only with a `path`, since the kind of file tells them from examples."""
    if is_binary(content):
        return []
    content = content.removeprefix(b"\xef\xbb\xbf")
    numbers = _lines_as_git_wrote_them(content, size)
    if path is not None:
        numbers |= reshaped_lines(content, path, size)
    lines = content.split(b"\n")
    return [Marker(number, _text_of(lines[number - 1])) for number in sorted(numbers)]


def _text_of(line: bytes) -> str:
    return line.strip()[:_LONGEST_TEXT].decode(errors="replace").strip()


def _lines_as_git_wrote_them(content: bytes, size: int) -> set[int]:
    """Git labels its markers, so one with a label counts alone. A row of `=` never does: headings have those.

    Without a label, or a little longer as in a nested conflict, one counts only inside a whole conflict.
    """
    if not any(sign * size in content for sign in (b"<", b">", b"|")):
        return set()
    pattern = re.compile(rb"(?:\xef\xbb\xbf)?(([<=|>])\2{%d,%d})(?:[ \t](.*))?\r?" % (size - 1, size + 1))
    lines = content.split(b"\n")
    found = set()
    openers: dict[int, int] = {}  # the line of each open conflict, by the length of its markers
    separated = set()
    for number, match in enumerate(map(pattern.fullmatch, lines), 1):
        if not match:
            continue
        length = len(match[1])
        sign = match[2]
        label = (match[3] or b"").strip()
        if length == size and _counts_alone(sign, label, lines, number):
            found.add(number)
        if sign == b"<":
            openers[length] = number
        elif sign == b"=" and not label and length in openers:
            separated.add(openers[length])
        elif sign == b">" and length in openers:
            opener = openers.pop(length)
            if opener in separated:
                found |= {opener, number}
    return found


def _counts_alone(sign: bytes, label: bytes, lines: Sequence[bytes], number: int) -> bool:
    if sign == b"=" or not label or sign in label:
        return False
    return sign != b">" or not is_in_quoted_mail(lines, number - 1)
