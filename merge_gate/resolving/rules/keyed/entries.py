"""A file as a list of entries, each with its key and its exact text, and the three-way merge of such lists."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Literal

from merge_gate.resolving.rules.text import Undecided, changed_value
from merge_gate.syntax.lines import shared_start, split_lines


@dataclass(frozen=True)
class KeyedEntry:
    """Its text is `lead`, `text`, the children, `tail`, a comma if its list has them, and `end`."""

    key: Hashable
    text: str
    # The blank lines and comments above it.
    lead: str = ""
    children: tuple["KeyedEntry", ...] | None = None
    tail: str = ""
    end: str = ""
    # Where its children have commas.
    commas: Literal["none", "between", "after"] = "none"
    # Its place has a meaning, as a statement's has, so neither side may add, change or remove it.
    is_fixed: bool = False
    # What a sorted list sorts it by.
    order: str | None = None
    # It stays below what the other side added at the same place.
    comes_last: bool = False

    @property
    def body(self) -> "KeyedEntry":
        return replace(self, lead="") if self.lead else self


# Makes one text of an entry that both sides changed: from the branch's, the ancestor's if any, and the base's.
Join = Callable[[str, str | None, str], str]
_END = object()
# So many on each side of a place tell whether its list is sorted.
_NEIGHBOURS = 20


def closing(lead: str) -> KeyedEntry:
    """Every list ends with this, which holds the blank lines and comments below its last entry."""
    return KeyedEntry(_END, "", lead)


def is_closing(entry: KeyedEntry) -> bool:
    return entry.key is _END


def text_of(entries: Sequence[KeyedEntry], commas: str = "none") -> str:
    with_comma = {"none": 0, "between": len(entries) - 2, "after": len(entries) - 1}[commas]
    parts = []
    for index, entry in enumerate(entries):
        inside = text_of(entry.children, entry.commas) if entry.children else ""
        parts += [entry.lead, entry.text, inside, entry.tail, "," if index < with_comma else "", entry.end]
    return "".join(parts)


def with_leads(pieces: Iterable[KeyedEntry | str]) -> tuple[KeyedEntry, ...]:
    """Gives the blank lines and comments, which are the strings, to the entry below them."""
    entries = []
    lead = ""
    for piece in pieces:
        if isinstance(piece, str):
            lead += piece
        else:
            entries.append(replace(piece, lead=lead + piece.lead) if lead else piece)
            lead = ""
    return (*entries, closing(lead))


def in_sections(entries: Sequence[KeyedEntry]) -> list[KeyedEntry]:
    """An entry with no `order` heads a section, as `[name]` does. The first section has no heading."""
    sections = []
    heading = KeyedEntry("", "")
    keys = []
    for entry in entries:
        if entry.order is not None:
            keys.append(entry)
            continue
        comments = _comments_on_the_entry_above(entry)
        sections.append(replace(heading, children=(*keys, closing(comments))))
        heading, keys = replace(entry, lead=entry.lead.removeprefix(comments)), []
    return [*sections, heading]  # the last heading is the list's closing


def _comments_on_the_entry_above(entry: KeyedEntry) -> str:
    """The start of its lead, if that touches only what is above it, as `# fmt: on` does."""
    touching = "".join(takewhile(str.strip, split_lines(entry.lead)))
    return touching if is_closing(entry) or touching != entry.lead else ""


def merge_entries(
    branch: Sequence[KeyedEntry], ancestor: Sequence[KeyedEntry], remote: Sequence[KeyedEntry], join: Join | None = None
) -> tuple[KeyedEntry, ...]:
    on_branch, before, on_remote = _by_key(branch, ancestor, remote)
    _require_plain_changes(on_branch, before, on_remote)
    merged: list[KeyedEntry] = []
    shared = [key for key in on_remote if key in on_branch]
    added_by_branch = _added_above(on_branch, before, on_remote)
    added_by_remote = _added_above(on_remote, before, on_branch)
    for position, key in enumerate(shared):
        runs = added_by_remote[key], added_by_branch[key]
        if all(runs) and key in before:
            on_remote[key] = _give_comments_to_run(runs[0], on_remote[key], before[key])
            on_branch[key] = _give_comments_to_run(runs[1], on_branch[key], before[key])
        if all(runs):
            above = shared[max(position - _NEIGHBOURS, 0) : position]
            below = shared[position : position + _NEIGHBOURS]
            neighbours = [[on_remote[each] for each in keys] for keys in (above, below)]
            merged += _both_runs(runs, (on_remote[key], on_branch[key]), before.get(key), neighbours)
        else:
            merged += runs[0] + runs[1]
        merged.append(_merge_entry(on_branch[key], before.get(key), on_remote[key], join))
    return tuple(merged)


_ByKey = dict[Hashable, KeyedEntry]


def _by_key(*versions: Sequence[KeyedEntry]) -> list[_ByKey]:
    """Entries that share a key in any version are told apart by their text."""
    repeated = {key for entries in versions for key, n in Counter(entry.key for entry in entries).items() if n > 1}
    found = []
    for entries in versions:
        seen: Counter[Hashable] = Counter()
        by_key: _ByKey = {}
        for entry in entries:
            key = entry.key
            if key in repeated:
                seen[entry.body] += 1
                key = (entry.body, seen[entry.body])
            by_key[key] = entry
        found.append(by_key)
    return found


def _require_plain_changes(branch: _ByKey, ancestor: _ByKey, remote: _ByKey) -> None:
    fixed = [[entry.body for entry in side.values() if entry.is_fixed] for side in (branch, ancestor, remote)]
    is_reordered = [key for key in branch if key in remote] != [key for key in remote if key in branch]
    if is_reordered or fixed[0] != fixed[1] or fixed[1] != fixed[2]:
        raise Undecided
    for key, old in ancestor.items():
        kept = [side[key] for side in (branch, remote) if key in side]
        if len(kept) == 1 and kept[0].body != old.body:  # removed, and changed
            raise Undecided
        if not kept and (branch.keys() ^ remote.keys()) - ancestor.keys():  # perhaps renamed, in two ways
            raise Undecided


def _added_above(side: _ByKey, ancestor: _ByKey, other: _ByKey) -> dict[Hashable, list[KeyedEntry]]:
    """What only this side has added, by the next key that both sides have."""
    runs = {}
    run: list[KeyedEntry] = []
    for key, entry in side.items():
        if key in other:
            runs[key] = run
            run = []
        elif key not in ancestor:
            run.append(entry)
    return runs


def _give_comments_to_run(run: list[KeyedEntry], below: KeyedEntry, was_below: KeyedEntry) -> KeyedEntry:
    """The other side's entries may come between a run and the comments that end it. Gives `below` without those."""
    comments = _comments_on_the_entry_above(below)
    if comments not in was_below.lead:
        run[-1] = replace(run[-1], end=run[-1].end + comments)
        below = replace(below, lead=below.lead.removeprefix(comments))
    # A new comment with blank lines on both sides may end the run, or head what follows.
    loose = below.lead if is_closing(below) else below.lead.rpartition("\n\n")[0]
    if set(loose.split()) - set(was_below.lead.split()):
        raise Undecided
    return below


