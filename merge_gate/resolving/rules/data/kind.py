"""`keyed-entries` for data, where the sides added or changed different keys, and which files are in what format."""

import re
from pathlib import PurePosixPath

from merge_gate.resolving.rules.data.assignments import EDITORCONFIG, ENV, FLUENT, INI, PROPERTIES, STRINGS
from merge_gate.resolving.rules.data.json_entries import JSON
from merge_gate.resolving.rules.data.line_entries import GO_MOD, IGNORE_FILE, REQUIREMENTS
from merge_gate.resolving.rules.data.rivals import why_keys_are_rivals
from merge_gate.resolving.rules.data.toml_entries import PYPROJECT, TOML
from merge_gate.resolving.rules.data.yaml_entries import YAML
from merge_gate.resolving.rules.keyed.settling import Format, settle_as
from merge_gate.resolving.rules.text import FileKind, Merged, TextConflict

_BY_NAME = {
    "pyproject.toml": PYPROJECT,
    "Pipfile": TOML,
    ".editorconfig": EDITORCONFIG,
    ".tool-versions": PROPERTIES,
    **dict.fromkeys((".npmrc", ".flake8", ".pylintrc", "pylintrc", ".coveragerc", ".gitmodules"), INI),
    **dict.fromkeys((".babelrc", ".eslintrc", ".prettierrc", ".swcrc"), JSON),
}
_BY_SUFFIX = {
    **dict.fromkeys((".json", ".jsonc", ".arb", ".webmanifest"), JSON),
    **dict.fromkeys((".yml", ".yaml"), YAML),
    **dict.fromkeys((".ini", ".cfg", ".conf", ".cnf", ".desktop"), INI),
    ".toml": TOML,
    ".properties": PROPERTIES,
    ".ftl": FLUENT,
    ".strings": STRINGS,
}
# A lock's entries were chosen together, so a merge of two locks is one that no tool would have written.
_LOCK = re.compile(r"([-.]lock|shrinkwrap)\.(json|ya?ml)$|^pylock\.")
_REQUIREMENTS = re.compile(r"(^|/)([^/]*(requirements|constraints)[^/]*|requirements/[^/]+)\.(txt|in)$")
_TEMPLATE_SUFFIX = re.compile(r"\.(example|sample|template|dist|defaults?)$")
_ENV_NAME = re.compile(r"\.env([.-][\w.-]+)?|(.+\.)?env|\.flaskenv|\.dev\.vars")


def keyed_entries(conflict: TextConflict) -> Merged | None:
    form = _list_format(conflict.path) or _mapping_format(conflict.path)
    return settle_as(form, conflict) if form else None


def _why_rivals(conflict: TextConflict) -> str | None:
    form = _mapping_format(conflict.path)
    return why_keys_are_rivals(form, conflict) if form else None


def _list_format(path: str) -> Format | None:
    name = PurePosixPath(path).name
    if _REQUIREMENTS.search(path):
        return REQUIREMENTS
    if re.fullmatch(r".*\.\w+ignore|\.ignore", name):
        return IGNORE_FILE
    return GO_MOD if name == "go.mod" else None


def _mapping_format(path: str) -> Format | None:
    file = PurePosixPath(_TEMPLATE_SUFFIX.sub("", PurePosixPath(path).name))
    if _LOCK.search(file.name):
        return None
    if form := _BY_NAME.get(file.name) or _BY_SUFFIX.get(file.suffix.lower()):
        return form
    return ENV if _ENV_NAME.fullmatch(file.name) else None


DATA = FileKind({"keyed-entries": keyed_entries}, _why_rivals)
