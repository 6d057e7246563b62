"""`same-change` and `union`, the rules that compare lines whole and so suit any kind of file."""

import re

from merge_gate.conflicts.hunks import Versions
from merge_gate.resolving.rules.text import Merged, TextConflict
from merge_gate.syntax.lines import indent_of, shared_ends, shared_start, split_lines

Lines = list[str]

# A heading, its underline, a table's name or a code fence: what follows one is in another place, whatever its indent.
_OPENS_SECTION = re.compile(r"#{2,} |\[.*\]\s*$|[-=~]{3,}|\s*```")


def same_change(conflict: TextConflict) -> Merged | None:
    """One side's edit holds all of the other's."""
    return [_larger_edit(piece) if isinstance(piece, Versions) else piece for piece in conflict.merged]


def _larger_edit(hunk: Versions[str]) -> str | Versions[str]:
    """The hunk itself, if neither edit is that."""
    if hunk.branch == hunk.remote:
        return hunk.branch
    branch, ancestor, remote = map(split_lines, hunk)
    branch_holds = _holds(branch, remote, ancestor)
    if branch_holds == _holds(remote, branch, ancestor):
        return hunk
    return hunk.branch if branch_holds else hunk.remote


def _holds(larger: Lines, smaller: Lines, ancestor: Lines) -> bool:
    if _is_within(smaller, ancestor):
        # A deletion is held only by a wider one: what stands in the place of deleted lines may be those lines edited.
        return _is_within(larger, smaller)
    return _holds_line_for_line(larger, smaller, ancestor) or _holds_in_one_piece(larger, smaller, ancestor)


def _is_within(fewer: Lines, more: Lines) -> bool:
    rest = iter(more)
    return all(line in rest for line in fewer)


def _holds_line_for_line(larger: Lines, smaller: Lines, ancestor: Lines) -> bool:
    if not len(larger) == len(smaller) == len(ancestor):
        return False
    return all(line in (old, other) for other, line, old in zip(larger, smaller, ancestor, strict=True))


def _holds_in_one_piece(larger: Lines, smaller: Lines, ancestor: Lines) -> bool:
    """The smaller edit stands in `larger` unbroken, and the rest of `larger` is all above it or all below it."""
    start, end = shared_ends(smaller, ancestor)
    removed = _written(ancestor[start : len(ancestor) - end])
    new = smaller[start : len(smaller) - end]
    if not _written(new):
        return False
    head = smaller[: len(smaller) - end]
    tail = smaller[start:]
    if larger[: len(head)] == head:
        rest, rest_before = larger[len(head) :], smaller[len(head) :]
    elif larger[-len(tail) :] == tail and _keeps_place(new, larger[: -len(tail)], smaller[:start]):
        rest, rest_before = larger[: -len(tail)], smaller[:start]
    else:
        return False
    if not removed and len(_written(rest)) < len(_written(rest_before)):
        # One side wrote the line beside an old one, and the other in its place.
        return False
    extra = set(_written(rest)) - set(_written(rest_before))
    # If the smaller edit deleted lines, the extra ones may be those lines, kept or edited.
    return not extra or (len(removed) <= len(_written(new)) and extra.isdisjoint(removed))


def _keeps_place(new: Lines, above: Lines, above_before: Lines) -> bool:
    """Whether the lines put above `new` leave it in the function or section that it was written for."""
    indent = indent_of(next(line for line in new if line.strip()))
    extra = [line for line in above[shared_start(above, above_before) :] if line.strip()]
    if any(indent_of(line) < indent for line in extra):
        return False
    return bool(_OPENS_SECTION.match(new[0])) or not any(map(_OPENS_SECTION.match, extra))


def _written(lines: Lines) -> Lines:
    return [line.strip() for line in lines if line.strip()]


def union(conflict: TextConflict) -> Merged | None:
    """The base's attributes say that both sides' lines are to be kept."""
    if not conflict.declares_union:
        return None
    return [_both_sides(piece) if isinstance(piece, Versions) else piece for piece in conflict.merged]


def _both_sides(hunk: Versions[str]) -> str:
    """The base's lines first. As in git's own union, lines that both sides start or end with stand once."""
    remote = split_lines(hunk.remote)
    branch = split_lines(hunk.branch)
    start, end = shared_ends(remote, branch)
    return "".join(remote[: len(remote) - end] + branch[start:])
