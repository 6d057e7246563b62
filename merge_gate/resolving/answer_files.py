"""Reads the files in which an agent says why it dropped lines, and which side it chose."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from merge_gate.adapters.git.plain_checkout import LINK, read_files
from merge_gate.model.facts import Entry
from merge_gate.model.text import one_line
from merge_gate.resolving.draft import ToDecide

HOW_TO_GIVE_A_REASON = (
    "# If you drop lines of either side, add a line for each file below: its path, a colon, and why.\n"
)
# What an agent writes when it copies the form that it was shown.
_NO_REASON = re.compile(r"(?i)\W*(reason)?\W*")


def read_own_file(root: Path, path: str) -> bytes:
    """Empty if it is gone, or has become a link."""
    return b"".join(found.content for found in read_files(root, [path]) if found.mode != LINK)


def read_reasons(content: bytes, paths: Mapping[str, str]) -> dict[str, str]:
    """By path. `paths` gives the path for each name that a file may be called by."""
    names = {one_line(name): path for name, path in paths.items()}
    reasons: dict[str, list[str]] = {}
    for line in content.decode("utf-8-sig", errors="replace").splitlines():
        for name, reason in _readings(line):
            if name in names and not _NO_REASON.fullmatch(reason):
                reasons.setdefault(names[name], []).append(" ".join(reason.split()))
                break
    return {path: one_line("; ".join(dict.fromkeys(given))) for path, given in reasons.items()}


def _readings(line: str) -> Iterator[tuple[str, str]]:
    """A path may itself hold a colon, and may be written as in a Markdown list."""
    for colon in re.finditer(":", line[:4096]):
        name, reason = line[: colon.start()], line[colon.end() :]
        yield name, reason
        bare = re.sub(r"^\s*([-*]\s+)?[`'\"*]*(\./)?|[`'\"*]*\s*$", "", name)
        yield bare, reason


def read_choice(text: bytes, decision: ToDecide) -> str | None:
    """`branch`, `base` or `keep`; None while there is none that fits this conflict."""
    path = re.escape(one_line(decision.conflict.path))
    found = re.search(rf"(?m)^\W*((?i:branch|base|keep))[^\w\n]*?[ \t]{path}\s*$", text.decode(errors="replace"))
    if not (found and decision.needs_choice):
        return None
    choice = found[1].lower()
    if decision.conflict.kind == "directory-rename" and choice != "keep":
        return None
    return choice


def edits_for_choice(choice: str, decision: ToDecide) -> dict[str, Entry | None]:
    conflict = decision.conflict
    if choice == "keep":
        return {}
    if conflict.kind == "rename/rename":  # both names hold the merged content
        unwanted = conflict.base_path if choice == "branch" else conflict.branch_path
        return {unwanted: None} if unwanted else {}
    chosen = decision.versions.branch if choice == "branch" else decision.versions.remote
    return dict.fromkeys(decision.set_aside) | {conflict.path: chosen}
