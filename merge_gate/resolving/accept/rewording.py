"""Tells a line that was reworded from one that is gone. Only what the answer itself wrote can be a rewording."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from merge_gate.model.line_counts import token_counts

Tokens = Counter[bytes]

# A formatter adds and removes these, so they are no part of what a line says.
_LAYOUT = frozenset(bytes([sign]) for sign in b"()[]{},;'\"`\\.:")
_COMMENT = re.compile(rb"(^\s*|\s)(#(?![\[!\d])|//|/\*|<!--).*|^\s*(--\s|;).*")
_MOST_COMPARED = 50


@lru_cache(maxsize=1 << 14)
def _tokens(line: bytes) -> Tokens:
    return token_counts(line.replace(b"_", b" "))


@lru_cache(maxsize=1 << 14)
def meaning_of(line: bytes) -> Tokens:
    """Its words and operators."""
    return Counter({token: total for token, total in _tokens(line).items() if token not in _LAYOUT})


def _meaning_of_all(lines: Iterable[bytes]) -> Tokens:
    return Counter(token for line in lines for token in meaning_of(line).elements())


def _likeness(first: bytes, second: bytes) -> float:
    one, other = _tokens(first), _tokens(second)
    return 2 * (one & other).total() / (one.total() + other.total())


class Texts:
    """Finds, among many texts, those that share a line's rarest words."""

    def __init__(self, texts: Iterable[bytes]) -> None:
        self._by_word: defaultdict[bytes, list[bytes]] = defaultdict(list)
        for text in dict.fromkeys(texts):
            for word in meaning_of(text):
                self._by_word[word].append(text)

    def near(self, line: bytes) -> Iterator[bytes]:
        seen: set[bytes] = set()
        for texts in sorted((self._by_word.get(word, []) for word in meaning_of(line)), key=len):
            for text in texts:
                if len(seen) == _MOST_COMPARED:
                    return
                if text not in seen:
                    seen.add(text)
                    yield text

    def like(self, line: bytes) -> list[bytes]:
        """Those that share at least half of their words and signs with it, the closest first."""
        likeness = {text: _likeness(line, text) for text in self.near(line)}
        return sorted((text for text in likeness if likeness[text] >= 0.5), key=lambda text: -likeness[text])

    def closest(self, line: bytes) -> bytes:
        return next(iter(self.like(line)), b"")


class Written:
    """The lines that an answer has and was not given, in runs of neighbours."""

    def __init__(self, runs: Sequence[Sequence[bytes]]) -> None:
        self.lines = Texts(line for run in runs for line in run)
        self.passages = Texts(b"\n".join(run) for run in runs)
        self.stripped = Counter(line.strip() for run in runs for line in run)


class Edit(NamedTuple):
    """What a side did to one file."""

    removed: Collection[bytes]
    added: Collection[bytes]


class Rewordings:
    """For the lines that one side added to one file."""

    def __init__(self, written: Written, here: Collection[bytes], own: Edit, other: Edit | None) -> None:
        """`here` are the lines written in this file. Where `other` is not known, any may be the other side's."""
        self._written = written
        self._here = here
        self._replaced = Texts(own.removed)
        self._added = Texts(own.added)
        self._rivals = Texts(other.added) if other else None
        # A word that the other side took out, as by renaming, is rightly taken out of this side's lines too.
        self._retired = _meaning_of_all(other.removed) - _meaning_of_all(other.added) if other else Counter()
        self._used: Counter[bytes] = Counter()

    def has(self, line: bytes) -> bool:
        if self._written.stripped[line.strip()]:
            return True
        old = self._replaced.closest(line)
        return self._is_carried(line, old) or self._is_adapted(line, old)

    def _is_carried(self, line: bytes, old: bytes) -> bool:
        """Whether the side's edit, from `old` to `line`, was made in a written passage."""
        brought = meaning_of(line) - meaning_of(old)
        if brought:
            passages = (meaning_of(_as_code_if(line, text)) for text in self._written.passages.near(line))
            return any(brought <= passage and _shares_half(line, passage) for passage in passages)
        # The side may have only spread the old line over several.
        parts = [text for text in self._added.near(old) if meaning_of(text) <= meaning_of(old)]
        taken = meaning_of(old) - _meaning_of_all(parts)
        texts = [*self._written.lines.like(line), *self._written.passages.near(line)]
        kept = (meaning_of(_as_code_if(line, text)) for text in texts)
        return any(_shares_half(line, each) and not (taken and meaning_of(old) <= each) for each in kept)

    def _is_adapted(self, line: bytes, old: bytes) -> bool:
        """Whether a written line is like it, with a word of its own for each of the side's that it lacks."""
        if self._rivals is None:
            return False
        for text in self._written.lines.like(line):
            new = _as_code_if(line, text)
            rival = self._rivals.closest(new)
            if self._used[text] >= self._written.stripped[text.strip()] or not new.strip():
                continue
            if any(_follows(new, other, line) for other in (rival, old)):
                continue
            brought = meaning_of(line) - meaning_of(old)
            if text not in self._here and not brought & meaning_of(new):
                continue  # in another file, likeness alone may be chance
            lacking = brought - meaning_of(new) - self._retired
            own = meaning_of(new) - meaning_of(line) - meaning_of(rival)
            if lacking.total() <= own.total():
                self._used[text] += 1
                return True
        return False


def _shares_half(line: bytes, tokens: Tokens) -> bool:
    return 2 * (meaning_of(line) & tokens).total() >= meaning_of(line).total()


def _follows(new: bytes, other: bytes, line: bytes) -> bool:
    """Whether `new` has all in which `other` differs from `line`, and nothing in which `line` differs."""
    of_other = meaning_of(other) - meaning_of(line)
    of_line = meaning_of(line) - meaning_of(other)
    shared = meaning_of(line) & meaning_of(other)
    beyond = meaning_of(new) - shared
    return bool(of_other) and of_other <= beyond and not of_line & beyond


def _as_code_if(line: bytes, text: bytes) -> bytes:
    """The text without its comments, unless the line has one. Code that is commented out is gone."""
    if not _COMMENT.search(line):
        return b"\n".join(_COMMENT.sub(b"", each) for each in text.split(b"\n"))
    if _COMMENT.sub(b"", line).strip():
        return b"\n".join(each for each in text.split(b"\n") if _COMMENT.sub(b"", each).strip())
    return text
