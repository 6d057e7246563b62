"""`new-definitions`: both sides added functions, types, methods or tests at one place, under different names."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from merge_gate.conflicts.hunks import Versions, hunks_of
from merge_gate.resolving.rules.code.entries import code_entries, code_format, statement_of
from merge_gate.resolving.rules.code.rivals import has_a_fixed_place
from merge_gate.resolving.rules.keyed.entries import KeyedEntry, is_closing, text_of
from merge_gate.resolving.rules.keyed.settling import settle_as
from merge_gate.resolving.rules.text import Merged, TextConflict
from merge_gate.syntax.languages import language_of


def new_definitions(conflict: TextConflict) -> Merged | None:
    path = conflict.path
    hunks = list(filter(_one_side_only_adds, hunks_of(conflict.merged)))
    # Two files that were both added are two versions of one file.
    language = language_of(path) if hunks and conflict.ancestor else None
    if not language or not any(language.may_start_a_definition.search(hunk.branch + hunk.remote) for hunk in hunks):
        return None
    written = {text for side in (conflict.branch, conflict.remote) for text in _texts(code_entries(path, side))}
    form = code_format(conflict)._replace(may_settle=_one_side_only_adds, allows=partial(_have_one_merge, written))
    return settle_as(form, conflict)


def _one_side_only_adds(hunk: Versions[str]) -> bool:
    old = set(hunk.ancestor.split())
    return any(old <= set(side.split()) for side in (hunk.branch, hunk.remote))


def _texts(entries: Sequence[KeyedEntry]) -> Iterator[str]:
    for entry in entries:
        yield text_of([entry.body])
        yield from _texts(entry.children or ())


def _have_one_merge(
    written: Collection[str], branch: Sequence[KeyedEntry], ancestor: Sequence[KeyedEntry], remote: Sequence[KeyedEntry]
) -> bool:
    """Each new or edited definition must be exactly as a side has `written` it, however git has cut it into hunks."""
    on_branch, before, on_remote = ({entry.key: entry.body for entry in side} for side in (branch, ancestor, remote))
    if not before.keys() <= on_branch.keys() & on_remote.keys():
        return False
    added = [[entry for entry in side if entry.key not in before] for side in (branch, remote)]
    if not _may_stand_together(added[0], added[1], written):
        return False
    for key, old in before.items():
        ours, theirs = on_branch[key], on_remote[key]
        if ours == old == theirs or is_closing(old):
            continue
        if ours.children and old.children and theirs.children:
            if not _have_one_merge(written, ours.children, old.children, theirs.children):
                return False
        elif any(each != old and not _is_a_definition(each, written) for each in (ours, theirs)):
            return False
    return True


def _may_stand_together(branch: Sequence[KeyedEntry], remote: Sequence[KeyedEntry], written: Collection[str]) -> bool:
    if any(not statement_of(entry) or text_of([entry.body]) not in written for entry in (*branch, *remote)):
        return False
    on_remote = {entry.key: entry.body for entry in remote}
    if any(on_remote.get(entry.key, entry.body) != entry.body for entry in branch):  # one name with two bodies
        return False
    # If only one side adds what has an order, the order of all such entries is known.
    shared = on_remote.keys() & {entry.key for entry in branch}
    return not all(any(_is_ordered(entry) for entry in side if entry.key not in shared) for side in (branch, remote))


def _is_ordered(entry: KeyedEntry) -> bool:
    statement = statement_of(entry)
    return bool(statement and has_a_fixed_place(statement))


def _is_a_definition(entry: KeyedEntry, written: Collection[str]) -> bool:
    statement = statement_of(entry)
    return bool(statement and statement.definition) and not _is_ordered(entry) and text_of([entry]) in written
