"""Whether two routes, globs or regular expressions can match one text, so that their order decides."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, product

# Wildcards, as characters that no pattern holds.
_ONE = "\x01"  # one character, other than a slash
_REST_OF_PART = "\x02"  # any number of those
_ANYTHING = "\x03"
_REPEATING = (_REST_OF_PART, _ANYTHING)

_ANY_PATH = re.compile(r"<path:\w+>|\{(\*+\w*|\w+(\.\.\.|:path|:\.[*+]))\}|\[+\.\.\.\w+\]+|:\w+[*+]|(?<=/)\*\w+|\*+")
_PARAMETER = re.compile(r"(?<=/)[:$]\w+(\([^)]*\))?\??|\{[^{}]*\}|<[^<>]*>|\[[^][]*\]")
_REGEX_WILDCARD = re.compile(r"(\((\\.|[^()\\])*\)|\[[^]]*\]|\\[dwsDWS]|(?<!\\)\.)[*+?]*|(\\.|[^\\])[*+?]")


def any_shadows(first: Iterable[str], second: Iterable[str]) -> bool:
    """Whether one of each can match one text, as `/users/:id` and `/users/me` can, or `@/*` and `@/lib/db`."""
    one, other = _by_start(first), _by_start(second)
    # Only patterns that start alike can overlap, which spares comparing each with each.
    for longer, shorter in ((one, other), (other, one)):
        for start, globs in longer.items():
            for length in range(len(start) + 1):
                if any(_overlap(*pair) for pair in product(globs, shorter.get(start[:length], ()))):
                    return True
    return False


def _by_start(patterns: Iterable[str]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for glob in map(_as_glob, chain.from_iterable(map(_alternatives, patterns))):
        found[re.split(f"[{_ONE}-{_ANYTHING}]", glob)[0]].add(glob)
    return found


def _alternatives(pattern: str) -> list[str]:
    """Of its first `{js,ts}`. Any further one counts as a parameter."""
    found = re.search(r"\{([\w.-]*(?:,[\w.-]*)+)\}", pattern)
    if not found:
        return [pattern]
    return [pattern[: found.start()] + choice + pattern[found.end() :] for choice in found[1].split(",")]


def _as_glob(pattern: str) -> str:
    """With our own wildcards. It may match more than the pattern does, but never less."""
    if pattern.startswith("^") or pattern.endswith("$"):
        return _regex_as_glob(pattern)
    glob = _ANY_PATH.sub(_ANYTHING, pattern.replace("**/", "*"))
    glob = _PARAMETER.sub(_ONE + _REST_OF_PART, glob)
    return glob.removesuffix("/") or glob


def _regex_as_glob(pattern: str) -> str:
    glob = _REGEX_WILDCARD.sub(_ANYTHING, pattern.removeprefix("^").removesuffix("$"))
    if re.search(r"(?<!\\)[|()]", glob):
        return _ANYTHING
    if not pattern.startswith("^"):
        glob = _ANYTHING + glob
    if not pattern.endswith("$"):
        glob += _ANYTHING
    return glob.replace("\\", "").removesuffix("/")


def _overlap(first: str, second: str) -> bool:
    """Walks through both at once, in every way that their wildcards allow."""
    waiting = [(0, 0)]
    seen = set()
    while waiting:
        place = waiting.pop()
        if place in seen:
            continue
        seen.add(place)
        in_first, in_second = place
        one, other = first[in_first : in_first + 1], second[in_second : in_second + 1]
        if not one and not other:
            return True
        if one in _REPEATING:
            waiting.append((in_first + 1, in_second))
        if other in _REPEATING:
            waiting.append((in_first, in_second + 1))
        if one and other and (_takes(one, other) or _takes(other, one)):
            waiting.append((in_first + (one not in _REPEATING), in_second + (other not in _REPEATING)))
    return False


def _takes(wanted: str, character: str) -> bool:
    if wanted in (_ONE, _REST_OF_PART):
        return character != "/"
    return wanted in (character, _ANYTHING)
