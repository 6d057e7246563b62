"""Settles hunks by merging the file's entries, and proves each result against the three-way merge of its data."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from merge_gate.conflicts.hunks import Versions, hunks_of
from merge_gate.resolving.rules.kept_lines import miscounted
from merge_gate.resolving.rules.keyed.entries import Join, KeyedEntry, merge_entries, text_of
from merge_gate.resolving.rules.text import (
    Merged,
    TextConflict,
    Undecided,
    Unreadable,
    changed_value,
    sides_of,
    text_between,
    with_side,
)

# Each hunk that is tried alone costs four readings of the file.
_BYTES_FOR_SINGLE_HUNKS = 1 << 20
_ABSENT = object()


@dataclass(frozen=True)
class Scalar:
    """A value of a format's data, with its type, since Python takes 1, 1.0 and true for equal."""

    type: str
    text: str


class Format(NamedTuple):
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
    form = form._replace(data=cache(form.data))
    merged = list(conflict.merged)
    if all(map(form.may_settle, hunks_of(merged))):
        try:
            merged = [_merge_texts(form, sides_of(merged))]
        except Unreadable:
            # One side's hunks amid git's merge of the rest need not parse. These raise if a side itself does not.
            form.data(conflict.branch)
            form.data(conflict.remote)
        except Undecided:
            pass
    if len(hunks_of(merged)) > 1:
        places = [at for at, piece in enumerate(merged) if isinstance(piece, Versions) and form.may_settle(piece)]
        for at in places[: _BYTES_FOR_SINGLE_HUNKS // (len(conflict.remote) + 1)]:
            with suppress(Undecided):
                merged[at] = _merge_hunk(form, merged, at)
    if hunks_of(merged):
        return merged
    # Git's own part of the merge can be wrong too, as when the sides added one key in two places.
    try:
        _prove(form, with_side(merged, "remote"), conflict.versions)
    except Undecided:
        return None
    return merged


def _merge_hunk(form: Format, merged: Merged, at: int) -> str:
    above = with_side(merged[:at], "remote")
    below = with_side(merged[at + 1 :], "remote")
    return text_between(above, below, _merge_texts(form, sides_of([above, merged[at], below])))


def _merge_texts(form: Format, texts: Versions[str]) -> str:
    branch, ancestor, remote = versions = [form.entries(text) for text in texts]
    if tuple(map(text_of, versions)) != texts or not form.allows(*versions):
        raise Undecided
    merged = merge_entries(branch, ancestor, remote, form.join)
    if any(miscounted(_comments(merged), *map(_comments, versions))):  # a comment is lost, doubled or brought back
        raise Undecided
    result = text_of(merged)
    _prove(form, result, texts)
    if texts.ancestor.strip() and not form.may_remove and _one_side_removes(*map(form.data, texts)):
        raise Undecided
    return result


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


def _prove(form: Format, result: str, texts: Versions[str]) -> None:
    before = form.data(texts.ancestor) if texts.ancestor.strip() else _ABSENT
    if form.data(result) != _merge_data(form.data(texts.branch), before, form.data(texts.remote)):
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
