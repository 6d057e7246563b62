"""Whether a rule's result has every line that a side added, none that neither has, and none that a side removed."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache

from merge_gate.conflicts.hunks import Versions, hunks_of
from merge_gate.resolving.rules.text import Merged, TextConflict, sides_of


def keeps_lines(
    conflict: TextConflict,
    merged: Merged,
    *,
    joins_lines: bool,
    may_repeat: Callable[[TextConflict], set[str]] | None = None,
) -> bool:
    """Each line stands as often as the sides' changes make it. Blank lines and a comma at a line's end do not count."""
    too_few, too_many = _miscounted_in(conflict, merged, count_lines)
    if too_many and may_repeat:
        too_many -= may_repeat(conflict)
    if not too_few and not too_many:
        return True
    if not joins_lines:
        return False
    # A joined line is made of the sides' words, and has each word that a side brought in.
    too_few, too_many = _miscounted_in(conflict, merged, _count_words)
    return not too_many and too_few <= _count_words(_settled_text(merged)).keys()


def _miscounted_in(
    conflict: TextConflict, merged: Merged, count: Callable[[str], Counter[str]]
) -> tuple[set[str], set[str]]:
    result = count(_settled_text(merged))
    left = [count(text) for text in sides_of(hunks_of(merged))]

    def against(texts: Iterable[str]) -> tuple[set[str], set[str]]:
        counts = [count(text) for text in texts]
        if any(left):
            counts = [whole - in_hunks for whole, in_hunks in zip(counts, left, strict=True)]
        return miscounted(result, *counts)

    too_few, too_many = against(conflict.versions)
    if too_few or too_many:
        # Whole files do not show that both sides removed one copy of a line while one added another. Git's hunks do.
        fewer, more = against(sides_of(conflict.merged))
        return too_few & fewer, too_many & more
    return too_few, too_many


def _settled_text(merged: Merged) -> str:
    return "".join(piece for piece in merged if isinstance(piece, str))


def miscounted(
    result: Counter[str], branch: Counter[str], ancestor: Counter[str], remote: Counter[str]
) -> tuple[set[str], set[str]]:
    """What stands too seldom in the result, and what too often."""
    too_few, too_many = set(), set()
    changed = {item for version in (result, branch, remote) for item, _ in version.items() ^ ancestor.items()}
    for item in changed:
        by_branch, by_remote = branch[item] - ancestor[item], remote[item] - ancestor[item]
        allowed = [by_branch + by_remote]
        if by_branch * by_remote > 0:  # both may have added, or removed, the same one
            allowed.append(max(by_branch, by_remote, key=abs))
        change = result[item] - ancestor[item]
        if change < min(allowed):
            too_few.add(item)
        if change > max(allowed):
            too_many.add(item)
    return too_few, too_many


def _count_words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text))


def may_hide_a_move(conflict: TextConflict) -> bool:
    """Whether a line that both sides seem to have removed may only have been moved by one, and so would survive.

    What moves may be indented, wrapped or edited on the way, so a line counts as moved if half of its words, or of
    a line that went with it, were added anywhere.
    """
    hunks = hunks_of(conflict.merged)
    gone: list[str] = []
    for hunk in filter(_both_remove_a_line, hunks):
        gone += count_lines(hunk.ancestor) - (count_lines(hunk.branch) & count_lines(hunk.remote))
    if not gone:
        return False
    # A diff may take the lines between the old place and the new for the ones that moved, and the merge may not.
    outside_hunks = count_lines(_settled_text(conflict.merged))
    in_hunks = count_lines("".join(hunk.ancestor for hunk in hunks))
    words = conflict.words_added() | _words(outside_hunks - (count_lines(conflict.ancestor) - in_hunks))
    for hunk in hunks:
        words |= _words((count_lines(hunk.branch) | count_lines(hunk.remote)) - count_lines(hunk.ancestor))
    return any(_has_half_of(line, words) for line in gone)


def added_words(diff: bytes) -> set[str]:
    lines = re.findall(rb"(?m)^\+(?!\+\+ ).*", diff)
    return _words(line.decode(errors="surrogateescape") for line in lines)


def _both_remove_a_line(hunk: Versions[str]) -> bool:
    """A line that both sides reworded is not removed."""
    branch, ancestor, remote = map(count_lines, hunk)
    if branch == remote and branch - ancestor:
        return False  # they put the same lines in its place
    written = [_words(side - ancestor) for side in (branch, remote)]
    removed = ancestor - (branch | remote)
    return any(not _has_half_of(line, words) for line in removed if _words([line]) for words in written)


def _has_half_of(line: str, words: set[str]) -> bool:
    own = _words([line])
    return bool(own) and 2 * len(own & words) >= len(own)


@lru_cache(maxsize=16)  # each rule's result is held against the same versions
def count_lines(text: str) -> Counter[str]:
    lines = (line.rstrip().removesuffix(",") for line in text.split("\n"))
    return Counter(line for line in lines if line)


def _words(lines: Iterable[str]) -> set[str]:
    return {word for line in lines for word in re.findall(r"\w+", line)}