def _merge_entry(branch: KeyedEntry, ancestor: KeyedEntry | None, remote: KeyedEntry, join: Join | None) -> KeyedEntry:
    if branch == remote:
        return remote
    if ancestor:
        lead = changed_value(branch.lead, ancestor.lead, remote.lead)
    else:  # one side may have put it first in a group, or explained it
        lead = max(remote.lead, branch.lead, key=len)
    old = ancestor and ancestor.body
    if old in (branch.body, remote.body) or branch.body == remote.body:
        return replace(changed_value(branch.body, old, remote.body), lead=lead)
    if branch.children and remote.children:
        return replace(_merge_children(branch, ancestor, remote, join), lead=lead)
    if not join or branch.children or remote.children:
        raise Undecided
    return replace(remote, lead=lead, text=join(branch.text, ancestor.text if ancestor else None, remote.text))


def _merge_children(
    branch: KeyedEntry, ancestor: KeyedEntry | None, remote: KeyedEntry, join: Join | None
) -> KeyedEntry:
    old = ancestor if ancestor and ancestor.children else KeyedEntry(None, "", children=(closing(""),))
    return replace(
        remote,
        text=changed_value(branch.text, old.text, remote.text),
        children=merge_entries(branch.children or (), old.children or (), remote.children or (), join),
        tail=changed_value(branch.tail, old.tail, remote.tail),
        end=changed_value(branch.end, old.end, remote.end),
    )


