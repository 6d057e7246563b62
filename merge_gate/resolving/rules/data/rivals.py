"""Why two sides' changes to a mapping may not stand together, although their keys differ."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import product
from posixpath import basename
from typing import NamedTuple

from merge_gate.resolving.rules.claims import CLAIM_ONE_THING, Claims, Slot, claim_one_thing, one_spelling, words_of
from merge_gate.resolving.rules.keyed.settling import Format, Scalar
from merge_gate.resolving.rules.patterns import any_shadows
from merge_gate.resolving.rules.text import TextConflict, Undecided

_ORDER_DECIDES = "The sides added keys to a mapping in which their order decides."
_EXCLUDE_EACH_OTHER = "The sides set keys that may exclude, or depend on, each other."

_TRANSLATIONS = re.compile(
    r"(?i)(^|[/_.-])(i18n|l10n|intl|lang(uage)?s?|locales?|translations?)[/_.-]|\.(ftl|strings|arb)$"
    r"|(^|/)(en|de|fr|es|it|pt|nl|ru|ja|zh|ko)([-_][a-z]+)?(/[^/]+|\.\w+)$|(^|/)(messages|strings)[^/]*$"
)
# The keys of these are names that somebody chose, such as those of packages, so their words mean nothing.
_OF_FREE_NAMES = re.compile(r"(?i).*dependencies|require(-dev)?|(dev-)?packages|overrides|resolutions|catalog|scripts")
_IN_ORDER = re.compile(
    r"(?i)middlewares?|plugins|steps|stages|processors|interceptors|transforms?|loaders|firewalls|fallbacks?"
)
# The first key that starts the request wins.
_BY_PREFIX = re.compile(r"(?i)prox(y|ies)|alias(es)?|(path)?rewrites?|redirects|mounts?|locations")
_PATTERN = re.compile(r"\*|^([A-Z]+ +)?/|^\^|\$$")
_VERSION_RANGE = re.compile(r"[<>]=? ?\d")

# Keys that differ only in these words say opposite things, or one thing in two ways.
_NEGATES = {"ignore", "exclude", "except", "no", "not", "skip", "without", "disable", "disabled", "deny", "block"}
_AFFIRMS = {"include", "only", "with", "enable", "enabled", "allow", "min", "max", "minimum", "maximum"}
_FROM_ELSEWHERE = {"file", "from", "ref"}
# Between the commas: a choice between ways to say one thing, or a pair that must agree.
_CHOICES = """
    uses run, uses steps, uses runs-on, rules only except, script trigger, command shell,
    git path registry workspace url, branch tag rev, workspace version, image build,
    network_mode networks, network_mode ports, network_mode links, container_name scale,
    oneOf anyOf allOf type, enum const, schema content, example examples, value externalValue,
    httpGet exec tcpSocket grpc, minAvailable maxUnavailable, outFile outDir, main exports, whitelist blacklist,
    allowlist denylist blocklist, url sha256 checksum integrity, version sha256 checksum integrity
