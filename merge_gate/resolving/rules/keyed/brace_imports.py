"""The imports of JavaScript, TypeScript, Go and Rust. Every other line of code is fixed."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from merge_gate.conflicts.names import go, javascript, rust
from merge_gate.conflicts.names.tokens import Tokens, is_word
from merge_gate.resolving.rules.keyed.entries import KeyedEntry, with_leads
from merge_gate.resolving.rules.keyed.import_names import NameLists
from merge_gate.resolving.rules.keyed.line_entries import is_filler
from merge_gate.resolving.rules.keyed.settling import Format, grouped
from merge_gate.resolving.rules.text import Undecided, has_only, split_lines

_NAMES_IN_BRACES = re.compile(r"([^{}]*\{)([^{}]*)(\}[^{}]*)")
_IMPORT_LINE = re.compile(
    r"""\s*(?:(?:import|export|use|pub|mod)\b.*|[#})].*|.*\brequire\(.*|[\w$:{}*, ]*|[\w. ]*".*")\s*(?://.*)?\s*"""
)


class _Import(NamedTuple):
    # Its tokens.
    span: range
    key: str
    order: str
    # Each name that it binds, with where that comes from.
    names: list[tuple[str, str]]


@dataclass(frozen=True)
class _Syntax:
    tokens_of: Callable[[str], Tokens | None]
    # Given the first token of a line.
    import_at: Callable[[Tokens, int], _Import | None]

    def _imports(self, text: str) -> Iterator[tuple[range, str, _Import]]:
        """Those that have their lines to themselves, each with those lines and the line that opens its block."""
        tokens = self.tokens_of(text)
        if not tokens:
            raise Undecided
        lines = split_lines(text)
        position = 0
        for index in range(len(tokens.texts)):
            found = self.import_at(tokens, index) if index >= position and tokens.starts_a_line(index) else None
            if found and tokens.starts_a_line(found.span.stop):
                position = found.span.stop
                parent = tokens.parents[index]
                block = lines[tokens.lines[parent] - 1] if parent >= 0 and tokens[parent] == "{" else ""
                yield range(tokens.lines[index] - 1, tokens.lines[position - 1]), block, found

    def entries(self, text: str) -> tuple[KeyedEntry, ...]:
        lines = split_lines(text)
        pieces: list[KeyedEntry | str] = []
        position = 0
        for span, block, found in self._imports(text):
            pieces += _other_lines(lines[position : span.start])
            pieces.append(KeyedEntry((block, found.key), "".join(lines[span.start : span.stop]), order=found.order))
            position = span.stop
        return with_leads([*pieces, *_other_lines(lines[position:])])

    def data(self, text: str) -> object:
        return grouped(((block, name), source) for _, block, each in self._imports(text) for name, source in each.names)


def _other_lines(lines: Sequence[str]) -> list[KeyedEntry | str]:
    """A comment that begins `//!` documents a Rust module and must stay at its top, so it counts as code."""
    code = [index for index, line in enumerate(lines) if not is_filler(line, "//") or line.lstrip().startswith("//!")]
    if not code:
        return list(lines)
    text = "".join(lines[code[0] : code[-1] + 1])
    return [*lines[: code[0]], KeyedEntry(text, text, is_fixed=True), *lines[code[-1] + 1 :]]


def _javascript_import(tokens: Tokens, start: int) -> _Import | None:
    """An import for its effects alone, such as that of a style sheet, is none: its order matters."""
    if tokens.parents[start] >= 0 or tokens[start] not in ("import", "export", "const"):
        return None
    end = start + 1
    while tokens[end] not in ("from", "=") and (is_word(tokens[end]) or tokens[end] in ("{", ",", "*")):
        end = tokens.closers.get(end, end) + 1
    clause = range(start + 1, end)
    if tokens[end] == "from":
        source, end = tokens[end + 1], end + 2
    elif tokens.texts[end : end + 3] == ["=", "require", "("] and tokens[end + 4] == ")":
        source, end = tokens[end + 3], end + 5
    else:
        return None
    is_continued = tokens[end] in (".", "(", "[", ",")
    if not source.startswith(("'", '"')) or is_continued:
        return None
    source = source[1:-1]
    bound = [i for i in clause if is_word(tokens[i]) and (tokens[i + 1] in (",", "}") or i + 1 == clause.stop)]
    exported = "export " if tokens[start] == "export" else ""
    names = [(exported + tokens[i], f"{source} {tokens[i - 2] if tokens[i - 1] in ('as', ':') else ''}") for i in bound]
    key = " ".join([*(tokens[i] for i in (start, *clause) if tokens.parents[i] < 0), source])
    return _Import(range(start, end + (tokens[end] == ";")), key, source, names or [(key, source)])


def _go_import(tokens: Tokens, start: int) -> _Import | None:
    is_in_a_group = tokens[tokens.parents[start] - 1] == "import" and tokens[start] != ")"
    if tokens[start] != "import" and not is_in_a_group:
        return None
    first = start if is_in_a_group else start + 1
    last = first + 1 if is_word(tokens[first]) else first
    if not tokens[last].startswith('"'):
        return None
    path = tokens[last][1:-1]
    name = tokens[first] if first < last else re.sub(r"/v\d+$", "", path).rpartition("/")[2]
    return _Import(range(start, last + 1), path, path, [(f"_ {path}" if name == "_" else name, path)])


def _rust_import(tokens: Tokens, start: int) -> _Import | None:
    keyword = start
    while tokens[keyword] == "#" and tokens[keyword + 1] == "[":
        keyword = tokens.closers[keyword + 1] + 1
    attributes = " ".join(tokens.texts[start:keyword])
    if tokens[keyword] == "pub":
        keyword = tokens.closers.get(keyword + 1, keyword) + 1
    is_a_module = tokens[keyword] == "mod" and tokens[keyword + 2] == ";"
    # A macro is seen only by the modules that follow its own.
    if not (is_a_module or tokens[keyword] == "use") or "macro_use" in attributes:
        return None
    path = tokens.until(keyword + 1, ";")
    prefix = "".join(tokens.texts[keyword + 1 : tokens.until(keyword + 1, ";", "{").stop])
    names = [_rust_name(tokens, index) for index in path if tokens[index + 1] in (",", "}", ";")]
    bound = [(attributes + name, source) for name, source in names if name not in (",", "}")]
    return _Import(range(start, path.stop + 1), f"{attributes} {tokens[keyword]} {prefix}", prefix, bound)


def _rust_name(tokens: Tokens, index: int) -> tuple[str, str]:
    """The name that this last word of a path binds, and the whole path."""
    words: list[str] = []
    at = index
    while tokens[at] not in ("use", "mod", ""):
        if tokens[at] in (",", "{"):
            at = at if tokens[at] == "{" else tokens.parents[at]
        elif tokens[at] not in ("::", "self"):
            words.insert(0, tokens[at])
        at -= 1
    source = " ".join(words)
    if tokens[index] in ("*", "_") or not words:
        return source, source
    return tokens[index] if tokens[index] in (",", "}") else words[-1], source


def _format(syntax: _Syntax, names: NameLists | None = None) -> Format:
    return Format(syntax.entries, syntax.data, names.join if names else None, partial(has_only, _IMPORT_LINE))


JAVASCRIPT_IMPORTS = _format(
    _Syntax(javascript.tokens_of, _javascript_import), NameLists(_NAMES_IN_BRACES, "//", "{}", width=80, indent="  ")
)
GO_IMPORTS = _format(_Syntax(go.tokens_of, _go_import))
RUST_IMPORTS = _format(
    _Syntax(rust.tokens_of, _rust_import),
    NameLists(_NAMES_IN_BRACES, "//", "{}", width=100, indent="    ", long_layout="filled lines"),
)
