"""Whether two new entries claim one thing, such as a number, a port, a key binding or a route.

Each side is sound alone, and their names differ, so nothing else would notice that only one of them can have it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Literal

from merge_gate.resolving.rules.patterns import any_shadows

CLAIM_ONE_THING = "New entries of both sides claim one thing, such as a number, a name or a route."

# Where a value stands in an entry, as the names on the way to it: `("server", "port")`. The entry's own value is `()`.
Slot = tuple[str, ...]
# One entry's literal values, without their quotes. A slot that holds a list has a tuple of them.
Claims = Mapping[Slot, str | tuple[str, ...]]

# The last word of a slot whose values tell entries apart, whatever they look like.
_IDENTIFIES = re.compile(
    r"id|uuid|guid|code|errno|port|number|no|num|index|order|position|slot|bit|pin|key|shortcut|hotkey|(key)?binding"
    r"|accelerator|short|alias(es)?|prefix|slug|route|endpoint|permalink|name|ip|address|subnet|(host|table)name"
)
_HOLDS_VERSIONS = re.compile(r"version|\w*dependencies|deps|require|engine|since")
# A word of a slot whose values measure something, so that two entries may well agree.
_MEASURES = re.compile(
    r"date|year|timeout|delay|interval|ttl|retry|retries|max|min|maximum|minimum|limit|size|length|width|height"
    r"|count|second|minute|hour|day|ms|default|example|replica|pr|issue|price"
)
# The last word of a slot whose words sort entries into groups.
_GROUPS = re.compile(
    r"type|kind|status|state|level|mode|format|group|category|tag|role|owner|author|team|image|on|in|license|shell"
    r"|need|restart|language|method|severity"
)
_NO_CLAIM = re.compile(
    r"(?i)|true|false|yes|no|on|off|null|none|nil|~|-|n/a|\d{4}-\d\d-\d\d.*|change[-_]?me|x{3,}|todo|<\w{4,}>"
)
_VERSION = re.compile(r"[\^~<>=v ]*\d+(\.(\d+|[x*])){1,2}([-+,a-z ].*)?|[\^~<>=]+ ?\d+|v\d+|\*|latest")
_ONE_REPEAT_IN = 10  # an alias or two do not show that values may be shared


_Kind = Literal["number", "code", "address", "keys", "letter", "route", "word", "text"]
# A value is of the first kind that fits it, or else text.
_KINDS: dict[_Kind, str] = {
    "number": r"-?\d[\d_]*|0[xXbBoO][\da-fA-F_]+|1 ?<< ?\d+",
    "code": r"[A-Z][A-Z_-]*\d{2,}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}",
    "address": r"(\w+://)?[\w.-]*:\d{2,5}(/\w*)?|\d+(\.\d+){3}(/\d+)?",
    "keys": (
        r"(?i)((ctrl|control|cmd|command|alt|option|shift|meta|super|mod|cmdorctrl)[-+] ?)+\S+( \S+)?"
        r"|<?[cma]-\w>?|<leader>\S+|f\d\d?"
    ),
    "letter": r"-?[a-zA-Z]",
    "route": r"([A-Z]+ +)?/\S*",
    "word": r"[a-z_][\w.:/-]*|[A-Z][A-Z\d_]{2,}",
}


def claim_one_thing(old: Sequence[Claims], branch: Sequence[Claims], base: Sequence[Claims]) -> bool:
    """`old` are the siblings that were there before. The others are what only that side added beside them."""
    in_old, in_branch, in_base = _by_slot(old), _by_slot(branch), _by_slot(base)
    for slot in in_branch.keys() & in_base.keys():
        if _claim_one_value(slot, in_old[slot], in_branch[slot], in_base[slot]):
            return True
    return False


def _by_slot(entries: Iterable[Claims]) -> defaultdict[Slot, list[str]]:
    values: defaultdict[Slot, list[str]] = defaultdict(list)
    for entry in entries:
        for slot, value in entry.items():
            listed = (value,) if isinstance(value, str) else value
            values[slot] += {
                one_spelling(_claimed_part(slot, each)) for each in listed if not _NO_CLAIM.fullmatch(each)
            }
    return values


def _claimed_part(slot: Slot, value: str) -> str:
    """Of a published port such as "8080:80", only the host's."""
    published = re.fullmatch(r"(?:[\d.]+:)?(\d+):\d+(/\w+)?", value)
    if published and "ports" in slot:
        return published[1]
    return value


