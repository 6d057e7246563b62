"""`keyed-entries`: different keys or names were added or changed side by side."""

import re

from merge_gate.conflicts.names.javascript import JAVASCRIPT
from merge_gate.resolving.rules.keyed.brace_imports import GO_IMPORTS, JAVASCRIPT_IMPORTS, RUST_IMPORTS
from merge_gate.resolving.rules.keyed.json_entries import JSON
from merge_gate.resolving.rules.keyed.line_entries import GO_MOD, IGNORE_FILE, REQUIREMENTS
from merge_gate.resolving.rules.keyed.python_entries import PYTHON_IMPORTS
from merge_gate.resolving.rules.keyed.settling import Format, settle_as
from merge_gate.resolving.rules.keyed.toml_entries import PYPROJECT, TOML
from merge_gate.resolving.rules.keyed.yaml_entries import YAML
from merge_gate.resolving.rules.text import Merged, TextConflict

_BY_NAME = {"pyproject.toml": PYPROJECT, "Pipfile": TOML, "go.mod": GO_MOD}
_BY_SUFFIX = {
    ".py": PYTHON_IMPORTS,
    ".pyi": PYTHON_IMPORTS,
    **dict.fromkeys(JAVASCRIPT.suffixes, JAVASCRIPT_IMPORTS),
    ".go": GO_IMPORTS,
    ".rs": RUST_IMPORTS,
    ".json": JSON,
    ".jsonc": JSON,
    ".toml": TOML,
    ".yml": YAML,
    ".yaml": YAML,
}
_REQUIREMENTS = re.compile(r"(^|/)([^/]*(requirements|constraints)[^/]*|requirements/[^/]+)\.(txt|in)$")
# A lock's entries were chosen together, so a merge of two locks is one that no tool would have written.
_LOCK = re.compile(r"([-.]lock|shrinkwrap)\.(json|ya?ml)$|^pylock\.")


def settle(conflict: TextConflict) -> Merged | None:
    form = _format_of(conflict)
    return settle_as(form, conflict) if form else None


def _format_of(conflict: TextConflict) -> Format | None:
    if _LOCK.search(conflict.name):
        return None
    if _REQUIREMENTS.search(conflict.path):
        return REQUIREMENTS
    if re.fullmatch(r".*\.\w+ignore", conflict.name) or conflict.name == ".ignore":
        return IGNORE_FILE
    return _BY_NAME.get(conflict.name) or _BY_SUFFIX.get(conflict.suffix)
