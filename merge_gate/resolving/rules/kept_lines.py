"""Whether a rule's result has every line that a side added, none that neither has, and none that a side removed."""

import re
from collections import Counter
from collections.abc import Iterable

from merge_gate.conflicts.hunks import Versions, hunks_of
from merge_gate.resolving.rules.text import Merged, TextConflict


def keeps_lines(conflict: TextConflict, merged: Merged, *, joins_lines: bool) -> bool:
    """Blank lines and a comma at a line's end do not count. A hunk that is left holds both sides' lines."""
    branch, ancestor, remote = map(_count, (conflict.branch, conflict.ancestor, conflict.remote))
    result = _count("".join(piece.branch + piece.remote if isinstance(piece, Versions) else piece for piece in merged))
    added = (branch - ancestor) + (remote - ancestor)
    # Both sides may have added the same line, and one may have removed a copy of a line that the other added.
    lost = [
        line
        for line in added
        if result[line] < min(max(branch[line], remote[line]), branch[line] + remote[line] - ancestor[line])
    ]
    invented = list(result - (branch + remote))
    if joins_lines:
        # Each new line is made of the sides' words, and each word that a lost line brought in is still there.
        brought_in = _words(lost) - _words(ancestor)
        return _words(invented) <= _words(branch + remote) and brought_in <= _words(result)
    return not lost and not invented


def may_hide_a_move(conflict: TextConflict) -> bool:
    """Whether a line that both sides seem to have removed may only have been moved by one, and so would survive.

    What moves may be indented, wrapped or edited on the way, so a line counts as moved if half of its words, or of
    a line that went with it, were added anywhere.
    """
    hunks = hunks_of(conflict.merged)
    gone: list[str] = []
    for hunk in filter(_both_remove_a_line, hunks):
        gone += _count(hunk.ancestor) - (_count(hunk.branch) & _count(hunk.remote))
    if not gone:
        return False
    # A diff may take the lines between the old place and the new for the ones that moved, and the merge may not.
    outside_hunks = _count("".join(piece for piece in conflict.merged if isinstance(piece, str)))
    in_hunks = _count("".join(hunk.ancestor for hunk in hunks))
    words = conflict.words_added() | _words(outside_hunks - (_count(conflict.ancestor) - in_hunks))
    for hunk in hunks:
        words |= _words((_count(hunk.branch) | _count(hunk.remote)) - _count(hunk.ancestor))
    return any(_has_half_of(line, words) for line in gone)


def added_words(diff: bytes) -> set[str]:
    lines = re.findall(rb"(?m)^\+(?!\+\+ ).*", diff)
    return _words(line.decode(errors="surrogateescape") for line in lines)


def _both_remove_a_line(hunk: Versions[str]) -> bool:
    """A line that both sides reworded is not removed."""
    branch, ancestor, remote = map(_count, hunk)
    written = [_words(side - ancestor) for side in (branch, remote)]
    removed = ancestor - (branch | remote)
    return any(not _has_half_of(line, words) for line in removed if _words([line]) for words in written)


def _has_half_of(line: str, words: set[str]) -> bool:
    own = _words([line])
    return bool(own) and 2 * len(own & words) >= len(own)


def _count(text: str) -> Counter[str]:
    lines = (line.rstrip().removesuffix(",") for line in text.split("\n"))
    return Counter(line for line in lines if line)


def _words(lines: Iterable[str]) -> set[str]:
    return {word for line in lines for word in re.findall(r"\w+", line)}
