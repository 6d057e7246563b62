"""Whether a rule's result has every line that a side added, and no line that neither side has."""

import re
from collections import Counter

from merge_gate.resolving.rules.text import Hunk, Merged, TextConflict


def keeps_lines(conflict: TextConflict, merged: Merged, *, joins_lines: bool) -> bool:
    """Blank lines and a comma at a line's end do not count. A hunk that is left holds both sides' lines."""
    branch, ancestor, remote = map(_count, (conflict.branch, conflict.ancestor, conflict.remote))
    result = _count("".join(piece.branch + piece.remote if isinstance(piece, Hunk) else piece for piece in merged))
    added = (branch - ancestor) + (remote - ancestor)
    # Both sides may have added the same line, and one may have removed a copy of a line that the other added.
    lost = [
        line
        for line in added
        if result[line] < min(max(branch[line], remote[line]), branch[line] + remote[line] - ancestor[line])
    ]
    invented = list(result - (branch + remote))
    if joins_lines:
        return _were_joined(lost, invented, ancestor, branch + remote, result)
    return not lost and not invented


def _count(text: str) -> Counter[str]:
    lines = (line.rstrip().removesuffix(",") for line in text.split("\n"))
    return Counter(line for line in lines if line)


def _were_joined(
    lost: list[str], invented: list[str], ancestor: Counter[str], sides: Counter[str], result: Counter[str]
) -> bool:
    """Each new line is made of the sides' words, and each word that a lost line brought in is still there."""
    brought_in = _words(lost) - _words(list(ancestor))
    return _words(invented) <= _words(list(sides)) and brought_in <= _words(list(result))


def _words(lines: list[str]) -> set[str]:
    return {word for line in lines for word in re.findall(r"\w+", line)}
