"""The paragraph of a commit's message that says who resolved each file, and why lines were dropped."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.text import one_line

_TITLE = "Resolved by merge-gate:"
_PARAGRAPH = re.compile(rf"(?m)^{_TITLE}\r?\n((?:- .*\n?)+)")
_LINE = re.compile(
    r'- (?P<path>"(?:[^"\\]|\\.)*"|[^":]+): '
    r"(?:by the rule (?P<rule>\S+)|(?P<regenerated>regenerated)|by the agent(?P<outside>, outside the hunks)?"
    r"(?:\. Dropped: (?P<reason>.+))?)"
)
_TRAILERS = re.compile(r"\n(\n[\w-]+: .*)+\Z")
_PLAIN_PATH = re.compile(r"[\w./+~-]+")
# GitHub acts on these wherever they stand in a message.
_CLOSES_AN_ISSUE = re.compile(r"(?i)\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s*(?=\S*(#|GH-|issues/|pull/)\d)")
_SKIPS_CI = re.compile(r"(?i)\[([^]]*\b(?:ci|actions)\b[^]]*)\]")


def with_record(message: str, files: Iterable[ResolvedFile]) -> str:
    """It goes before the message's trailers, which git finds only in the last paragraph."""
    lines = [f"- {_quoted(file.file_path)}: {how_resolved(file)}" for file in files if file.resolved_by]
    if not lines:
        return message
    record = "\n".join([_TITLE, *dict.fromkeys(lines)])
    text = message.rstrip()
    trailers = _TRAILERS.search(text)
    end = trailers.start() if trailers else len(text)
    return f"{text[:end]}\n\n{record}{text[end:]}".lstrip()


def without_record(message: str) -> str:
    return _PARAGRAPH.sub("", message).strip()


def read_record(message: str) -> list[ResolvedFile]:
    """Anyone who can commit can write one, so it tells a reader, and proves nothing."""
    files = []
    for line in "".join(_PARAGRAPH.findall(f"{message}\n")).split("\n"):
        if found := _LINE.fullmatch(line.rstrip()):
            files.append(_read_line(found))
    return files


def how_resolved(file: ResolvedFile) -> str:
    if file.resolved_by == "rule":
        return f"by the rule {file.rule}"
    if file.resolved_by == "regenerate":
        return "regenerated"
    if not file.resolved_by:
        return "left"
    how = "by the agent"
    if file.outside_hunks:
        how += ", outside the hunks"
    if file.dropped:
        how += f". Dropped: {_inert(file.dropped)}"
    return how


def _read_line(found: re.Match[str]) -> ResolvedFile:
    path = found["path"]
    if path.startswith('"'):
        with suppress(ValueError):
            path = json.loads(path)
    if found["rule"]:
        return ResolvedFile(file_path=path, resolved_by="rule", rule=found["rule"])
    if found["regenerated"]:
        return ResolvedFile(file_path=path, resolved_by="regenerate")
    return ResolvedFile(
        file_path=path, resolved_by="agent", outside_hunks=bool(found["outside"]), dropped=found["reason"]
    )


def _quoted(path: str) -> str:
    if _PLAIN_PATH.fullmatch(path):
        return path
    return re.sub(r"[#@\[]", lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(path))


def _inert(reason: str) -> str:
    """A reason closes no issue, skips no CI, declares no revert and mentions nobody."""
    text = _CLOSES_AN_ISSUE.sub(r"\1 issue ", one_line(reason))
    text = _SKIPS_CI.sub(r"(\1)", text)
    text = text.replace("This reverts commit", "It takes back")
    return re.sub(r"(?<![\w`])@[\w/-]+", r"`\g<0>`", text)
