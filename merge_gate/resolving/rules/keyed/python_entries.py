"""Python, by its parser: a module's statements, of which either the imports or the definitions have keys."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from merge_gate.conflicts.names.python_module import parse_module
from merge_gate.resolving.rules.keyed.entries import KeyedEntry, with_leads
from merge_gate.resolving.rules.keyed.import_names import NameLists
from merge_gate.resolving.rules.keyed.line_entries import is_filler
from merge_gate.resolving.rules.keyed.settling import Format, grouped
from merge_gate.resolving.rules.text import Undecided, has_only, split_lines

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_NAME_LISTS = NameLists(
    re.compile(r"(?s)(\s*from \S+ import \(?)((?<=\()(?:[^)#]|#[^\n]*+)*+|[^#(\n]*?)( *(?:\).*|#.*|\n))"),
    comment="#",
    brackets="()",
    width=88,
    indent="    ",
)
_IMPORT_LINE = re.compile(r"\s*(?:(?:import|from) .*|(?:[\w, ]*|\)|if \S*TYPE_CHECKING:)\s*(?:#.*)?)\s*")

MakeEntry = Callable[[ast.stmt, Sequence[str]], KeyedEntry | None]


def statements_of(text: str) -> list[ast.stmt]:
    # Bytes that are not UTF-8 can stand only in strings and comments, where any character does as well.
    module = parse_module(text.encode(errors="replace").decode())
    if not module or re.search(r"\r(?!\n)", text):  # the parser would count other lines than git
        raise Undecided
    return module.tree.body


def module_entries(text: str, make_entry: MakeEntry) -> tuple[KeyedEntry, ...]:
    """A statement for which `make_entry` gives None is fixed."""
    lines = split_lines(text)
    return with_leads(_pieces(statements_of(text), lines, range(len(lines)), make_entry))


def _pieces(
    body: Sequence[ast.stmt], lines: Sequence[str], span: range, make_entry: MakeEntry
) -> Iterator[KeyedEntry | str]:
    position = span.start
    for node, following in zip(body, [*body[1:], None], strict=True) if body else ():
        end = node.end_lineno or node.lineno
        if end <= position:  # it shares a line with the statement before it
            continue
        while is_filler(lines[position]):
            yield lines[position]
            position += 1
        shares_a_line = following is not None and following.lineno == end
        end = _after_its_comments(lines, end, span.stop, node.col_offset)
        text = "".join(lines[position:end])
        entry = None if shares_a_line else make_entry(node, lines)
        if entry is None:
            yield KeyedEntry(text, text, is_fixed=True)
        else:
            yield entry if entry.children else replace(entry, text=text)
        position = end
    yield from lines[position : span.stop]


def _after_its_comments(lines: Sequence[str], end: int, stop: int, indent: int) -> int:
    """Comments that are indented below a statement are part of it."""
    for index in range(end, stop):
        line = lines[index]
        if line.isspace():
            continue
        if not is_filler(line) or len(line) - len(line.lstrip()) <= indent:
            break
        end = index + 1
    return end


def _is_for_type_checking(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test).endswith("TYPE_CHECKING")


def _import_entry(node: ast.stmt, lines: Sequence[str]) -> KeyedEntry | None:
    if isinstance(node, ast.If) and _is_for_type_checking(node) and node.body[0].lineno > node.lineno:
        end = _after_its_comments(lines, node.end_lineno or node.lineno, len(lines), node.col_offset)
        children = with_leads(_pieces(node.body, lines, range(node.lineno, end), _import_entry))
        return KeyedEntry("TYPE_CHECKING", lines[node.lineno - 1], children=children)
    if isinstance(node, ast.Import):
        return KeyedEntry(ast.unparse(node), "", order=f"0 {node.names[0].name}")
    # A later `*` overrides an earlier one's names, and `__future__` must come first.
    if isinstance(node, ast.ImportFrom) and node.module != "__future__" and node.names[0].name != "*":
        module = "." * node.level + (node.module or "")
        return KeyedEntry(f"from {module}", "", order=f"{2 if node.level else 1} {module}")
    return None


def _imported(body: Sequence[ast.stmt]) -> Iterator[tuple[object, object]]:
    """Each name, with where it comes from."""
    for node in body:
        if isinstance(node, ast.If) and _is_for_type_checking(node):
            yield from ((name, ("for types", source)) for name, source in _imported(node.body))
        elif isinstance(node, ast.Import):
            yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((alias.asname or alias.name, (node.level, node.module, alias.name)) for alias in node.names)
        elif isinstance(node, DEFINITIONS):
            yield node.name, "defined here"


PYTHON_IMPORTS = Format(
    lambda text: module_entries(text, _import_entry),
    lambda text: grouped(_imported(statements_of(text))),
    join=_NAME_LISTS.join,
    may_settle=partial(has_only, _IMPORT_LINE),
)
