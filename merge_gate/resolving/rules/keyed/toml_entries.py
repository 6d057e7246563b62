"""TOML: tables and their keys. An array is one value, except for pyproject.toml's lists of requirements."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from merge_gate.resolving.rules.keyed.entries import KeyedEntry, in_sections, with_leads
from merge_gate.resolving.rules.keyed.line_entries import comma_lines, is_filler, requirement_key
from merge_gate.resolving.rules.keyed.settling import Format, Scalar, grouped
from merge_gate.resolving.rules.text import Unreadable
from merge_gate.syntax.lines import split_lines

_STRING = r""""(?:\\.|[^"\\\n])*"|'[^'\n]*'"""
_TOKEN = re.compile(rf"""\"{{3}}(?s:\\.|.)*?"{{3,5}}|'{{3}}(?s:.)*?'{{3,5}}|{_STRING}|#[^\n]*|[][{{}}\n]""")
_KEY = re.compile(rf"""(?:{_STRING}|[^=#\n"'])*""")
_REQUIREMENTS = re.compile(
    r"project\.(dependencies|optional-dependencies\..+)|dependency-groups\..+|build-system\.requires"
    r"|tool\.uv\.dev-dependencies"
)


def _statements(text: str) -> Iterator[str]:
    start = depth = 0
    for token in _TOKEN.finditer(text):
        depth += {"{": 1, "[": 1, "}": -1, "]": -1}.get(token[0], 0)
        if token[0] == "\n" and not depth:
            yield text[start : token.end()]
            start = token.end()


def _entries(text: str, *, is_pyproject: bool) -> list[KeyedEntry]:
    tables = in_sections(with_leads(map(_entry, _statements(text))))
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
