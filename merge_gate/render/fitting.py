"""Cuts a report to a size limit. It stays valid JSON of the same shape, and says that it was cut."""

from collections.abc import Callable
from typing import Any

from merge_gate.model.text import shorten
from merge_gate.render.quoting import to_json_text

# (characters of file text, items of a list), tried in this order.
_STEPS = ((20_000, 1000), (2_000, 1000), (400, 200), (0, 200), (0, 50), (0, 20), (0, 5), (0, 1), (0, 0))
_FILE_TEXT = {"remoteShadowContent", "gitConflictMarkers", "hunks"}
_PROSE_LIMIT = 2_000


def fit_json(data: dict[str, Any], limit: int, rest: str, encode: Callable[[Any], str] = to_json_text) -> str:
    """`data` encoded in at most `limit` bytes. `rest` tells the reader where the uncut report is."""
    text = encode(data)
    if len(text.encode()) <= limit:
        return text
    directive = data.get("taskDirective")
    # The directive is what an agent needs most, so it is cut last.
    for directive_limit in (limit, limit // 3, limit // 30):
        for text_limit, items in _STEPS:
            cut = _cut(data, text_limit, items)
            if directive:
                cut["taskDirective"] = shorten(directive, directive_limit)
            cut["cut"] = (
                f"Cut for size to {text_limit:,} characters of each file's text and {items:,} items a list. {rest}"
            )
            text = encode(cut)
            if len(text.encode()) <= limit:
                return text
    return encode({"status": data.get("status"), "cut": f"Too large to give here. {rest}"})


def _cut(value: Any, text_limit: int, items: int, key: str = "") -> Any:
    if isinstance(value, str):
        return _cut_text(value, text_limit, key)
    if isinstance(value, list):
        return [_cut(item, text_limit, items, key) for item in value[:items]]
    if not isinstance(value, dict):
        return value
    cut = {}
    for name, item in value.items():
        # Inside a hunk every text is file text, even `branch`, which elsewhere is a name.
        inner_key = "hunks" if key == "hunks" else name
        cut[name] = _cut(item, text_limit, items, inner_key)
    if "truncated" in cut and cut != value:
        cut["truncated"] = True
    return cut


def _cut_text(text: str, text_limit: int, key: str) -> str:
    if key in _FILE_TEXT:
        return text[:text_limit]
    limit = max(text_limit, _PROSE_LIMIT)
    if key == "log":  # its end says what failed
        return text[-limit:]
    return shorten(text, limit)
