"""Which rules apply to code, and what their result must pass."""

from merge_gate.conflicts.hunks import hunks_of
from merge_gate.resolving.rules.code.definitions import new_definitions
from merge_gate.resolving.rules.code.entries import code_of
from merge_gate.resolving.rules.code.imports import settle_imports
from merge_gate.resolving.rules.code.rivals import why_definitions_are_rivals
from merge_gate.resolving.rules.text import FileKind, Merged, TextConflict, with_side
from merge_gate.syntax.languages import read_code


def _is_sound(conflict: TextConflict, merged: Merged) -> bool:
    """Raises `Unreadable` for a side that the grammar cannot read, since no result could be checked."""
    branch, remote = (code_of(conflict.path, text) for text in (conflict.branch, conflict.remote))
    if hunks_of(merged):
        return True
    result = read_code(conflict.path, with_side(merged, "branch"))
    if not result:
        return False
    doubles = result.doubles().keys()
    return not doubles or doubles <= branch.doubles().keys() | remote.doubles().keys()


CODE = FileKind(
    {"keyed-entries": settle_imports, "new-definitions": new_definitions}, why_definitions_are_rivals, _is_sound
)
