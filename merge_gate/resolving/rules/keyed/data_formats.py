"""Which files hold a mapping of keys to values, and in what format."""

import re
from pathlib import PurePosixPath

from merge_gate.resolving.rules.keyed.assignments import EDITORCONFIG, ENV, FLUENT, INI, PROPERTIES, STRINGS
from merge_gate.resolving.rules.keyed.json_entries import JSON
from merge_gate.resolving.rules.keyed.settling import Format
from merge_gate.resolving.rules.keyed.toml_entries import PYPROJECT, TOML
from merge_gate.resolving.rules.keyed.yaml_entries import YAML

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
_TEMPLATE_SUFFIX = re.compile(r"\.(example|sample|template|dist|defaults?)$")
_ENV_NAME = re.compile(r"\.env([.-][\w.-]+)?|(.+\.)?env|\.flaskenv|\.dev\.vars")
_TRANSLATIONS = re.compile(
    r"(?i)(^|[/_.-])(i18n|l10n|intl|lang(uage)?s?|locales?|translations?)[/_.-]|\.(ftl|strings|arb)$"
    r"|(^|/)(en|de|fr|es|it|pt|nl|ru|ja|zh|ko)([-_][a-z]+)?(/[^/]+|\.\w+)$|(^|/)(messages|strings)[^/]*$"
)


def data_format_of(path: str) -> Format | None:
    file = PurePosixPath(_TEMPLATE_SUFFIX.sub("", PurePosixPath(path).name))
    if _LOCK.search(file.name):
        return None
    if form := _BY_NAME.get(file.name) or _BY_SUFFIX.get(file.suffix.lower()):
        return form
    return ENV if _ENV_NAME.fullmatch(file.name) else None


def holds_translations(path: str) -> bool:
    return bool(_TRANSLATIONS.search(path))
