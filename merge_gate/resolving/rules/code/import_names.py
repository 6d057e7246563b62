"""Joins two versions of one import, such as `from a import b` and `from a import c`, name by name."""

import re
import textwrap
from dataclasses import dataclass, replace
from typing import Literal

from merge_gate.resolving.rules.keyed.entries import KeyedEntry, closing, comma_lines, merge_entries, text_of
from merge_gate.resolving.rules.text import Undecided
from merge_gate.syntax.language import Language
from merge_gate.syntax.lines import split_lines

_NAME = r"[\w$:*]+(?: [\w$]+)*"
# From the most compact to the least. Of two, the result takes the later.
_LAYOUTS = ("one line", "filled lines", "a line each")


@dataclass(frozen=True)
class _Import:
    """Its text is `head`, the names in their layout, and `foot`."""

    head: str
    names: tuple[KeyedEntry, ...]
    foot: str
    layout: str
    indent: str = ""
    commas: Literal["none", "between", "after"] = "after"

    @property
    def frame(self) -> list[str]:
        return re.findall(r"[^\s(){}]+", self.head + self.foot)


def join_imports(language: Language, branch: str, ancestor: str | None, remote: str) -> str:
    on_branch, on_remote = _read(language, branch), _read(language, remote)
    before = _read(language, ancestor).names if ancestor else (closing(""),)
    if on_branch.frame != on_remote.frame:
        raise Undecided
    names = merge_entries(on_branch.names, before, on_remote.names)
    model = max(on_remote, on_branch, key=lambda each: _LAYOUTS.index(each.layout))
    if len(names) == 1:
        raise Undecided
    width = max(language.name_list.width, *(len(line) - 1 for line in split_lines(branch + remote)))
    return _write(language, replace(model, names=names), width)


def _read(language: Language, text: str) -> _Import:
    found = re.fullmatch(language.name_list.pattern, text)
    if not found:
        raise Undecided
    head, inside, foot = found.groups()
    if "\n" not in inside:
        padding = inside.removesuffix(inside.lstrip())
        return _Import(head + padding, _split(inside), inside.removeprefix(inside.rstrip()) + foot, "one line")
    first, *lines = split_lines(inside)
    if not lines or first.partition(language.comment)[0].strip():
        raise Undecided
    if not lines[-1].endswith("\n") and lines[-1].isspace():
        foot = lines.pop() + foot
    indent = _margin("".join(lines).lstrip("\n"))
    listed = comma_lines(lines, _NAME, language.comment, str)
    if not listed or not listed.children:
        return _Import(head + first, _split("".join(lines)), foot, "filled lines", indent)
    names = tuple(replace(name, text=name.text.lstrip()) for name in listed.children)
    return _Import(head + first, names, foot, "a line each", indent, listed.commas)


def _write(language: Language, statement: _Import, width: int) -> str:
    *names, last = statement.names
    in_a_row = ", ".join(name.text for name in names)
    indent, style = statement.indent, language.name_list
    if statement.layout == "a line each":
        indented = [replace(name, text=indent + name.text) for name in names]
        return statement.head + text_of([*indented, last], statement.commas) + statement.foot
    if statement.layout == "filled lines":
        # The spaces inside `a as b` are no place for a break.
        # rustfmt leaves the last column free.
        words = " ".join(name.text.replace(" ", "\0") + "," for name in names)
        filled = textwrap.fill(
            words, width - 1, initial_indent=indent, subsequent_indent=indent, break_long_words=False
        )
        return statement.head + filled.replace("\0", " ") + "\n" + statement.foot
    line = statement.head + in_a_row + statement.foot
    if len(split_lines(statement.head)[-1] + in_a_row + statement.foot) - 1 <= width or language.comment in line:
        return line
    head, foot = statement.head, statement.foot.lstrip(" ")
    if not head.rstrip().endswith(style.brackets[0]):
        head, foot = head + style.brackets[0], style.brackets[1] + foot
    margin = _margin(head)
    broken = _Import(head.rstrip() + "\n", statement.names, margin + foot, style.long_layout, margin + style.indent)
    return _write(language, broken, width)


def _margin(text: str) -> str:
    return text.removesuffix(text.lstrip())


def _split(text: str) -> tuple[KeyedEntry, ...]:
    names = [name.strip() for name in text.strip().removesuffix(",").split(",")]
    if not all(re.fullmatch(_NAME, name) for name in names):
        raise Undecided
    return (*(KeyedEntry(name, name, end="\n", order=name) for name in names), closing(""))
