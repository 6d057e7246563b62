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
    added = theirs - before
    if added:
        words = [token for token in added if token[:1].isalnum()]
        return any(kept[token] > before[token] or kept[token] >= theirs[token] for token in words or added)
    removed = before - theirs
    return not removed or any(kept[token] < before[token] for token in removed)
