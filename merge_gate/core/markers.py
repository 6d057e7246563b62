"""Recognises conflict markers that were left in a file."""

import re
from typing import NamedTuple

DEFAULT_SIZE = 7


class Marker(NamedTuple):
    line: int  # from 1
    text: str


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8000]  # git's own test


def find_markers(content: bytes, size: int = DEFAULT_SIZE) -> list[Marker]:
    """Git labels its markers, so one with a label counts alone. A row of `=` never does: headings have those.

    Without a label, or a little longer as in a nested conflict, one counts only inside a whole conflict.
    """
    if is_binary(content) or not any(sign * size in content for sign in (b"<", b">", b"|")):
        return []
    pattern = rb"(?m)^(?:\xef\xbb\xbf)?(([<=|>])\2{%d,%d})(?:[ \t]([^\n]*))?\r?$" % (size - 1, size + 1)
    found: dict[int, Marker] = {}
    unfinished: dict[int, list[Marker]] = {}
    line, position = 1, 0
    for match in re.finditer(pattern, content):
        line, position = line + content.count(b"\n", position, match.start()), match.start()
        length, sign, label = len(match[1]), match[2], (match[3] or b"").strip()
        marker = Marker(line, (match[1] + b" " + label[:80]).decode(errors="replace").strip())
        if length == size and sign != b"=" and label and sign not in label:
            found[line] = marker
        if sign == b"<":
            unfinished[length] = [marker]
        elif sign == b"=" and not label and length in unfinished:
            unfinished[length].append(marker)
        elif sign == b">" and len(conflict := unfinished.pop(length, [])) > 1:
            found |= {conflict[0].line: conflict[0], line: marker}
    return sorted(found.values())
