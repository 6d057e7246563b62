"""Code in any language as entries: its imports and definitions have keys, and every other statement is fixed."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from merge_gate.resolving.rules.keyed.entries import KeyedEntry, with_leads
from merge_gate.resolving.rules.keyed.settling import Format, grouped
from merge_gate.resolving.rules.text import TextConflict, Unreadable
from merge_gate.syntax.code import ParsedFile, Statement
from merge_gate.syntax.languages import read_code
from merge_gate.syntax.lines import split_lines


@dataclass(frozen=True)
class CodeEntry(KeyedEntry):
    statement: Statement | None = field(default=None, compare=False)


def statement_of(entry: KeyedEntry) -> Statement | None:
    """None for a fixed one, and for a list's closing."""
    return entry.statement if isinstance(entry, CodeEntry) else None


def code_of(path: str, text: str) -> ParsedFile:
    code = read_code(path, text)
    if not code:
        raise Unreadable("It has a syntax error, or syntax that our grammar of its language does not know.")
    return code


def code_format(conflict: TextConflict) -> Format:
    old_names = code_of(conflict.path, conflict.ancestor).definitions
    return Format(partial(code_entries, conflict.path), partial(_bound_names, conflict.path, old_names))


@lru_cache(maxsize=16)  # both rules read the same versions
def code_entries(path: str, text: str) -> tuple[KeyedEntry, ...]:
    code, lines = code_of(path, text), split_lines(text)
    return with_leads(_pieces(code, code.statements, lines, range(len(lines))))


def _pieces(
    code: ParsedFile, statements: Sequence[Statement], lines: Sequence[str], rows: range
) -> Iterator[KeyedEntry | str]:
    """What stands between the statements can only be comments and blank lines."""
    position = rows.start
    seen: Counter[object] = Counter()
    for own_rows, on_these_rows in _by_rows(statements):
        yield from lines[position : own_rows.start]
        text = "".join(lines[own_rows.start : own_rows.stop])
        entry = _entry(code, on_these_rows[0], text, lines) if len(on_these_rows) == 1 else None
        # Overloads, or two blocks `impl Cart`, are told apart by their order.
        if entry and on_these_rows[0].definition:
            seen[entry.key] += 1
            entry = replace(entry, key=(entry.key, seen[entry.key]))
        yield entry or KeyedEntry(text, text, is_fixed=True)
        position = own_rows.stop
    yield from lines[position : rows.stop]


def _by_rows(statements: Sequence[Statement]) -> list[tuple[range, list[Statement]]]:
    """Statements that share a line stay together."""
    found: list[tuple[range, list[Statement]]] = []
    for statement in statements:
        rows = statement.rows
        together: list[Statement] = []
        if found and rows.start < found[-1][0].stop:
            earlier_rows, together = found.pop()
            rows = range(earlier_rows.start, rows.stop)
        together.append(statement)
        found.append((rows, together))
    return found


def _entry(code: ParsedFile, statement: Statement, text: str, lines: Sequence[str]) -> KeyedEntry | None:
    if statement.imports:
        return _import_entry(code, statement, text)
    if not statement.definition:
        return None
    inside, rows = statement.member_rows, statement.rows
    key: object = (*statement.names, statement.definition.variant)
    if statement.definition.names == ("_",):  # as many may stand as are wanted
        key = text
    if not statement.names:
        if inside is None:  # a group of one with no brackets, as Go's `var x = 1` is
            return _entry(code, statement.members[0], text, lines) if len(statement.members) == 1 else None
        key = (lines[rows.start].strip(), *(name for member in statement.members[:1] for name in member.names))
    if inside is None:
        return CodeEntry(key, text, statement=statement)
    return CodeEntry(
        key,
        "".join(lines[rows.start : inside.start]),
        children=with_leads(_pieces(code, statement.members, lines, inside)),
        tail="".join(lines[inside.stop : rows.stop]),
        comes_last=statement.definition.comes_last,
        statement=statement,
    )


def _import_entry(code: ParsedFile, statement: Statement, text: str) -> KeyedEntry | None:
    """Two versions of one list of names have the same key."""
    order = code.language.import_order(statement.node, statement.marks)
    if order is None:
        return None
    with_a_list = re.fullmatch(code.language.name_list.pattern, text)
    words = re.findall(r"[\w*]+", with_a_list[1].partition(code.language.comment)[0] if with_a_list else statement.text)
    return CodeEntry((order, *words), text, order=f"{order} {statement.imports[0].name}", statement=statement)


def _bound_names(path: str, old_names: Collection[str], text: str) -> object:
    """Each name with all that binds it. Older definitions' texts are not compared, since git may have merged them."""
    pairs: list[tuple[object, object]] = []
    for statement in code_of(path, text).walk():
        for name in statement.names:
            if name.rpartition(".")[2] != "_":  # as many may stand as are wanted
                pairs.append((name, None if name in old_names else statement.text))
        # Of `import a.b`, only the whole path counts, since many such lines bind `a`.
        for each in {each.node: each for each in statement.imports}.values():
            name = f"{each.variant}{statement.condition}{statement.scope}{each.name}"
            pairs.append(((name, each.target) if each.name in ("", "*", "_") else name, each.target))
    return grouped(pairs)
