"""A count that both sides changed alike, each for entries of its own.

If each added a command and made "2 commands" say 3, that line merges cleanly, and is wrong by one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from merge_gate.conflicts.hunks import Versions

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_UNITS.split())}
_WORDS |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)} | {"both": 2}
_ANY_WORD = "|".join(_WORDS)
_NUMBER = re.compile(
    rf"(?ai)(?<![a-z])(?:{_ANY_WORD})(?:-(?:{_ANY_WORD}))?(?![a-z])"
    r"|(?<![a-z\d.@^~#])(?:\d{1,3}(?:,\d{3})+|\d{1,9})(?![a-z\d]|\.\d)"
    r"|(?<=%20)\d{1,9}"  # after a badge's space
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\b(?:19[7-9]|20[0-9])\d\b")
_VERSION = re.compile(
    r"(?i)(?:version|edition|revision|release|node(?:\.js)?|java|jdk|python|postgres\w*|sdk)\W{0,6}\d+|\w(?:>=|:)\d+"
)
# Its number is that of the last migration.
_SCHEMA = re.compile(r"(?i)schema|migration|database|(?<![a-z])db(?![a-z])")
_ENTRY_START = re.compile(r"(?m)^([^\S\n]*)(#+ |def |fn |func |function |class |import |from |[^\w\s\])}]|\w)")
# What a sentence changes along with its number.
_GRAMMAR = re.compile(r"\b(?:is|are|all|has|have)\b|(?:ies|es|s|y|e)\b|\s")


class Count(NamedTuple):
    before: int
    after: int


def why_a_count_is_stale(versions: Versions[str], counts_elsewhere: Callable[[], set[Count]]) -> str | None:
    for count in sorted(changed_alike(*versions)):
        if _may_count_own_lines(count, *versions):
            return _stale(count, "in this file")
    if lengths := _lengthened_lists(*versions):
        for count in sorted(counts_elsewhere()):
            if count.before in lengths:
                return _stale(count, "in another file")
    return None


def _stale(count: Count, where: str) -> str:
    return (
        f"Both sides changed a number from {count.before} to {count.after} {where}, and each changed entries of its "
        "own. If it counts them, it is wrong for the two together."
    )


def changed_alike(branch: str, ancestor: str, remote: str) -> set[Count]:
    """The whole numbers that both sides changed to one value. A version, a date or a year is none."""
    in_branch, in_ancestor, in_remote = map(_lines, (branch, ancestor, remote))
    gone = _by_wording(in_ancestor - (in_branch | in_remote))
    if not gone:
        return set()
    by_branch, by_remote = (_by_wording(side - in_ancestor) for side in (in_branch, in_remote))
    counts = set()
    for wording, old in gone.items():
        new = by_branch.get(wording, set()) & by_remote.get(wording, set())
        for numbers in zip(sorted(old), sorted(new), strict=False):
            counts |= {Count(before, after) for before, after in zip(*numbers, strict=True) if before != after}
    return counts


@lru_cache(maxsize=16)
def _lines(text: str) -> Counter[str]:
    return Counter(line.strip().removesuffix(",") for line in text.split("\n") if line.strip())


def _by_wording(lines: Counter[str]) -> dict[str, set[tuple[int, ...]]]:
    """Each line's numbers, by the rest of that line."""
    found = defaultdict(set)
    for line in lines:
        line = _DATE.sub("", line)
        if not _SCHEMA.search(line):
            line = _VERSION.sub("", line)
        if numbers := tuple(map(_value, _NUMBER.findall(line))):
            # A version on the same line may have changed too.
            wording = re.sub(r"\d", "", _NUMBER.sub("", line))
            found[f"{len(numbers)} {_GRAMMAR.sub('', wording.lower())}"].add(numbers)
    return found


def _value(number: str) -> int:
    if number[0].isdigit():
        return int(number.replace(",", ""))
    return sum(_WORDS[word] for word in number.lower().split("-"))


def _may_count_own_lines(count: Count, branch: str, ancestor: str, remote: str) -> bool:
    """Whether each side added, or removed, lines of its own, and enough of them for the count's change."""
    in_branch, in_ancestor, in_remote = map(_lines, (branch, ancestor, remote))
    if count.after > count.before:
        by_branch, by_remote = in_branch - in_ancestor, in_remote - in_ancestor
    else:
        by_branch, by_remote = in_ancestor - in_branch, in_ancestor - in_remote
    # The count's own line is among them.
    is_enough = min(by_branch.total(), by_remote.total()) > abs(count.after - count.before)
    return is_enough and bool(by_branch - by_remote) and bool(by_remote - by_branch)


def _lengthened_lists(branch: str, ancestor: str, remote: str) -> set[int]:
    """The old lengths of the lists that both sides changed. Only that ties a count in another file to this one."""
    in_branch, in_ancestor, in_remote = map(_list_lengths, (branch, ancestor, remote))
    return set((in_ancestor - in_branch) & (in_ancestor - in_remote))


@lru_cache(maxsize=16)
def _list_lengths(text: str) -> Counter[int]:
    """In any language, a list's entries start alike, at one indent, with no shallower line or heading between them."""
    lengths: Counter[int] = Counter()
    open_lists: Counter[tuple[int, str]] = Counter()
    last_indent = 0
    for margin, start in _ENTRY_START.findall(f"{text}\n# end"):
        indent = len(margin.expandtabs())
        is_heading = not margin and start.startswith("#")
        if indent < last_indent or is_heading:
            for depth, mark in list(open_lists):
                if depth > indent or (is_heading and mark in "-*|"):
                    # A table's first two lines are no rows.
                    lengths[open_lists.pop((depth, mark)) - 2 * (mark == "|")] += 1
        open_lists[indent, "word" if start.isalnum() else start] += 1
        last_indent = indent
    return lengths + Counter(open_lists.values())
