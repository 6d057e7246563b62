"""Every rule, in the order in which they are tried."""

from collections.abc import Callable
from typing import NamedTuple

from merge_gate.resolving.rules import keyed_entries, list_entries, new_definitions, same_change, union
from merge_gate.resolving.rules.text import Merged, TextConflict


class Rule(NamedTuple):
    name: str
    # Pure. It returns the whole file, with the hunks that it leaves, or None. Earlier rules' work is in `merged`.
    settle: Callable[[TextConflict], Merged | None]
    # Whether it may join two versions of one line, such as `from a import b` and `from a import c`.
    joins_lines: bool = False


RULES = (
    Rule("list-entries", list_entries.settle),
    Rule("same-change", same_change.settle),
    Rule("keyed-entries", keyed_entries.settle, joins_lines=True),
    Rule("new-definitions", new_definitions.settle),
    Rule("union", union.settle),
)
RULE_NAMES = tuple(rule.name for rule in RULES)
