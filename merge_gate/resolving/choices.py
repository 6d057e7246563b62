"""The file in which an agent decides what it cannot decide by editing: a deletion, a binary, a link, a submodule."""

import re
from collections.abc import Sequence

from merge_gate.model.facts import Entry
from merge_gate.model.text import one_line
from merge_gate.resolving.draft import Decision


def choices_text(decisions: Sequence[Decision]) -> bytes:
    return "".join(f"? {one_line(each.conflict.path)}\n" for each in decisions if each.needs_choice).encode()


def read_choice(text: bytes, decision: Decision) -> str | None:
    """`branch`, `base` or `keep`; None while there is none that fits this conflict."""
    path = re.escape(one_line(decision.conflict.path))
    found = re.search(rf"(?m)^\W*((?i:branch|base|keep))[^\w\n]*?[ \t]{path}\s*$", text.decode(errors="replace"))
    if not (found and decision.needs_choice):
        return None
    choice = found[1].lower()
    if decision.conflict.kind == "directory-rename" and choice != "keep":
        return None
    return choice


def edits_for(choice: str, decision: Decision) -> dict[str, Entry | None]:
    conflict = decision.conflict
    if choice == "keep":
        return {}
    if conflict.kind == "rename/rename":  # both names hold the merged content
        unwanted = conflict.base_path if choice == "branch" else conflict.branch_path
        return {unwanted: None} if unwanted else {}
    chosen = decision.versions.branch if choice == "branch" else decision.versions.remote
    return dict.fromkeys(decision.set_aside) | {conflict.path: chosen}
