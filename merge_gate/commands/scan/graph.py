"""Draws the collisions for Mermaid."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from merge_gate.commands.scan.spec import Collision, ScanReport
from merge_gate.core.text import count, one_line, shorten, some_of

# Past this many pairs, lines between changes are a tangle, and past this many columns a page shrinks the text too far.
# Changes are then grouped by the file that they fight over.
MOST_PAIRS = 18
MOST_COLUMNS = 3
MOST_FILES = 8
GROUP_LENGTH = 60


def short_id(change_id: str) -> str:
    return re.sub("^refs/(heads/|remotes/)?", "", change_id)


def hot_files(collisions: Sequence[Collision]) -> list[tuple[str, int, list[str]]]:
    """The files behind most collisions: each with how many, and between which changes."""
    totals = Counter(path for collision in collisions for path in collision.files)
    return [
        (
            path,
            total,
            list(dict.fromkeys(name for each in collisions if path in each.files for name in (each.a, each.b))),
        )
        for path, total in totals.most_common(MOST_FILES)
    ]


def collision_graph(report: ScanReport) -> str:
    landing = {name for plan in report.plans for name in plan.land}
    is_small = len(report.collisions) <= MOST_PAIRS and _is_narrow(report.collisions, landing)
    lines = _by_pair(report, landing) if is_small else _by_file(report, landing)
    styles = [
        "classDef land fill:#dafbe1,stroke:#1a7f37,color:#1f2328",
        "classDef wait fill:#fff8c5,stroke:#9a6700,color:#1f2328",
    ]
    return "\n  ".join(["flowchart LR", *lines, *styles])


def _ends(collision: Collision, landing: set[str]) -> list[str]:
    """Left, then right."""
    return sorted((collision.a, collision.b), key=lambda name: name not in landing)


def _is_narrow(collisions: Sequence[Collision], landing: set[str]) -> bool:
    """Mermaid puts each line's right end in a later column than its left end."""
    lines = [_ends(each, landing) for each in collisions]
    for _ in range(MOST_COLUMNS - 1):
        right_ends = {right for _, right in lines}
        lines = [line for line in lines if line[0] in right_ends]
    return not lines


def _by_pair(report: ScanReport, landing: set[str]) -> list[str]:
    names = dict.fromkeys(name for collision in report.collisions for name in (collision.a, collision.b))
    nodes = {name: f"n{position}" for position, name in enumerate(names)}
    titles = {change.id: change.title or "" for change in report.changes}
    lines = [
        f"{node}[{_label(_tail(short_id(name)), shorten(titles[name], 28))}]:::{'land' if name in landing else 'wait'}"
        for name, node in nodes.items()
    ]
    for each in report.collisions:
        more = f" +{len(each.files) - 1}" if len(each.files) > 1 else ""
        left, right = _ends(each, landing)
        lines.append(f"{nodes[left]} ---|{_label(_tail(''.join(each.files[:1])) + more)}| {nodes[right]}")
    return lines


def _by_file(report: ScanReport, landing: set[str]) -> list[str]:
    lines, hottest = [], hot_files(report.collisions)
    for position, (path, total, names) in enumerate(hottest):
        lines.append(f"f{position}([{_label(_tail(path), count(total, 'collision'))}])")
        for fate in ("land", "wait"):
            if group := [_tail(short_id(name)) for name in names if (name in landing) == (fate == "land")]:
                fitting = sum(length <= GROUP_LENGTH for length in accumulate(len(name) + 2 for name in group))
                shown = some_of(group, fitting)
                lines.append(f"{fate}{position}[{_label(f'{len(group)} to {fate}', shown)}]:::{fate}")
                lines.append(f"land{position} --- f{position}" if fate == "land" else f"f{position} --- wait{position}")
    drawn = {path for path, _, _ in hottest}
    if rest := sum(drawn.isdisjoint(each.files) for each in report.collisions):
        lines.append(f"rest([{_label('other files', count(rest, 'collision'))}])")
    return lines


def _tail(name: str) -> str:
    return name if len(name) <= 32 else "…" + name[-31:]


def _label(*rows: str) -> str:
    """Mermaid reads markup even in quotes, so all but letters, digits and spaces become its character codes."""
    coded = (re.sub(r"[^\w ]|_", lambda found: f"#{ord(found[0])};", one_line(row)) for row in rows if row)
    return f'"{"<br>".join(coded) or " "}"'