"""
# They stand for all of their mapping, or bring in keys that the other side's would override.
_REPLACES_SIBLINGS = {"$ref", "<<"}
_REFERENCE = re.compile(r"(?:\$\{?|%\(|\{ *)([\w.-]+)")
_LABEL = re.compile(r"(?i)([a-z]{1,4}[-_]?)?(\d+)(?![^\W_])")

Data = Mapping[str, object]


def why_keys_are_rivals(form: Format, conflict: TextConflict) -> str | None:
    try:
        branch, remote = form.data(conflict.branch), form.data(conflict.remote)
        ancestor = form.data(conflict.ancestor) if conflict.ancestor.strip() else {}
    except Undecided:
        return None
    for mapping in _changed_by_both((), branch, ancestor, remote):
        if reason := _why_rivals(mapping, conflict.path):
            return reason
    return None


class _Mapping(NamedTuple):
    """The three versions of one mapping, which stands under the keys of `path`."""

    path: Slot
    branch: Data
    ancestor: Data
    remote: Data

    @property
    def name(self) -> str:
        return self.path[-1] if self.path else ""

    @property
    def each_way(self) -> tuple[tuple[Data, Data], tuple[Data, Data]]:
        return (self.branch, self.remote), (self.remote, self.branch)

    def added(self, side: Data, other: Data) -> list[str]:
        return [key for key in side if key not in self.ancestor and key not in other]

    def changed(self, side: Data, other: Data) -> list[str]:
        """The keys to which only this side gave their value, new ones too."""
        return [key for key, value in side.items() if value not in (self.ancestor.get(key, ...), other.get(key, ...))]


def _changed_by_both(path: Slot, branch: object, ancestor: object, remote: object) -> Iterator[_Mapping]:
    if not isinstance(branch, dict) or not isinstance(remote, dict) or ancestor in (branch, remote):
        return
    before = ancestor if isinstance(ancestor, dict) else {}
    yield _Mapping(path, branch, before, remote)
    for key, value in branch.items():
        if key in remote and value != remote[key]:
            yield from _changed_by_both((*path, key), value, before.get(key), remote[key])


def _why_rivals(mapping: _Mapping, path: str) -> str | None:
    by_branch, by_remote = (mapping.added(*way) for way in mapping.each_way)
    if _OF_FREE_NAMES.fullmatch(mapping.name):
        return CLAIM_ONE_THING if _spell_one_key(by_branch, by_remote) else None
    if _TRANSLATIONS.search(path):
        # Two messages may well have one text, and their keys may be any words.
        return CLAIM_ONE_THING if _values_claim_one_thing(mapping, only=r"[A-Z]*-?\d+") else None
    if by_branch and by_remote and _order_decides(mapping, basename(path), by_branch, by_remote):
        return _ORDER_DECIDES
    if _spell_one_key(by_branch, by_remote) or _values_claim_one_thing(mapping):
        return CLAIM_ONE_THING
    if _items(by_branch) & _items(by_remote) - _items(mapping.ancestor):
        return CLAIM_ONE_THING
    if _exclude_each_other(mapping) or any(_refers_to_a_new_key(mapping, *way) for way in mapping.each_way):
        return _EXCLUDE_EACH_OTHER
    return None


def _spell_one_key(by_branch: list[str], by_remote: list[str]) -> bool:
    """Many programs read `LOG_LEVEL`, `log-level` and `logLevel` as one key."""
    first, second = (
        {re.sub(r"(?<=\w)[-_](?=\w)", "", one_spelling(key).lower()) for key in keys} for keys in (by_branch, by_remote)
    )
    return bool(first & second)


def _items(keys: Iterable[str]) -> set[str]:
    """Of a list that is written as flat keys: `servers[1]` of `servers[1].host`, or `SERVER_1` of `SERVER_1_HOST`."""
    return {found[0] for key in keys if (found := re.match(r".+?(\[\d+\]|[._]\d+(?=[._]))", key))}


def _order_decides(mapping: _Mapping, file_name: str, by_branch: list[str], by_remote: list[str]) -> bool:
    added = by_branch + by_remote
    if _IN_ORDER.fullmatch(mapping.name) and not file_name.lower().endswith(".toml"):  # TOML's tables have no order
        return True
    if _are_conditions(mapping.path, added) or any(map(_VERSION_RANGE.match, added)):
        return True
    if _BY_PREFIX.fullmatch(mapping.name) or (not mapping.path and "proxy" in file_name):
        return any_shadows([key + "*" for key in by_branch], [key + "*" for key in by_remote])
    return any(map(_PATTERN.search, added)) and any_shadows(by_branch, by_remote)


def _are_conditions(path: Slot, keys: Collection[str]) -> bool:
    """Node.js takes the first condition of a package's `exports` or `imports` that fits."""
    is_inside = "exports" in path or ("imports" in path and any(name.startswith("#") for name in path))
    return is_inside and not all(key.startswith(".") for key in keys)


