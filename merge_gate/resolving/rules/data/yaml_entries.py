"""YAML: the block mappings of one document. A sequence is one value, with all that is in it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from merge_gate.resolving.rules.keyed.entries import KeyedEntry, is_filler, with_leads
from merge_gate.resolving.rules.keyed.settling import Format, Scalar
from merge_gate.resolving.rules.text import Undecided, Unreadable
from merge_gate.syntax.lines import split_lines
from merge_gate.syntax.parsing import read_yaml

_KEY = re.compile(r""" *("(?:\\.|[^"\\])*"|'[^']*'|(?![-?] )[^\s#"'\[{][^#\n]*?) *:(?=\s)""")
_NO_VALUE = re.compile(r"\s*(&\S+\s*)?(#.*)?\s*")
# Aliases let a short file stand for a huge one.
_MOST_NODES = 200_000
_UNREADABLE = "It cannot be read as one YAML document."


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _pieces(lines: Sequence[str]) -> Iterator[KeyedEntry | str]:
    content = [index for index, line in enumerate(lines) if not is_filler(line)]
    if not content:
        yield from lines
        return
    indent = _indent(lines[content[0]])
    starts = [index for index in content if _indent(lines[index]) == indent and _KEY.match(lines[index])]
    if starts[:1] != content[:1]:  # such as `---`
        starts.insert(0, content[0])
    yield from lines[: starts[0]]
    for start, next_start in zip(starts, [*starts[1:], len(lines)], strict=True):
        end = next_start
        while lines[end - 1].isspace() or (is_filler(lines[end - 1]) and _indent(lines[end - 1]) <= indent):
            end -= 1
        yield _entry(lines[start:end])
        yield from lines[end:next_start]


def _entry(lines: Sequence[str]) -> KeyedEntry:
    first, *rest = lines
    key = _KEY.match(first)
    if not key:
        return KeyedEntry(first, "".join(lines), is_fixed=True)
    inner = next((line for line in rest if not is_filler(line)), "")
    if _NO_VALUE.fullmatch(first, key.end()) and _KEY.match(inner):
        return KeyedEntry(key[1], first, children=with_leads(_pieces(rest)), order=key[1])
    return KeyedEntry(key[1], "".join(lines), order=key[1])


def _data(text: str) -> object:
    try:
        documents, reuses_an_anchor = read_yaml(text)
    except ValueError:
        raise Unreadable(_UNREADABLE) from None
    if reuses_an_anchor:
        raise Undecided
    if len(documents) > 1:
        raise Unreadable(_UNREADABLE)
    return _comparable(documents[0], iter(range(_MOST_NODES))) if documents else {}


def _comparable(node: Any, budget: Iterator[int]) -> object:
    if next(budget, None) is None:
        raise Undecided
    if node.id == "scalar":
        is_empty = not node.value and str(node.tag).endswith(":null")
        return {} if is_empty else Scalar(str(node.tag), node.value)
    if node.id == "sequence":
        return [_comparable(item, budget) for item in node.value]
    mapping = {str(key.value): _comparable(value, budget) for key, value in node.value}
    if len(mapping) < len(node.value):
        raise Undecided
    return mapping


YAML = Format(lambda text: with_leads(_pieces(split_lines(text))), _data)
