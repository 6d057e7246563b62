"""Reads the file in which an agent says why it dropped lines."""

import re
from collections.abc import Iterator, Mapping

from merge_gate.model.text import one_line

HOW_TO_GIVE_ONE = "# If you drop lines of either side, add a line for each file below: its path, a colon, and why.\n"
# What an agent writes when it copies the form that it was shown.
_NO_REASON = re.compile(r"(?i)\W*(reason)?\W*")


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