def _both_runs(
    runs: tuple[list[KeyedEntry], list[KeyedEntry]],
    below: tuple[KeyedEntry, KeyedEntry],
    was_below: KeyedEntry | None,
    neighbours: Sequence[Sequence[KeyedEntry]],
) -> list[KeyedEntry]:
    """What the base and the branch added at one place: the base's first, unless the list is a sorted one."""
    if was_below and all(entry.lead != was_below.lead for entry in below):
        # Both went in under a heading, which was the lead of the entry below, and which must stand only once.
        heading = _shared_lines(was_below.lead, runs[0][0].lead, runs[1][0].lead)
        remote, branch = (
            [replace(run[0], lead=_blank_lines(entry.lead) + run[0].lead.removeprefix(heading)), *run[1:]]
            for run, entry in zip(runs, below, strict=True)
        )
        first, *rest = _in_order(remote, branch, [] if heading else neighbours[0], neighbours[1])
        return [replace(first, lead=heading + first.lead.removeprefix(_blank_lines(first.lead))), *rest]
    return _in_order(*runs, *neighbours)


def _in_order(
    remote: list[KeyedEntry], branch: list[KeyedEntry], above: Sequence[KeyedEntry], below: Sequence[KeyedEntry]
) -> list[KeyedEntry]:
    """Those that continue the group above come before those that start a group of their own."""
    continuing = [list(takewhile(_continues_a_group, run)) for run in (remote, branch)]
    later = remote[len(continuing[0]) :] + branch[len(continuing[1]) :]
    start = max((index for index, entry in enumerate(above) if not _continues_a_group(entry)), default=0)
    above = above[start:]
    below = [] if later else list(takewhile(lambda entry: _continues_a_group(entry) and entry.order, below))
    above = list(takewhile(lambda entry: entry.order, reversed(above)))[::-1]
    together = continuing[0] + continuing[1]
    if len(above) + len(below) >= 2:  # fewer are too often in order by chance
        for fold in (str.lower, str):
            if all(_is_sorted([*above, *run, *below], fold) for run in continuing):
                return sorted(together, key=lambda entry: fold(str(entry.order))) + later
    return sorted(together + later, key=lambda entry: entry.comes_last)


def _is_sorted(entries: Sequence[KeyedEntry], fold: Callable[[str], str]) -> bool:
    orders = [fold(entry.order) for entry in entries if entry.order]
    return len(orders) == len(entries) and orders == sorted(orders)


def _continues_a_group(entry: KeyedEntry) -> bool:
    return all(line.strip() for line in split_lines(entry.lead))


def _blank_lines(lead: str) -> str:
    return "".join(takewhile(str.isspace, split_lines(lead)))


def _shared_lines(*texts: str) -> str:
    first, *others = map(split_lines, texts)
    return "".join(first[: min(shared_start(first, other) for other in others)])


def is_filler(line: str, comment: str = "#") -> bool:
    return line.isspace() or line.lstrip().startswith(comment)


def comma_lines(lines: Sequence[str], item: str, comment: str, key_of: Callable[[str], str]) -> KeyedEntry | None:
    """An entry whose children are these lines. None unless each holds one `item`, which is a pattern."""
    pattern = re.compile(rf"([ \t]*({item}))(,?)([ \t\r]*(?:{comment}.*)?\n)")
    pieces: list[KeyedEntry | str] = []
    comma = ","
    for line in lines:
        if is_filler(line, comment):
            pieces.append(line)
            continue
        found = pattern.fullmatch(line)
        if not found or not comma:
            return None
        text, value, comma, end = found.groups()
        pieces.append(KeyedEntry(key_of(value), text, end=end, order=key_of(value)))
    return KeyedEntry(None, "", children=with_leads(pieces), commas="after" if comma else "between")
