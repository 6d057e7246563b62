r"""Lists a data file's keys, each with its line.

A format's own parser stops at a doubled key or hides it, gives no lines, and in YAML takes many seconds for a large
lock. So these read no more than the keys. Each takes a text whose lines end with `\n` alone.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple


class Key(NamedTuple):
    # With the keys that it stands under, such as `scripts.test`.
    name: str
    line: int
    # A number for the mapping that holds it, since the items of a list have the same names.
    holder: int = 0


class NotInFormat(Exception):
    """The text is a template, or is not in the format."""


KeyReader = Callable[[str], Iterator[Key]]

# The patterns are compiled where they are used, since a run needs few of them.
_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_JSON_TOKEN = rf"//.*|/\*(?s:.*?)\*/|(?P<key>{_STRING}|[\w$]+)(?=\s*:)|{_STRING}|\w+|[\[\]{{}}]"
# JSON has no comments, so people write them under such keys.
_JSON_COMMENT = r"//.*|#|[_$]+comments?_*"
_TEMPLATE_LINE = r"(?m)^[ \t]*(\{%|<%|\{\{-?\s*(if|else|range|with)\b)"
_YAML_LINE = r"""(?x)(?P<indent>\ *)(?P<dashes>(?:-(?:\ +|$))*)
        (?:(?P<key>"[^"]*"|'[^']*'|[^\s"'\#{\[|>?:](?:(?!\ \#).)*?|"[^"]*",\ .*?)\ *:(?:\s+|$))?
        (?:[&!]\S*\s*)*(?P<value>.*)"""
_TOML_NAME = r"""(?:[\w-]+|"[^"\n]*"|'[^'\n]*')"""
_TOML_PATH = rf"{_TOML_NAME}(?:[ \t]*\.[ \t]*{_TOML_NAME})*"
_TOML_START = rf"[ \t]*(?:(?P<brackets>\[\[?)[ \t]*(?P<table>{_TOML_PATH})[ \t]*\]\]?|(?P<key>{_TOML_PATH})[ \t]*=)"
# All up to the next bracket or line end that is not in a string or a comment.
_TOML_STRETCH = (
    r"""(?:[^"'#\[\]{}\n]++|"{3}(?s:\\.|[^\\])*?"{3,5}|'{3}(?s:.*?)'{3,5}|"(?:[^"\\\n]++|\\.)*+"|'[^'\n]*'|#.*|["'])*+"""
    r"([\[\]{}\n]|\Z)"
)
_XML_TAG = (
    r"""(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>|<(?P<end>/?)(?P<tag>[\w:.-]+)(?P<inside>(?:"[^"]*"|'[^']*'|[^<>"'])*+)>"""
)
_XML_ATTRIBUTE = r"""(?<![\w:.-])([\w:.-]+)\s*=\s*("[^"]*"|'[^']*')"""
# Android's resources and .NET's: each child of this root is a value, whose key is its `name`.
_XML_RESOURCES = (["resources"], ["root"])


class _LineCounter:
    """Gives the line of each position in a text, if they come in order."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0
        self._line = 1

    def at(self, position: int) -> int:
        self._line += self._text.count("\n", self._position, position)
        self._position = position
        return self._line


@dataclass
class _Holder:
    """An open mapping or list."""

    # The names of the keys above it, each with a dot after it.
    scope: str
    number: int
    indent: int = 0
    last_key: str = ""

    @property
    def inner_scope(self) -> str:
        return f"{self.scope}{self.last_key}." if self.last_key else self.scope


def _unquoted(name: str) -> str:
    return name.strip("\"'")


def json_keys(text: str) -> Iterator[Key]:
    """Comments and unquoted keys are allowed."""
    if re.search(_TEMPLATE_LINE, text):
        raise NotInFormat
    lines = _LineCounter(text)
    holders = [_Holder("", 0)]
    for token in re.finditer(_JSON_TOKEN, text):
        holder = holders[-1]
        if token["key"]:
            holder.last_key = _unquoted(token["key"])
            if not re.fullmatch(_JSON_COMMENT, holder.last_key):
                yield Key(holder.scope + holder.last_key, lines.at(token.start()), holder.number)
        elif token[0] in ("{", "["):
            holders.append(_Holder(holder.inner_scope, token.end()))
        elif token[0] in ("}", "]"):
            holders.pop()
        if not holders:
            raise NotInFormat
    if len(holders) > 1:
        raise NotInFormat


def yaml_keys(text: str) -> Iterator[Key]:
    """By indentation, which also reads a yarn.lock. Keys inside a one-line `{...}` are left out."""
    holders: list[_Holder] = []
    # Lines that are indented more than this go on with a value.
    value_indent: int | None = None
    for number, line in enumerate(text.split("\n"), 1):
        content = line.lstrip()
        indent = len(line) - len(content)
        if not content or content[0] == "#" or (value_indent is not None and indent > value_indent):
            continue
        value_indent = None
        if re.match(_TEMPLATE_LINE, line):
            raise NotInFormat
        if line.startswith(("---", "...")):
            holders = []
            continue
        found = re.match(_YAML_LINE, line)
        assert found
        while holders and holders[-1].indent > indent:
            holders.pop()
        if found["key"]:
            indent = found.start("key")
            if not holders or holders[-1].indent < indent:
                holders.append(_Holder(holders[-1].inner_scope if holders else "", number, indent))
            holder = holders[-1]
            holder.last_key = _unquoted(found["key"])
            if holder.last_key != "<<":
                yield Key(holder.scope + holder.last_key, number, holder.number)
        value = found["value"].rstrip()
        if value and value != "{" and not value.startswith("#"):
            value_indent = indent


class _TomlStatement(NamedTuple):
    # `[` or `[[` for a table's header, and empty for a key.
    brackets: str
    path: tuple[str, ...]
    value: str
    line: int


def split_toml(text: str) -> Iterator[str]:
    """Each header, key with its value, comment or blank line."""
    start = depth = 0
    for stretch in re.finditer(_TOML_STRETCH, text):
        if stretch[1] in ("[", "{"):
            depth += 1
        elif stretch[1] in ("]", "}"):
            depth -= 1
        elif not depth and start < stretch.end():
            yield text[start : stretch.end()]
            start = stretch.end()
    if depth:
        raise NotInFormat


def _toml_statements(text: str) -> Iterator[_TomlStatement]:
    line = 1
    for statement in split_toml(text):
        if start := re.match(_TOML_START, statement):
            path = tuple(map(_unquoted, re.findall(_TOML_NAME, start["table"] or start["key"])))
            yield _TomlStatement(start["brackets"] or "", path, statement[start.end() :].strip(), line)
        elif re.match(_TEMPLATE_LINE, statement):
            raise NotInFormat
        line += statement.count("\n")


def toml_keys(text: str) -> Iterator[Key]:
    return _keys_of(_toml_statements(text))


def _keys_of(statements: Iterable[_TomlStatement]) -> Iterator[Key]:
    """A table is a key too, whether a header or a dotted key opens it."""
    table: tuple[str, ...] = ()
    # For each list of tables, the line of its latest item.
    items: dict[tuple[str, ...], int] = {}
    opened_by_dots: set[tuple[str, ...]] = set()
    for brackets, path, _, line in statements:
        if brackets:
            table = path
            opened_by_dots.clear()
        else:
            path = table + path
        if brackets == "[[":
            items[path] = line
            continue
        holder = max(items.get(path[:length], 0) for length in range(len(path)))
        for length in range(len(table) + 1, len(path)):
            if path[:length] not in opened_by_dots:
                opened_by_dots.add(path[:length])
                yield Key(".".join(path[:length]), line, holder)
        yield Key(".".join(path), line, holder)


def package_keys(text: str) -> Iterator[Key]:
    """Of a lock that lists `[[package]]` tables. Each package is a key, such as `serde 1.0.1`."""
    statements = list(_toml_statements(text))
    yield from _keys_of(statements)
    packages: dict[int, dict[str, str]] = {}
    fields: dict[str, str] = {}
    for brackets, path, value, line in statements:
        if brackets == "[[" and path == ("package",):
            fields = packages[line] = {}
        elif brackets and path != ("package", "source"):
            fields = {}
        elif not brackets:
            fields[path[0]] = _unquoted(value)
    # One version may be there several times: from several sources, or for several platforms or extras.
    variants: dict[tuple[str | None, ...], int] = {}
    for line, fields in packages.items():
        variant = tuple(map(fields.get, ("source", "url", "markers", "marker", "extras")))
        name = f"{fields.get('name', '')} {fields.get('version', '')}".strip()
        yield Key(name, line, variants.setdefault(variant, line))


def ini_keys(text: str) -> Iterator[Key]:
    section = ""
    section_line = 0
    key_indent: int | None = None
    for number, line in enumerate(text.split("\n"), 1):
        content = line.strip()
        indent = len(line) - len(line.lstrip())
        if not content or content[0] in "#;" or (key_indent is not None and indent > key_indent):
            continue
        if header := re.match(r"\[(.+)\]", content):
            section, section_line, key_indent = f"{header[1]}.", number, None
            yield Key(f"[{header[1]}]", number)
        elif key := re.match(r"(//[^=]+?|[^=:]+?)\s*[=:]", content):
            key_indent = indent
            if not key[1].endswith("[]"):  # which adds to a list
                yield Key(section + key[1], number, section_line)


def assigned_keys(text: str) -> Iterator[Key]:
    """`key = value` at the start of a line. A quoted or bracketed value may go on for several lines."""
    lines = _LineCounter(text)
    value = r"""[ \t]*(?:"(?s:[^"\\]|\\.)*+";?$|'[^']*'$|<<-?(?P<end>\w+)\n(?s:.*?)^\s*(?P=end)$)?"""
    for found in re.finditer(rf"""(?m)^(?:export +)?(?P<key>"[^"\n]+"|[\w.-]+)[ \t]*={value}""", text):
        yield Key(_unquoted(found["key"]), lines.at(found.start()))


