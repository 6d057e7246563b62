"""Settles hunks by merging the file's entries, and proves each result against the three-way merge of its data."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from merge_gate.conflicts.hunks import Versions, hunks_of
from merge_gate.resolving.rules.kept_lines import miscounted
from merge_gate.resolving.rules.keyed.entries import Join, KeyedEntry, merge_entries, text_of
from merge_gate.resolving.rules.text import Merged, TextConflict, Undecided, Unreadable, changed_value, with_side

# Each hunk that is tried alone costs four readings of the file.
_BYTES_FOR_SINGLE_HUNKS = 1 << 20
_ABSENT = object()


@dataclass(frozen=True)
class Scalar:
    """A value of a format's data, with its type, since Python takes 1, 1.0 and true for equal."""

    type: str
    text: str


@dataclass(frozen=True)
class Format:
    """Its functions raise `Undecided` for a text that they cannot merge, and `Unreadable` if it does not parse."""

    entries: Callable[[str], Sequence[KeyedEntry]]
    # What the text means. Dicts are merged by key; every other value, a list too, is one whole.
    data: Callable[[str], object]
    join: Join | None = None
    # False for a hunk that is certainly not this format's to settle.
    may_settle: Callable[[Versions[str]], bool] = lambda hunk: True
    # Given the branch's, the ancestor's and the base's entries.
    allows: Callable[[Sequence[KeyedEntry], Sequence[KeyedEntry], Sequence[KeyedEntry]], bool] = lambda *versions: True
    # Whether one side may remove a key. The caller must then show that the other side does not need it.
    may_remove: bool = False


def settle_as(form: Format, conflict: TextConflict) -> Merged | None:
    """All hunks at once, since git may have split one entry over several; failing that, each alone."""
    data = cache(form.data)
    merged = list(conflict.merged)
    if all(map(form.may_settle, hunks_of(merged))):
        try:
            merged = [_merge_texts(form, data, *(with_side(merged, side) for side in Versions._fields))]
        except Unreadable:
            _require_readable_sides(data, conflict)
        except Undecided:
            pass
    if len(hunks_of(merged)) > 1:
        positions = [
            index for index, piece in enumerate(merged) if isinstance(piece, Versions) and form.may_settle(piece)
        ]
        for position in positions[: _BYTES_FOR_SINGLE_HUNKS // (len(conflict.remote) + 1)]:
            with suppress(Undecided):
                merged[position] = _merge_hunk(form, data, merged, position)
    if hunks_of(merged):
        return merged
    # Git's own part of the merge can be wrong too, as when the sides added one key in two places.
    try:
        _prove(data, with_side(merged, "remote"), conflict.branch, conflict.ancestor, conflict.remote)
    except Undecided:
        return None
    return merged


def _require_readable_sides(data: Callable[[str], object], conflict: TextConflict) -> None:
    """Only these count: one side's hunks amid git's merge of the rest need not parse."""
    data(conflict.branch)
    data(conflict.remote)


def _merge_hunk(form: Format, data: Callable[[str], object], merged: Merged, position: int) -> str:
    above = with_side(merged[:position], "remote")
    below = with_side(merged[position + 1 :], "remote")
    text = _merge_texts(form, data, *(above + with_side([merged[position]], side) + below for side in Versions._fields))
    if not (text.startswith(above) and text[len(above) :].endswith(below)):
        raise Undecided
    return text[len(above) : len(text) - len(below)]


def _merge_texts(form: Format, data: Callable[[str], object], branch: str, ancestor: str, remote: str) -> str:
    texts = (branch, ancestor, remote)
    versions = [form.entries(text) for text in texts]
    if tuple(map(text_of, versions)) != texts or not form.allows(*versions):
        raise Undecided
    merged = merge_entries(versions[0], versions[1], versions[2], form.join)
    _require_each_comment(merged, versions)
    text = text_of(merged)
    _prove(data, text, *texts)
    if ancestor.strip() and not form.may_remove and _one_side_removes(*map(data, texts)):
        raise Undecided
    return text


def _one_side_removes(branch: object, ancestor: object, remote: object) -> bool:
    """The other side's work may still need that key or name, which the entries do not show."""
    if not (isinstance(branch, dict) and isinstance(ancestor, dict) and isinstance(remote, dict)):
        return False
    return any(
        (key in branch) != (key in remote) or _one_side_removes(branch.get(key), old, remote.get(key))
        for key, old in ancestor.items()
    )


def _comments(entries: Sequence[KeyedEntry]) -> Counter[str]:
    lines = (line.strip() for entry in entries for line in f"{entry.lead}\n{entry.end}".split("\n"))
    found = Counter(filter(None, lines))
    for entry in entries:
        if entry.children:
            found.update(_comments(entry.children))
    return found


def _require_each_comment(merged: Sequence[KeyedEntry], versions: Sequence[Sequence[KeyedEntry]]) -> None:
    """No comment is lost, doubled or brought back. Both sides may have added or removed the same one."""
    if any(miscounted(_comments(merged), *map(_comments, versions))):
        raise Undecided


def _prove(data: Callable[[str], object], result: str, branch: str, ancestor: str, remote: str) -> None:
    before = data(ancestor) if ancestor.strip() else _ABSENT
    if data(result) != _merge_data(data(branch), before, data(remote)):
        raise Undecided


def _merge_data(branch: object, ancestor: object, remote: object) -> object:
    before = {} if ancestor is _ABSENT else ancestor
    if not (isinstance(branch, dict) and isinstance(before, dict) and isinstance(remote, dict)):
        return changed_value(branch, ancestor, remote)
    sides: Sequence[Mapping[object, object]] = (branch, before, remote)
    merged = {key: _merge_data(*(side.get(key, _ABSENT) for side in sides)) for key in {**branch, **remote}}
    return {key: value for key, value in merged.items() if value is not _ABSENT}


def grouped(pairs: Iterable[tuple[object, object]]) -> dict[object, tuple[object, ...]]:
    """Data for a format in which a key may repeat: all of its values are one whole."""
    found: dict[object, tuple[object, ...]] = {}
    for key, value in pairs:
        found[key] = (*found.get(key, ()), value)
    return found
