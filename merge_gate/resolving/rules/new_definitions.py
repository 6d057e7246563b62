"""`new-definitions`: both sides added top-level functions or classes, with different names."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from merge_gate.resolving.rules.keyed.entries import KeyedEntry
from merge_gate.resolving.rules.keyed.python_entries import DEFINITIONS, module_entries, statements_of
from merge_gate.resolving.rules.keyed.settling import Format, grouped, settle_as
from merge_gate.resolving.rules.text import Merged, TextConflict, TextHunk, Undecided, hunks_of

_DEFINING = re.compile(r"(?m)^(?:def|async def|class) ")


def settle(conflict: TextConflict) -> Merged | None:
    if conflict.suffix not in (".py", ".pyi"):
        return None
    if not any(_DEFINING.search(hunk.branch + hunk.remote) for hunk in hunks_of(conflict.merged)):
        return None
    try:
        branch, ancestor, remote = (
            _texts(_entries(text)) for text in (conflict.branch, conflict.ancestor, conflict.remote)
        )
    except Undecided:
        return None
    edited_by_both = {key for key, _ in ancestor - branch} & {key for key, _ in ancestor - remote}
    form = Format(
        _entries,
        lambda text: grouped(list(_bound_names(text, edited_by_both))),
        may_settle=_removes_nothing,
        allows=partial(_only_adds, branch | remote),
    )
    return settle_as(form, conflict)


def _entries(text: str) -> Sequence[KeyedEntry]:
    return module_entries(text, lambda node, _: KeyedEntry(node.name, "") if isinstance(node, DEFINITIONS) else None)


def _texts(entries: Sequence[KeyedEntry]) -> set[tuple[object, str]]:
    return {(entry.key, entry.text) for entry in entries}


def _removes_nothing(hunk: TextHunk) -> bool:
    return all(set(hunk.ancestor.split()) <= set(side.split()) for side in (hunk.branch, hunk.remote))


def _only_adds(
    written: set[tuple[object, str]],
    branch: Sequence[KeyedEntry],
    ancestor: Sequence[KeyedEntry],
    remote: Sequence[KeyedEntry],
) -> bool:
    """Each new definition must be exactly as its side has `written` it, however git has cut it into hunks."""
    old = _texts(ancestor)
    return all(old <= _texts(side) <= old | written for side in (branch, remote))


def _bound_names(text: str, edited_by_both: Collection[object]) -> Iterator[tuple[object, object]]:
    """Each name with what binds it. Code that both sides edited is not compared, since git has merged that."""
    for entry in _entries(text):
        if not entry.is_fixed:
            yield entry.key, "merged by git" if entry.key in edited_by_both else entry.text
    for node in statements_of(text):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from ((alias.asname or alias.name, "import") for alias in node.names)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
            yield from ((name.id, "variable") for name in names if isinstance(name.ctx, ast.Store))
