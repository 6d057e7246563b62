"""TOML: tables and their keys. An array is one value, except for pyproject.toml's lists of requirements."""

import re
import tomllib
from dataclasses import replace
from functools import lru_cache, partial

from merge_gate.resolving.rules.data.line_entries import requirement_key
from merge_gate.resolving.rules.keyed.entries import KeyedEntry, comma_lines, in_sections, is_filler, with_leads
from merge_gate.resolving.rules.keyed.settling import Format, Scalar, grouped
from merge_gate.resolving.rules.text import Undecided, Unreadable
from merge_gate.syntax.keys import NotInFormat, split_toml
from merge_gate.syntax.lines import split_lines

_STRING = r""""(?:\\.|[^"\\\n])*"|'[^'\n]*'"""
_KEY = re.compile(rf"""(?:{_STRING}|[^=#\n"'])*""")
_REQUIREMENTS = re.compile(
    r"project\.(dependencies|optional-dependencies\..+)|dependency-groups\..+|build-system\.requires"
    r"|tool\.uv\.dev-dependencies"
)


def _entries(text: str, *, is_pyproject: bool) -> list[KeyedEntry]:
    try:
        tables = in_sections(with_leads(map(_entry, split_toml(text))))
    except NotInFormat:
        raise Undecided from None
    if not is_pyproject:
        return tables
    for index, table in enumerate(tables[:-1]):
        name = str(table.key).strip("[]")
        tables[index] = replace(table, children=tuple(_with_requirements(name, each) for each in table.children or ()))
    return tables


def _entry(statement: str) -> KeyedEntry | str:
    found = _KEY.match(statement)
    if is_filler(statement) or not found:
        return statement
    key = found[0].strip()
    return KeyedEntry(key, statement, order=None if key.startswith("[") else key)


def _with_requirements(table: str, entry: KeyedEntry) -> KeyedEntry:
    if not _REQUIREMENTS.fullmatch(f"{table}.{entry.key}"):
        return entry
    lines = split_lines(entry.text)
    if len(lines) < 2 or not lines[0].partition("#")[0].rstrip().endswith("[") or lines[-1].lstrip()[0] != "]":
        return entry
    listed = comma_lines(lines[1:-1], _STRING, "#", lambda item: requirement_key(item[1:-1]))
    if not listed:
        return entry
    return replace(entry, text=lines[0], children=listed.children, commas=listed.commas, tail=lines[-1])


@lru_cache(maxsize=8)  # the rule and the search for rivals read the same versions
def _data(text: str, *, is_pyproject: bool) -> object:
    try:
        return _comparable(tomllib.loads(text), (), is_pyproject)
    except tomllib.TOMLDecodeError:
        raise Unreadable("It cannot be read as TOML.") from None


def _comparable(value: object, path: tuple[str, ...], is_pyproject: bool) -> object:
    if isinstance(value, dict):
        return {key: _comparable(inner, (*path, key), is_pyproject) for key, inner in value.items()}
    if is_pyproject and isinstance(value, list) and _REQUIREMENTS.fullmatch(".".join(path)):
        return grouped([(requirement_key(str(item)), item) for item in value])
    if isinstance(value, list):
        return [_comparable(item, (*path, "[]"), is_pyproject=False) for item in value]
    return Scalar(type(value).__name__, str(value))


TOML = Format(partial(_entries, is_pyproject=False), partial(_data, is_pyproject=False))
PYPROJECT = Format(partial(_entries, is_pyproject=True), partial(_data, is_pyproject=True))
