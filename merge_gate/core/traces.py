"""Measures how much of a change can still be seen in a later text."""

import re
from collections import Counter


def line_counts(text: bytes) -> Counter[bytes]:
    """Without indentation and blank lines, so that code which was moved or re-indented still counts."""
    return Counter(filter(None, map(bytes.strip, text.split(b"\n"))))


def token_counts(text: bytes) -> Counter[bytes]:
    """Words, and every other sign by itself."""
    return Counter(re.findall(rb"[\w\x80-\xff]+|\S", text))


def share_in(lines: Counter[bytes], pool: Counter[bytes]) -> float:
    return (lines & pool).total() / lines.total() if lines else 1.0


def shows_trace(ancestor: bytes, remote: bytes, resolution: bytes) -> bool:
    """Whether any word that the remote side added is there or, if it added none, any that it removed is gone."""
    before, theirs, kept = map(token_counts, (ancestor, remote, resolution))
    added, removed = theirs - before, before - theirs
    if words := [word for word in added if word[:1].isalnum()] or list(added):
        return any(kept[word] > before[word] or kept[word] >= theirs[word] for word in words)
    return not removed or any(kept[word] < before[word] for word in removed)
