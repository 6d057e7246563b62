"""JSON, also with comments and trailing commas. An object has entries if each member starts a line."""

import json
import re
from dataclasses import replace
from functools import lru_cache

from merge_gate.resolving.rules.keyed.entries import KeyedEntry, closing
from merge_gate.resolving.rules.keyed.settling import Format, Scalar
from merge_gate.resolving.rules.text import Undecided, Unreadable

_STRING = r'"(?:\\.|[^"\\])*+"'
_COMMENT = r"//[^\n]*|/\*(?s:.*?)\*/"
_LEAD = re.compile(rf"(?:[ \t\r]*+(?:(?>{_COMMENT})[ \t\r]*)?\n)*+")
_KEY = re.compile(rf"[ \t]*({_STRING})\s*:\s*")
_END = re.compile(rf"(,?)([ \t\r]*(?:(?>{_COMMENT})[ \t\r]*)?\n)")
_OPENING = re.compile(rf"[ \t]*\{{[ \t\r]*(?:(?>{_COMMENT}))?\n")
_CLOSING = re.compile(r"[ \t]*\}")
_TOKEN = re.compile(rf"{_STRING}|{_COMMENT}|[\w.+-]+|\S")


def _entries(text: str) -> list[KeyedEntry]:
    if not text.strip():
        return [closing(text)]
    lead = _require(_LEAD, text, 0)
    root, end = _object(text, lead.end())
    return [replace(root, lead=lead[0]), closing(text[end:])]


def _require(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str]:
    found = pattern.match(text, position)
    if not found:
        raise Undecided
    return found


def _object(text: str, start: int) -> tuple[KeyedEntry, int]:
    opening = _require(_OPENING, text, start)
    lead = _require(_LEAD, text, opening.end())
    members = []
    comma = ""
    while not (last_line := _CLOSING.match(text, lead.end())):
        key = _require(_KEY, text, lead.end())
        value, position = _value(text, key.end())
        end = _require(_END, text, position)
        comma = end[1]
        name = key[1][1:-1]
        members.append(replace(value, key=name, order=name, lead=lead[0], text=key[0] + value.text, end=end[2]))
        lead = _require(_LEAD, text, end.end())
    children = (*members, closing(lead[0]))
    entry = KeyedEntry(None, opening[0], children=children, tail=last_line[0], commas="after" if comma else "between")
    return entry, last_line.end()


def _value(text: str, start: int) -> tuple[KeyedEntry, int]:
    try:
        return _object(text, start)
    except Undecided:
        end = _end_of_value(text, start)
        return KeyedEntry(None, text[start:end]), end


def _end_of_value(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += {"{": 1, "[": 1, "}": -1, "]": -1}.get(token[0], 0)
        if depth <= 0:
            return token.end()
    raise Undecided


@lru_cache(maxsize=8)  # the rule and the search for rivals read the same versions
def _data(text: str) -> object:
    plain = re.sub(rf"({_STRING})|{_COMMENT}", r"\1", text)
    plain = re.sub(rf"({_STRING})|,(?=\s*[]}}])", r"\1", plain)
    try:
        return json.loads(plain, object_pairs_hook=_mapping, parse_int=_number, parse_float=_number)
    except ValueError:
        raise Unreadable("It cannot be read as JSON.") from None


def _mapping(pairs: list[tuple[str, object]]) -> object:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise Undecided
    return mapping


def _number(text: str) -> Scalar:
    return Scalar("number", text)


JSON = Format(_entries, _data)
