"""Files of `key = value` lines: .env, .properties, INI and its relatives, Fluent and Apple's .strings."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from merge_gate.resolving.rules.keyed.entries import KeyedEntry, in_sections, with_leads
from merge_gate.resolving.rules.keyed.settling import Format
from merge_gate.resolving.rules.text import Undecided

_BLANK = r"[ \t\r]*\n"
_QUOTED = r'"(?:\\.|[^"\\])*+"'
_JOINED_LINES = r"(?:\\(?s:.)\n?|[^\\\n])*+"  # a backslash joins the next line


def _syntax(comment: str, *statements: str) -> str:
    """A pattern for a blank line, a comment or a statement, which has a `section`, or a `key` and its `value`."""
    return "|".join([rf"(?P<filler>{_BLANK}|[ \t]*(?:{comment}){_BLANK})", *statements])


_ENV = _syntax(
    "#.*",
    rf"[ \t]*(?:export[ \t]+)?(?P<key>[\w.-]+)[ \t]*=[ \t]*"
    rf"(?P<value>(?s:{_QUOTED}|'[^']*'|`[^`]*`)|(?![\"'`]){_JOINED_LINES}).*\n",
)
_PROPERTIES = _syntax("[#!].*", rf"[ \t]*(?P<key>(?:\\.|[^\s\\=:])++)[ \t]*[=:]?(?P<value>{_JOINED_LINES})\n")
_INI = _syntax(
    "[#;].*",
    r"[ \t]*\[(?P<section>[^][\n].*)\][ \t\r]*(?:[#;].*)?\n",
    # A line that is indented further goes on with the value, also after blank lines and comments.
    r"(?P<indent>[ \t]*+)(?P<key>[^\s=]+(?=[ \t]*=)|\w[\w .-]*?(?=[ \t]*[=:])|[\w-]+(?=\s*?\n))[ \t]*[=:]?"
    rf"(?P<value>{_JOINED_LINES}\n(?:(?:{_BLANK}|[#;].*\n)*(?P=indent)[ \t]+[^\s#;].*\n)*)",
)
_FLUENT = _syntax("#.*", rf"(?P<key>-?[A-Za-z][\w-]*) *=(?P<value>.*\n(?:(?:{_BLANK})*(?: +\S|\}}).*\n)*)")
_STRINGS = _syntax(
    r"//.*|(?>/\*(?s:.*?)\*/)",
    rf"[ \t]*(?P<key>{_QUOTED}|\w+)\s*=\s*(?P<value>{_QUOTED})\s*;[ \t\r]*(?://.*|/\*.*\*/)?{_BLANK}",
)
# Later lines override what it brings in, so its place has a meaning.
_INCLUDES = re.compile(r"(?i)[@.!]?(include|import|source|extends?)(_dir|_if_exists|optional)?")


def _statements(syntax: str, text: str) -> Iterator[re.Match[str]]:
    pattern = re.compile(syntax)
    position = 0
    while position < len(text):
        found = pattern.match(text, position)
        if not found:
            # Such a name is often given to a script, or to a program's own language.
            raise Undecided
        yield found
        position = found.end()


def _key_of(statement: re.Match[str]) -> str:
    return statement["key"].strip('"').replace("\\", "")


def _entries(syntax: str, text: str) -> Sequence[KeyedEntry]:
    return in_sections(with_leads(map(_entry, _statements(syntax, text))))


def _entry(statement: re.Match[str]) -> KeyedEntry | str:
    if statement["filler"]:
        return statement[0]
    if not statement["key"]:
        return KeyedEntry(statement["section"], statement[0])
    key = _key_of(statement)
    # A key with no value may be one of a list in which order counts.
    is_fixed = statement[0].strip() == key or bool(_INCLUDES.fullmatch(key))
    return KeyedEntry(key, statement[0], order=key, is_fixed=is_fixed)


def _data(syntax: str, section_key: Callable[[str], str], text: str) -> object:
    """A key that repeats has the list of its values."""
    top: dict[str, object] = {}
    section = top
    for statement in _statements(syntax, text):
        if statement["filler"]:
            continue
        if not statement["key"]:
            key = section_key(statement["section"])
            if key in top:
                raise Undecided
            section = top[key] = {}
            continue
        key = _key_of(statement)
        value = re.sub(r"\s+#.*", "", statement["value"]).strip().strip("\"'")
        section[key] = [section[key], value] if key in section else value
    return top


def _format(syntax: str, section_key: Callable[[str], str] = str) -> Format:
    return Format(partial(_entries, syntax), partial(_data, syntax, section_key))


def _in_any_folder(glob: str) -> str:
    """An EditorConfig section with no slash matches at every depth."""
    return glob.removeprefix("/") if "/" in glob else f"**/{glob}"


ENV = _format(_ENV)
PROPERTIES = _format(_PROPERTIES)
INI = _format(_INI)
EDITORCONFIG = _format(_INI, _in_any_folder)
FLUENT = _format(_FLUENT)
STRINGS = _format(_STRINGS)
