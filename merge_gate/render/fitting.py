"""Cuts a report to a size. It stays valid JSON with the same keys, says that it was cut, and loses its paths last."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from merge_gate.model.text import shorten
from merge_gate.render.quoting import to_json_text

# In bytes. Some agents cut a tool's output at 10,000; the rest is room for an envelope.
BRIEF_LIMIT = 9_900

_DIRECTIVE = "taskDirective"
_FILE_TEXT = {"remoteShadowContent", "gitConflictMarkers"}
_HUNK_TEXT = {"branch", "ancestor", "remote"}
# Sentences, which may be shortened. Any other text is a name, an id or a command, and stays exact.
_PROSE = {"message", "reason", "reasons", "conflictReason", "instruction", "subject", "title", "note", "suggestion"}
_PROSE |= {"warnings", "actions"}
# Emptied where a directive says the same.
_REPEATED_TEXT = {"conflictReason", "instruction", "message", "log"}
_REPEATED_LISTS = {"nextCommands"}
_DETAIL_LISTS = {"hunks", "causedBy", *_REPEATED_LISTS}
# The paths and changes that the verdict is about. Other lists are cut before these.
_MAIN_LISTS = {"conflicts", "affectedFiles", "files", "changes", "branches", "entries", "tasks", "landings"}
_MAIN_LISTS |= {"plans", "land", "wait", "checks", "conflictedPaths", "resolvedFiles"}
# What is left of a list's item when there is room only to name it.
_NAMING_KEYS = {"id", "filePath", "path", "line", "name", "branch", "worktree", "base", "a", "b", "blockedBy"}
_NAMING_KEYS |= {"status", "state", "verdict", "removed", "kind", "resolvedBy", "findings", *_MAIN_LISTS}
_LONGEST_LIST = 1000  # no longer one could fit


@dataclass(frozen=True)
class _Limits:
    """The defaults are the mildest form of a brief report."""

    file_text: int = 0
    keeps_repeats: bool = False
    prose: int = 2000
    log: int = 1500
    details: int = 3
    other_items: int = _LONGEST_LIST
    # Of a main list: inside another list's item, and elsewhere.
    inner_items: int = _LONGEST_LIST
    main_items: int = _LONGEST_LIST
    keeps_inner_directives: bool = True
    keeps_directive: bool = True
    only_names: bool = False
    prompt: int = BRIEF_LIMIT


class CutReport(NamedTuple):
    data: dict[str, Any]
    # The same, except that a list's items have all their keys even where `data` only names them.
    with_every_key: dict[str, Any]


def fit_json(data: dict[str, Any], limit: int, rest: str, encode: Callable[[Any], str] = to_json_text) -> str:
    """As much of `data` as can be encoded in `limit` bytes. `rest` tells the reader how to get the whole report."""
    text = encode(data)
    steps = _steps_to_fit()
    while len(text.encode()) > limit:
        limits = next(steps, None)
        if not limits:
            return encode({"status": data.get("status"), "cut": f"Too large to give here. {rest}"})
        text = encode(_Cutter(limits).cut_report(data, rest).data)
    return text


def brief_json(data: dict[str, Any], rest: str, limit: int = BRIEF_LIMIT) -> CutReport:
    """Even a report that would fit loses its files' text, and whatever it says twice."""
    for limits in _steps_to_be_brief(data):
        brief = _Cutter(limits).cut_report(data, rest)
        if len(to_json_text(brief.data).encode()) <= limit:
            break
    return brief


def _steps_to_fit() -> Iterator[_Limits]:
    for file_text in (20_000, 2_000, 400, 0):
        limits = _Limits(file_text, keeps_repeats=True, log=max(file_text, 2000), details=_LONGEST_LIST)
        yield limits
    limits = replace(limits, keeps_inner_directives=False)
    for items in (_LONGEST_LIST, 200, 50, 20, 5, 1, 0):
        limits = replace(limits, details=items, other_items=items, inner_items=items, main_items=items)
        yield limits
    yield replace(limits, keeps_directive=False)


def _steps_to_be_brief(data: dict[str, Any]) -> Iterator[_Limits]:
    limits = _Limits()
    yield limits
    limits = replace(limits, prose=400, log=500, details=1)
    yield limits
    limits = replace(limits, keeps_inner_directives=False)
    yield limits
    if data.get(_DIRECTIVE):  # it says more than the lists beside it
        yield replace(limits, other_items=20)
        yield replace(limits, other_items=5, details=0)
        yield replace(limits, other_items=5, details=0, only_names=True)
    limits = replace(limits, keeps_directive=False, prose=200, log=200, details=0)
    yield limits
    yield replace(limits, other_items=50)
    limits = replace(limits, only_names=True)
    for items in _shrinking(down_to=3):
        limits = replace(limits, other_items=items)
        yield limits
    for items in _shrinking(down_to=1):
        limits = replace(limits, inner_items=items)
        yield limits
    for items in _shrinking(down_to=1):  # a report's exit status may depend on a list not being empty
        limits = replace(limits, main_items=items, other_items=min(items, 3))
        yield limits
    # A task that was taken is in the queue no more, so its prompt goes last of all.
    for prompt in (8000, 4000, 1000):
        yield replace(limits, prompt=prompt)


