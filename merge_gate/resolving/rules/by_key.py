"""`keyed-entries` and `new-definitions`, the rules that merge a file key by key."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from merge_gate.conflicts.hunks import Versions, hunks_of
from merge_gate.conflicts.names.javascript import JAVASCRIPT
from merge_gate.resolving.rules.keyed.brace_imports import GO_IMPORTS, JAVASCRIPT_IMPORTS, RUST_IMPORTS
from merge_gate.resolving.rules.keyed.data_formats import data_format_of
from merge_gate.resolving.rules.keyed.entries import KeyedEntry
from merge_gate.resolving.rules.keyed.line_entries import GO_MOD, IGNORE_FILE, REQUIREMENTS
from merge_gate.resolving.rules.keyed.python_entries import DEFINITIONS, PYTHON_IMPORTS, module_entries, statements_of
from merge_gate.resolving.rules.keyed.settling import Format, grouped, settle_as
from merge_gate.resolving.rules.text import Merged, TextConflict, Undecided

_BY_SUFFIX = {
    ".py": PYTHON_IMPORTS,
    ".pyi": PYTHON_IMPORTS,
    **dict.fromkeys(JAVASCRIPT.suffixes, JAVASCRIPT_IMPORTS),
    ".go": GO_IMPORTS,
    ".rs": RUST_IMPORTS,
}
_REQUIREMENTS = re.compile(r"(^|/)([^/]*(requirements|constraints)[^/]*|requirements/[^/]+)\.(txt|in)$")
# A lock's entries were chosen together, so a merge of two locks is one that no tool would have written.
_LOCK = re.compile(r"([-.]lock|shrinkwrap)\.(json|ya?ml)$|^pylock\.")
_DEFINING = re.compile(r"(?m)^(?:def|async def|class) ")


def keyed_entries(conflict: TextConflict) -> Merged | None:
    """Different keys or names were added or changed side by side."""
    form = _format_of(conflict)
    return settle_as(form, conflict) if form else None


def _format_of(conflict: TextConflict) -> Format | None:
    if _LOCK.search(conflict.name):
        return None
    if _REQUIREMENTS.search(conflict.path):
        return REQUIREMENTS
    if re.fullmatch(r".*\.\w+ignore", conflict.name) or conflict.name == ".ignore":
        return IGNORE_FILE
    if conflict.name == "go.mod":
        return GO_MOD
    return _BY_SUFFIX.get(conflict.suffix) or data_format_of(conflict.path)


def new_definitions(conflict: TextConflict) -> Merged | None:
    """Both sides added top-level functions or classes, with different names."""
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
        lambda text: grouped(_bound_names(text, edited_by_both)),
        may_settle=_removes_nothing,
        allows=partial(_only_adds, branch | remote),
    )
    return settle_as(form, conflict)


def _entries(text: str) -> Sequence[KeyedEntry]:
    return module_entries(text, lambda node, _: KeyedEntry(node.name, "") if isinstance(node, DEFINITIONS) else None)


def _texts(entries: Sequence[KeyedEntry]) -> set[tuple[object, str]]:
    return {(entry.key, entry.text) for entry in entries}


def _removes_nothing(hunk: Versions[str]) -> bool:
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
