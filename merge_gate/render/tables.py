"""What every table does before it is drawn, on a terminal and in Markdown alike."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from merge_gate.render.document import Block, Bullets, CodeBlock, Line, Table, plain, spans

# A reason of this many characters reads better in each row than once below them.
_FEW_WORDS = 20
# A narrower column would have only a word or two in each line.
_NARROWEST_REASON = 40
_COLUMN_GAP = 3


def laid_out(table: Table, width: int) -> tuple[Table, list[Block]]:
    """The table without its empty columns, and what stands below it: the reasons, where a column would not do."""
    table = _with_columns(table, [place for place in range(len(table.columns)) if any(_texts(table, place))])
    if table.reasons not in table.columns:
        return table, []
    place = table.columns.index(table.reasons)
    rest = _with_columns(table, [other for other in range(len(table.columns)) if other != place])
    if _suit_a_column(_texts(table, place), room=width - _width(rest)):
        return table, []
    reasons = [(row[0], as_a_sentence(row[place], table.reasons)) for row in table.rows if plain(row[place])]
    return rest, said_once(reasons)


def said_once(reasons: Iterable[tuple[Line, Line]]) -> list[Block]:
    """Each reason after the names that have it. A name is its line's first piece, so a title is not repeated."""
    names_by_reason: dict[Line, list[str]] = {}
    for name, reason in reasons:
        names = names_by_reason.setdefault(reason, [])
        if names:
            names.append(", ")
        names.append(spans(name)[0])
    items = []
    with_several_lines: list[Block] = []
    for reason, names in names_by_reason.items():
        if isinstance(reason, str) and "\n" in reason:  # an agent's words, say
            with_several_lines += [Bullets([(*names, ":")]), CodeBlock(reason)]
        else:
            items.append((*names, ": ", *spans(reason)))
    if not items:
        return with_several_lines
    return [Bullets(items), *with_several_lines]


def as_a_sentence(reason: Line, opening: str) -> Line:
    """A mere phrase, such as "a review", gets an opening, such as "Waits for"."""
    if re.search(r"\.(\s|$)|\n", plain(reason)):
        return reason
    return (f"{opening} ", *spans(reason), ".")


def _suit_a_column(reasons: Sequence[str], room: int) -> bool:
    for reason, rows in Counter(reasons).items():
        is_repeated = rows > 1 and len(reason) > _FEW_WORDS
        is_cramped = len(reason) > room and room < _NARROWEST_REASON
        if is_repeated or is_cramped or "\n" in reason:
            return False
    return True


def _texts(table: Table, place: int) -> list[str]:
    return [plain(row[place]) for row in table.rows]


def _width(table: Table) -> int:
    width = 0
    for place, title in enumerate(table.columns):
        width += max(map(len, [title, *_texts(table, place)])) + _COLUMN_GAP
    return width


def _with_columns(table: Table, places: Sequence[int]) -> Table:
    rows = [[row[place] for place in places] for row in table.rows]
    return Table([table.columns[place] for place in places], rows, table.reasons)