def _shrinking(down_to: int) -> Iterator[int]:
    items = _LONGEST_LIST
    while items > down_to:
        yield items
        items = items * 9 // 10
    yield down_to


class _Cutter:
    """Cuts one report to these limits, and counts what it leaves out."""

    def __init__(self, limits: _Limits) -> None:
        self._limits = limits
        self._left_out: Counter[str] = Counter()
        self._instructions: set[str] = set()
        self._has_cut_a_directive = False

    def cut_report(self, data: dict[str, Any], rest: str) -> CutReport:
        cut = self._cut_object(data, directive="", is_inner=False)
        shown = _only_names(cut, is_item=False) if self._limits.only_names else cut
        if shown == data:
            return CutReport(data, data)
        note = {"cut": f"{self._summary()} {rest}"}
        return CutReport(shown | note, cut | note)

    def _summary(self) -> str:
        said = ["Left out: file text, and text said twice."]
        if self._limits.keeps_repeats:
            said = [f"Cut for size to {self._limits.file_text:,} characters of each file's text."]
        if self._left_out:
            said.append(f"Not listed: {', '.join(f'{number:,} of {key}' for key, number in self._left_out.items())}.")
        if self._limits.only_names:
            said.append("A list's items keep only the keys that name them.")
        if self._has_cut_a_directive:
            said.append("`--format task` prints a directive whole; `pre-push --format task` that of one change.")
        return " ".join(said)

    def _cut_object(self, whole: dict[str, Any], directive: str, *, is_inner: bool) -> dict[str, Any]:
        """`directive` is the nearest one that is shown whole, and so need not be repeated."""
        own = whole.get(_DIRECTIVE)
        keeps_own = self._limits.keeps_inner_directives if is_inner else self._limits.keeps_directive
        if own and keeps_own and not self._limits.keeps_repeats:
            directive = own
        cut = {key: self._cut(key, value, directive, is_inner=is_inner) for key, value in whole.items()}
        if own and not keeps_own:
            self._has_cut_a_directive = True
            first_line = shorten(own.partition("\n")[0], 200)
            cut[_DIRECTIVE] = f"{first_line} See `cut`."
        if "truncated" in cut and cut != whole:
            cut["truncated"] = True
        return cut

    def _cut(self, key: str, value: Any, directive: str, *, is_inner: bool) -> Any:
        if isinstance(value, str):
            return self._cut_text(key, value, directive)
        if isinstance(value, dict):
            return self._cut_object(value, directive, is_inner=is_inner)
        if isinstance(value, list):
            return self._cut_list(key, value, directive, is_inner=is_inner)
        return value

    def _cut_list(self, key: str, items: list[Any], directive: str, *, is_inner: bool) -> list[Any]:
        if directive and key in _REPEATED_LISTS:
            return []
        kept = items[: self._most_items(key, is_inner=is_inner)]
        if directive and key in _DETAIL_LISTS:  # the directive has the rest
            kept = kept[:1]
        if len(kept) < len(items) and key not in _DETAIL_LISTS:
            self._left_out[key] += len(items) - len(kept)
        if key == "hunks":
            return [self._cut_hunk(hunk) for hunk in kept]
        return [self._cut(key, item, directive, is_inner=True) for item in kept]

    def _cut_hunk(self, hunk: dict[str, Any]) -> dict[str, Any]:
        """Here `branch` is file text. Elsewhere it is a name."""
        return hunk | {side: hunk[side][: self._limits.file_text] for side in _HUNK_TEXT & hunk.keys()}

    def _most_items(self, key: str, *, is_inner: bool) -> int:
        limits = self._limits
        if key in _DETAIL_LISTS:
            return limits.details
        if key not in _MAIN_LISTS:
            return limits.other_items
        if is_inner and key not in ("land", "wait"):  # those two name changes, not one change's paths
            return limits.inner_items
        return limits.main_items

    def _cut_text(self, key: str, text: str, directive: str) -> str:
        if key in _FILE_TEXT:
            return text[: self._limits.file_text]
        if self._is_repeated(key, text, directive):
            return ""
        if key == "log":  # its end says what failed
            return text[-self._limits.log :]
        if key == "prompt":
            return shorten(text, self._limits.prompt)
        if key in _PROSE:
            return shorten(text, self._limits.prose)
        return text

    def _is_repeated(self, key: str, text: str, directive: str) -> bool:
        if self._limits.keeps_repeats or key not in _REPEATED_TEXT:
            return False
        if key == "instruction":
            if directive or text in self._instructions:  # a directive says what to do in its own words
                return True
            self._instructions.add(text)
        return bool(directive) and text.strip()[-200:] in directive


def _only_names(value: Any, *, is_item: bool) -> Any:
    if isinstance(value, list):
        return [_only_names(item, is_item=True) for item in value]
    if not isinstance(value, dict):
        return value
    if is_item:
        value = {key: each for key, each in value.items() if key in _NAMING_KEYS and each not in (None, [])}
    return {key: _only_names(each, is_item=False) for key, each in value.items()}
