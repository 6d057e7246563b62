"""Finds what a resolution has cut out of a merged text. A merge with each side would take a cut for a decision."""

import re
from collections.abc import Iterator, Sequence

from merge_gate.adapters.git.output import Edit
from merge_gate.conflicts.hunks import Pieces, Versions
from merge_gate.model.line_counts import line_counts, share_in, token_counts
from merge_gate.model.text import shorten

_MARKER = re.compile(rb"(?m)^(?:<{7} |\|{7} |={7}\r?$|>{7} )")
# Fewer lines than this can all change for a good reason.
_FEW_LINES = 5


def merged_text(pieces: Pieces) -> bytes:
    """Without the hunks."""
    return b"".join(piece for piece in pieces if isinstance(piece, bytes))


def has_markers(pieces: Pieces, result: bytes) -> bool:
    """Whether it has more of our marker lines than the text itself holds, whatever the base lets a file have."""
    own = [merged_text(pieces), *(side for piece in pieces if isinstance(piece, Versions) for side in piece)]
    return len(_MARKER.findall(result)) > sum(len(_MARKER.findall(text)) for text in own)


def cuts(ancestor: bytes, pieces: Pieces, result: bytes, edits: Sequence[Edit]) -> Iterator[str]:
    """What is lost, as sentences. `edits` lead from `merged_text(pieces)` to `result`."""
    merged = merged_text(pieces)
    merged_lines = line_counts(merged)
    is_mostly_gone = merged_lines.total() >= _FEW_LINES and share_in(token_counts(merged), token_counts(result)) < 0.5
    if is_mostly_gone or (merged_lines and not result.strip()):
        yield "Most of this file is gone, though it was not in conflict."
        return
    new_lines = line_counts(result) - merged_lines
    new_words = set(re.findall(rb"\w+", b"\n".join(new_lines)))
    for line in merged_lines - line_counts(ancestor) - line_counts(result):
        words = set(re.findall(rb"\w+", line))
        if words and words.isdisjoint(new_words):  # else it was adapted
            yield f"It lacks a line that one side added outside the conflict: {first_line(line)}"
            return
    position = 0
    for piece in pieces:
        if isinstance(piece, bytes):
            position += piece.count(b"\n")
            continue
        is_replaced = any(
            edit.old.start <= position <= edit.old.stop and edit.new.start < edit.new.stop for edit in edits
        )
        is_moved = any(line in new_lines for line in line_counts(piece.branch + piece.remote))
        if piece.branch.strip() and piece.remote.strip() and not (is_replaced or is_moved):
            yield f"Both sides of a hunk are gone, with nothing in their place: {first_line(piece.branch)}"


def first_line(text: bytes) -> str:
    return shorten(text.strip().partition(b"\n")[0].decode(errors="replace"), 80)