def property_keys(text: str) -> Iterator[Key]:
    """Java's, where a backslash at a line's end continues it. Spring parts its documents with `#---`."""
    lines = _LineCounter(text)
    document = 0
    for found in re.finditer(r"(?m)^[ \t]*(?:[#!].*|(?P<key>(?:[^\s=:\\]|\\.)+)(?:\\\n|.)*)", text):
        if found["key"]:
            yield Key(found["key"], lines.at(found.start()), document)
        elif found[0] in ("#---", "!---"):
            document += 1


def xml_keys(text: str) -> Iterator[Key]:
    """Each element's attributes, and the names in a file of resources."""
    lines = _LineCounter(text)
    open_tags: list[str] = []
    for tag in re.finditer(_XML_TAG, text):
        if not tag["tag"]:
            continue
        if tag["end"]:
            del open_tags[-1:]
            continue
        line = lines.at(tag.start())
        attributes = {}
        for attribute in re.compile(_XML_ATTRIBUTE).finditer(text, *tag.span("inside")):
            attributes[attribute[1]] = _unquoted(attribute[2])
            yield Key(f"{tag['tag']}.{attribute[1]}", lines.at(attribute.start()), tag.end())
        if open_tags in _XML_RESOURCES and "name" in attributes and not attributes.keys() & {"type", "product"}:
            yield Key(f"{tag['tag']} {attributes['name']}", line)
        if not tag["inside"].endswith("/"):
            open_tags.append(tag["tag"])