def one_spelling(value: str) -> str:
    """Of a number or a key binding. Any other value stays as it is."""
    kind = _kind_of(value)
    if kind == "keys":
        *held, key = re.split(r" ?[-+] ?(?=.)", value.lower())
        return "+".join([*sorted(held), key])
    if kind == "number" and re.fullmatch(r"0[xX][\da-fA-F]{1,16}", value):
        return str(int(value, 16))
    if kind == "number":
        return value.replace("_", "").lstrip("0") or "0"
    return value


@lru_cache(maxsize=1 << 14)
def _kind_of(value: str) -> _Kind:
    for kind, pattern in _KINDS.items():
        if re.fullmatch(pattern, value):
            return kind
    return "text"


def _claim_one_value(slot: Slot, old: list[str], branch: list[str], base: list[str]) -> bool:
    contested = {value for value in set(branch) & set(base) if not _VERSION.fullmatch(value)}
    if any_shadows(_of_kind("route", branch), _of_kind("route", base)):
        contested.update(_of_kind("route", branch))
    if not contested:
        return False
    words = words_of(" ".join(slot))
    if words[-2:] in (["status", "code"], ["http", "code"]):  # many errors and routes answer with one
        return False
    if slot and _says(_IDENTIFIES, words_of(slot[-1])[-1:]):
        return _differ(old + branch) and _differ(old + base)
    if _says(_HOLDS_VERSIONS, words) and not _continues_a_series(contested, old, known=1):
        return False
    for kind in set(map(_kind_of, contested)):
        alike, values = _of_kind(kind, old), _of_kind(kind, contested)
        if not _differ(alike + _of_kind(kind, branch)) or not _differ(alike + _of_kind(kind, base)):
            continue
        if _continues_a_series(values, alike):
            return True
        is_shared = _says(_MEASURES, words) or (kind == "word" and _says(_GROUPS, words[-1:]))
        if not is_shared and _tells_apart(kind, values, alike, len(old)):
            return True
    return False


def _continues_a_series(contested: Iterable[str], old: list[str], known: int = 2) -> bool:
    """As 3 does after 1 and 2, or `err.03` after `err.01` and `err.02`, whatever the slot is called."""
    numbers = set(map(_numbered, old))
    for prefix, number in filter(None, map(_numbered, contested)):
        if all((prefix, earlier) in numbers for earlier in range(number - known, number)):
            return True
    return False


def _numbered(value: str) -> tuple[str, int] | None:
    found = re.fullmatch(r"([^\d\s]*)(\d{1,18})", value)
    return (found[1], int(found[2])) if found else None


def _of_kind(kind: _Kind, values: Iterable[str]) -> list[str]:
    return [value for value in values if _kind_of(value) == kind]


def _tells_apart(kind: _Kind, contested: list[str], alike: list[str], siblings: int) -> bool:
    """Whether enough old values are `alike` in kind to show that each entry is meant to have its own."""
    match kind:
        case "code" | "keys":
            return True
        case "route":
            # With no method or parameter, it may be a folder.
            return bool(alike) or any(re.search(r"/[:{<*]|^[A-Z]", value) for value in contested)
        case "address" | "letter":
            return bool(alike)
        case "word":
            return len(alike) == siblings >= 2
        case "number":
            if len(alike) == siblings == 1:
                # One old number is little to go by.
                return any(len(value) == len(alike[0]) for value in contested)
            if len(alike) == siblings:
                return bool(alike)
            # Among settings of all kinds, only numbers of one size are a series. 0 and 1 are switches.
            sizes = Counter(map(len, alike))
            return any(sizes[len(value)] >= 2 and value not in ("0", "1") for value in contested)
        case "text":
            return False


def _differ(values: Sequence[str]) -> bool:
    repeats = len(values) - len(set(values))
    return repeats * _ONE_REPEAT_IN <= len(values)


def words_of(name: str) -> list[str]:
    """Of a name in any case: `httpPort`, `HTTP_PORT` or `http-port`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def _says(pattern: re.Pattern[str], words: Iterable[str]) -> bool:
    return any(pattern.fullmatch(word) or pattern.fullmatch(word.removesuffix("s")) for word in words)