def _values_claim_one_thing(mapping: _Mapping, only: str = "(?s).*") -> bool:
    """An old entry counts too, with the values that one side changed in it."""
    wanted = re.compile(only)
    sides = []
    for side, other in mapping.each_way:
        entries = []
        for key in mapping.changed(side, other):
            known = {leaf for data in (mapping.ancestor, other) if key in data for leaf in _leaves(key, data[key])}
            new = [leaf for leaf in _leaves(key, side[key]) if leaf not in known and wanted.fullmatch(leaf[1])]
            entries.append(_claims(mapping.name, new))
        sides.append(entries)
    if not all(sides):
        return False
    old = [_claims(mapping.name, list(_leaves(key, value))) for key, value in mapping.ancestor.items()]
    return claim_one_thing(old, sides[0], sides[1])


def _claims(parent: str, leaves: list[tuple[Slot, str]]) -> Claims:
    claims: defaultdict[Slot, tuple[str, ...]] = defaultdict(tuple)
    for slot, value in leaves:
        claims[parent, *slot] += (value,)
    return claims


def _leaves(key: str, value: object) -> Iterator[tuple[Slot, str]]:
    """An entry's literal values, each under every slot in which it may meet another entry's."""
    if label := _LABEL.match(key):  # "0007-add-carts", "E104_EXPIRED"
        yield ("key's label", label[1] or ""), label[2]
    for slot, literal in _literals((), value):
        yield slot, literal
        if re.fullmatch(r"[A-Z]*-?\d+", literal):
            # `WEB_PORT` meets `ADMIN_PORT`, and one group's codes meet another's.
            yield ("last word", *words_of(slot[-1] if slot else key)[-1:]), literal
            if slot and literal[-3:].isdigit() and len(literal) >= 3:
                yield ("any field",), literal


def _literals(slot: Slot, value: object) -> Iterator[tuple[Slot, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _literals((*slot, key), inner)
    elif isinstance(value, list | tuple):
        for item in value:
            for inner_slot, literal in _literals(slot, item):
                # A step's name or id need only differ from the other steps of its own list.
                if inner_slot == slot or inner_slot[-1] not in ("name", "id", "key"):
                    yield inner_slot, literal
    elif isinstance(value, Scalar):
        yield slot, value.text
    else:
        yield slot, str(value)


def _exclude_each_other(mapping: _Mapping) -> bool:
    by_branch, by_remote = (set(mapping.changed(*way)) for way in mapping.each_way)
    by_branch, by_remote = by_branch - by_remote, by_remote - by_branch
    if not by_branch or not by_remote:
        return False
    if (by_branch | by_remote) & _REPLACES_SIBLINGS - mapping.ancestor.keys():
        return True
    for names in _CHOICES.split(","):
        choice = set(names.split())
        # Two old keys are known to stand together, unless one is the other's checksum.
        pairs = product(by_branch & choice, by_remote & choice)
        if any("checksum" in choice or not mapping.ancestor.keys() >= set(pair) for pair in pairs):
            return True
    return bool(set(map(_subject, by_branch)) & set(map(_subject, by_remote)) - {None})


def _subject(key: str) -> tuple[str, ...] | None:
    """The same for `branches` and `branches-ignore`, `min_size` and `max_size`, `TOKEN` and `TOKEN_FILE`."""
    words = words_of(key)
    if not words or not key.isascii():
        return None
    if len(words) > 1 and words[-1] in _FROM_ELSEWHERE:
        words.pop()
    return tuple(word for word in words if word not in _NEGATES and word not in _AFFIRMS)


def _refers_to_a_new_key(mapping: _Mapping, side: Data, other: Data) -> bool:
    """As `URL=${HOST}/api` or `dynamic = ["version"]` does. It was written for a file without that key."""
    new_keys = set(mapping.added(other, side))
    for key in mapping.changed(side, other):
        old = {literal for _, literal in _literals((), mapping.ancestor.get(key))}
        for slot, literal in _literals((), side[key]):
            names = _REFERENCE.findall(literal)
            if not slot and isinstance(side[key], list):
                names.append(literal)
            if literal not in old and not new_keys.isdisjoint(names):
                return True
    return False
