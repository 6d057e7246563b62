"""`keyed-entries`: the sides added or changed different keys or imported names."""

import re

from merge_gate.resolving.rules.imports import settle_imports
from merge_gate.resolving.rules.keyed.data_formats import data_format_of
from merge_gate.resolving.rules.keyed.line_entries import GO_MOD, IGNORE_FILE, REQUIREMENTS
from merge_gate.resolving.rules.keyed.settling import Format, settle_as
from merge_gate.resolving.rules.text import Merged, TextConflict
from merge_gate.syntax.languages import family_of

_REQUIREMENTS = re.compile(r"(^|/)([^/]*(requirements|constraints)[^/]*|requirements/[^/]+)\.(txt|in)$")


def keyed_entries(conflict: TextConflict) -> Merged | None:
    if family_of(conflict.path):
        return settle_imports(conflict)
    form = _format_of(conflict)
    return settle_as(form, conflict) if form else None


def _format_of(conflict: TextConflict) -> Format | None:
    if _REQUIREMENTS.search(conflict.path):
        return REQUIREMENTS
    if re.fullmatch(r".*\.\w+ignore", conflict.name) or conflict.name == ".ignore":
        return IGNORE_FILE
    if conflict.name == "go.mod":
        return GO_MOD
    return data_format_of(conflict.path)
