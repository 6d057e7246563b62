"""Draws the collisions for Mermaid."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from merge_gate.commands.scan.spec import Collision, ScanReport
from merge_gate.model.text import count, one_line, shorten, some_of
from merge_gate.render.names import Names

# Past this many pairs, lines between changes are a tangle, and past this many columns a page shrinks the text too far.
# Changes are then grouped by the file in which they collide.
MOST_PAIRS = 18
MOST_COLUMNS = 3
MOST_FILES = 8
GROUP_LENGTH = 60


class CollidingFile(NamedTuple):
    path: str
    collisions: int
    change_ids: list[str]


def hot_files(collisions: Sequence[Collision]) -> list[CollidingFile]:
    """The files behind most collisions."""
    totals = Counter(path for collision in collisions for path in collision.files)
    files = []
    for path, total in totals.most_common(MOST_FILES):
        in_this_file = [collision for collision in collisions if path in collision.files]
        files.append(CollidingFile(path, total, _change_ids(in_this_file)))
    return files


def _change_ids(collisions: Sequence[Collision]) -> list[str]:
    return list(dict.fromkeys(name for collision in collisions for name in (collision.a, collision.b)))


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
    nodes = {name: f"n{position}" for position, name in enumerate(_change_ids(report.collisions))}
    names = _names(report)
    titles = {change.id: change.title or "" for change in report.changes}
    lines = []
    for name, node in nodes.items():
        label = _label(_tail(names.of(name)), shorten(titles[name], 28))
        style = "land" if name in landing else "wait"
        lines.append(f"{node}[{label}]:::{style}")
    for collision in report.collisions:
        left, right = _ends(collision, landing)
        lines.append(f"{nodes[left]} ---|{_files_label(collision.files)}| {nodes[right]}")
    return lines


def _files_label(paths: Sequence[str]) -> str:
    if len(paths) > 1:
        return _label(f"{_tail(paths[0])} +{len(paths) - 1}")
    return _label(*map(_tail, paths))


def _by_file(report: ScanReport, landing: set[str]) -> list[str]:
    lines = []
    names = _names(report)
    files = hot_files(report.collisions)
    for position, file in enumerate(files):
        lines.append(f"f{position}([{_label(_tail(file.path), count(file.collisions, 'collision'))}])")
        if to_land := [names.of(name) for name in file.change_ids if name in landing]:
            lines += [_group_node("land", position, to_land), f"land{position} --- f{position}"]
        if to_wait := [names.of(name) for name in file.change_ids if name not in landing]:
            lines += [_group_node("wait", position, to_wait), f"f{position} --- wait{position}"]
    drawn = {file.path for file in files}
    not_drawn = [collision for collision in report.collisions if drawn.isdisjoint(collision.files)]
    if not_drawn:
        lines.append(f"rest([{_label('other files', count(len(not_drawn), 'collision'))}])")
    return lines


def _group_node(style: str, position: int, whole_names: Sequence[str]) -> str:
    names = list(map(_tail, whole_names))
    lengths_so_far = accumulate(len(name) + len(", ") for name in names)
    fitting = sum(length <= GROUP_LENGTH for length in lengths_so_far)
    label = _label(f"{len(names)} to {style}", some_of(names, fitting))
    return f"{style}{position}[{label}]:::{style}"


def _names(report: ScanReport) -> Names:
    return Names({change.id: change.branch for change in report.changes})


def _tail(name: str) -> str:
    if len(name) <= 32:
        return name
    return "…" + name[-31:]


def _label(*rows: str) -> str:
    """Mermaid reads markup even in quotes, so all but letters, digits and spaces become its character codes."""
    coded = (re.sub(r"[^\w ]|_", lambda found: f"#{ord(found[0])};", one_line(row)) for row in rows if row)
    return f'"{"<br>".join(coded) or " "}"'
