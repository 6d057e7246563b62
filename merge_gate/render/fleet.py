"""The fleet at a glance: one row for each change."""

from collections.abc import Iterable
from typing import NamedTuple

from merge_gate.model.fleet import FleetChange
from merge_gate.model.text import shorten
from merge_gate.render.document import Line, Mono, Table

_ACTORS = {"nobody": "", "agent": "an agent", "author": "its author", "maintainer": "a maintainer"}


class FleetRow(NamedTuple):
    change: FleetChange
    name: Line
    state: str


def fleet_table(rows: Iterable[FleetRow]) -> Table:
    """Those that someone must act on come first, since a long summary is cut."""
    ordered = sorted(rows, key=lambda row: row.change.must_act == "nobody")
    return Table(("Change", "Author", "State", "Waits for", "Attempts", "Must act"), [_cells(*row) for row in ordered])


def _cells(change: FleetChange, name: Line, state: str) -> tuple[Line, ...]:
    return (
        name,
        Mono(shorten(change.author, 40)) if change.author else "",
        state,
        shorten(change.waits_for, 200) if change.waits_for else "",
        str(change.attempts) if change.attempts else "",
        _ACTORS[change.must_act],
    )
