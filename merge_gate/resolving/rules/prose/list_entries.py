"""`list-entries`: both sides added entries to a list or table in prose, or sections."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from merge_gate.conflicts.hunks import Versions, hunks_of
from merge_gate.resolving.rules.prose.merging import OutlineMerge, changes_a_level, doubles_something
from merge_gate.resolving.rules.prose.two_versions import tell_one_change_twice
from merge_gate.resolving.rules.prose.unreleased import merge_changelogs
from merge_gate.resolving.rules.text import Merged, TextConflict, Undecided, text_between, with_side
from merge_gate.syntax.lines import split_lines
from merge_gate.syntax.prose.outline import ENTRIES, HEADINGS, Kind, Line, read_outline, write_outline
from merge_gate.syntax.prose.releases import both_released, late_entries

# Every entry and heading has a sign or an indent at the start of a line, or columns. It only saves parsing.
_MAY_BE_LISTED = re.compile(r"(?m)^[^\w\n]|^\d|\||  ")


def list_entries(conflict: TextConflict) -> Merged | None:
    if hunks := hunks_of(conflict.merged):
        is_wanted = any(_MAY_BE_LISTED.search("".join(hunk)) for hunk in hunks)
    else:  # git merged the file, but may have put an entry into a release that was made without it
        is_wanted = bool(late_entries(conflict.path, *conflict.versions, with_side(conflict.merged, "remote")))
    if not is_wanted:
        return None
    if conflict.prose.is_changelog and (both_released(*conflict.outlines) or tell_one_change_twice(*conflict.outlines)):
        return None
    for merged in _attempts(conflict):
        if merged == conflict.merged or _brings_back_an_entry(conflict, merged):
            continue
        result = conflict.prose.outline(with_side(merged, "remote"))
        branch, remote = map(conflict.prose.outline, (conflict.branch, conflict.remote))
        if not doubles_something(result, branch, remote) and not changes_a_level(result, branch, remote):
            return merged
    return None


def _brings_back_an_entry(conflict: TextConflict, merged: Merged) -> bool:
    """One side removed it, and the other moved it under another heading."""
    before = set(split_lines(conflict.ancestor))
    for side, text in (("branch", conflict.branch), ("remote", conflict.remote)):
        removed = before - set(split_lines(text))
        result = with_side(merged, side)
        if removed.isdisjoint(split_lines(result)):  # it only saves parsing
            continue
        for line in conflict.prose.lines(result):
            if line.text in removed and line.start and line.start.kind in ENTRIES:
                return True
    return False


def _attempts(conflict: TextConflict) -> Iterator[Merged]:
    # Git knows nothing of releases, so even what it merged cleanly may stand in the wrong one.
    if conflict.prose.is_changelog and _every_hunk_has_an_entry_or_heading(conflict):
        with suppress(Undecided):
            yield [write_outline(merge_changelogs(*conflict.outlines))]
    if hunks_of(conflict.merged):
        yield _hunk_by_hunk(conflict)


def _every_hunk_has_an_entry_or_heading(conflict: TextConflict) -> bool:
    lines = [*conflict.prose.lines(conflict.branch), *conflict.prose.lines(conflict.remote)]
    starts = {line.text for line in lines if line.start and line.start.kind in (*ENTRIES, *HEADINGS)}
    texts = (hunk.branch + hunk.remote for hunk in hunks_of(conflict.merged))
    return all(any(line + "\n" in starts for line in text.split("\n")) for text in texts)


def _hunk_by_hunk(conflict: TextConflict) -> Merged:
    sides = [_lines_of_each_piece(conflict, side) for side in Versions._fields]
    merged = list(conflict.merged)
    for at, piece in enumerate(conflict.merged):
        if not isinstance(piece, Versions):
            continue
        branch, ancestor, remote = (side[at] for side in sides)
        if conflict.ancestor:
            is_wanted = _adds(ENTRIES, branch, ancestor) and _adds(ENTRIES, remote, ancestor)
            is_wanted |= not conflict.prose.is_changelog and _adds(HEADINGS, [*branch, *remote], ancestor)
        else:
            # With no ancestor, entries that only one side has may be ones that the other took out of a shared draft.
            is_wanted = _adds(ENTRIES, branch, remote) and _adds(ENTRIES, remote, branch)
            # And two texts under one file name are two documents, not one with more sections.
            is_wanted &= _paragraphs(branch) == _paragraphs(remote)
        if is_wanted:
            with suppress(Undecided):
                merged[at] = _settle_hunk(conflict, sides, at)
    return merged


def _lines_of_each_piece(conflict: TextConflict, side: str) -> list[list[Line]]:
    """Read as part of the whole file, since only that shows whether a line is in a list or in a code block."""
    lines = iter(conflict.prose.lines(with_side(conflict.merged, side)))
    return [[next(lines) for _ in range(with_side([piece], side).count("\n"))] for piece in conflict.merged]


def _adds(kinds: Sequence[Kind], side: Sequence[Line], ancestor: Sequence[Line]) -> bool:
    old = {line.text for line in ancestor}
    return any(line.start and line.start.kind in kinds and line.text not in old for line in side)


def _paragraphs(lines: Sequence[Line]) -> list[str]:
    return [line.text for line in lines if line.start and line.start.kind is Kind.TEXT and line.text.strip()]


def _settle_hunk(conflict: TextConflict, sides: list[list[list[Line]]], at: int) -> str:
    """Merges the hunk together with the settled text around it, as git may have cut through an entry."""
    first = at - 1 if at and isinstance(conflict.merged[at - 1], str) else at
    last = at + 1 if at + 1 < len(conflict.merged) and isinstance(conflict.merged[at + 1], str) else at
    if any(_goes_on_below(side, at, last) for side in sides):
        raise Undecided
    branch, ancestor, remote = (
        read_outline([line for piece in side[first : last + 1] for line in piece]) for side in sides
    )
    text = write_outline(OutlineMerge(conflict.prose.is_changelog).block(branch, ancestor, remote))
    above = with_side(conflict.merged[first:at], "remote")
    below = with_side(conflict.merged[at + 1 : last + 1], "remote")
    return text_between(above, below, text)


def _goes_on_below(pieces: list[list[Line]], at: int, last: int) -> bool:
    """Whether the hunk's last entry reaches into the next hunk."""
    if any(line.start and line.text.strip() for piece in pieces[at + 1 : last + 1] for line in piece):
        return False
    following = next((line for piece in pieces[last + 1 :] for line in piece if line.text.strip()), None)
    return following is not None and following.start is None
