"""Tells a line that was reworded from one that is gone. Only what the answer itself wrote can be a rewording."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from merge_gate.model.line_counts import token_counts

Tokens = Counter[bytes]

# A formatter adds and removes these, so they are no part of what a line says.
_LAYOUT = frozenset(bytes([sign]) for sign in b"()[]{},;'\"`\\.:")
_COMMENT = re.compile(rb"(^\s*|\s)(#(?![\[!\d])|//|\{?/\*|<!--).*|^\s*(--\s|;).*")
_MOST_COMPARED = 50


@lru_cache(maxsize=1 << 14)
def _tokens(line: bytes) -> Tokens:
    """Each part of a name is a word."""
    return token_counts(re.sub(rb"_|(?<=[a-z])(?=[A-Z])", b" ", line).lower())


@lru_cache(maxsize=1 << 14)
def meaning_of(line: bytes) -> Tokens:
    """Its words and operators."""
    return Counter({token: total for token, total in _tokens(line).items() if token not in _LAYOUT})


def meaning_of_all(lines: Iterable[bytes]) -> Tokens:
    return Counter(token for line in lines for token in meaning_of(line).elements())


def _likeness(first: bytes, second: bytes) -> float:
    one, other = _tokens(first), _tokens(second)
    return 2 * (one & other).total() / (one.total() + other.total())


class Texts:
    """Finds, among many texts, those that share a line's rarest words and signs."""

    def __init__(self, texts: Iterable[bytes]) -> None:
        self._by_word: defaultdict[bytes, list[bytes]] = defaultdict(list)
        for text in dict.fromkeys(texts):
            for word in _tokens(text):
                self._by_word[word].append(text)

    def near(self, line: bytes) -> Iterator[bytes]:
        seen: set[bytes] = set()
        for texts in sorted((self._by_word.get(word, []) for word in _tokens(line)), key=len):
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
        self.passage_of = {line: passage for run in runs for passage in [b"\n".join(run)] for line in run}


class OtherSide(NamedTuple):
    # Its lines in this file.
    removed: Collection[bytes]
    added: Collection[bytes]
    # The words that it took out of all its files, as by renaming. Any line rightly loses those.
    removed_words: Callable[[], Tokens]


class Rewordings:
    """Tells which of the lines that one side added to one file stand in the answer in other words."""

    def __init__(
        self,
        written: Written,
        here: Collection[bytes],
        removed: Iterable[bytes],
        added: Iterable[bytes],
        other: OtherSide | None,
    ) -> None:
        """`here` are the lines written in this file. Where `other` is not known, any may be the other side's."""
        self._written = written
        self._here = here
        self._other = other
        self._replaced = Texts(removed)
        self._added = Texts(added)
        self._others = Texts(other.added if other else ())
        self._others_lines = set(map(_without_spaces, other.added if other else ()))
        self._others_old_lines = set(map(bytes.strip, other.removed if other else ()))
        self._used: Counter[bytes] = Counter()

    def has(self, line: bytes, *, is_in_a_hunk: bool) -> bool:
        if self._written.stripped[line.strip()] or self._was_replaced_again(line):
            return True
        old = self._replaced.closest(line)
        return self._is_carried(line, old) or self._is_adapted(line, old, is_in_a_hunk=is_in_a_hunk)

    def _was_replaced_again(self, line: bytes) -> bool:
        """The other side replaced a line just like it, and the answer has one more of what took its place."""
        successor = self._others.closest(line) if line.strip() in self._others_old_lines else b""
        return bool(self._written.stripped[successor.strip()])

    def _candidates(self, line: bytes, texts: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """Each text, and what of it counts. The other side's line is no rewording, however it is wrapped."""
        for text in texts:
            passage = _as_code_if(line, self._written.passage_of.get(text, text))
            if _without_spaces(passage) not in self._others_lines and (counted := _as_code_if(line, text)).strip():
                yield text, counted

    def _is_carried(self, line: bytes, old: bytes) -> bool:
        """Whether the side's edit, from `old` to `line`, was made in a written passage."""
        brought = meaning_of(line) - meaning_of(old)
        passages = self._written.passages.near(line)
        if brought:
            kept = (meaning_of(text) for _, text in self._candidates(line, passages))
            return any(brought <= each and _shares_half(line, each) for each in kept)
        # The side may have only spread the old line over several.
        parts = [text for text in self._added.near(old) if meaning_of(text) <= meaning_of(old)]
        taken = meaning_of(old) - meaning_of_all(parts)
        kept = (meaning_of(text) for _, text in self._candidates(line, [*self._written.lines.like(line), *passages]))
        return any(_shares_half(line, each) and not (taken and meaning_of(old) <= each) for each in kept)

    def _is_adapted(self, line: bytes, old: bytes, *, is_in_a_hunk: bool) -> bool:
        """Whether a written line is like it. In a hunk it needs a word of its own for each one that it lacks."""
        if not self._other:
            return False
        brought = meaning_of(line) - meaning_of(old)
        for text, new in self._candidates(line, self._written.lines.like(line)):
            of_the_other = self._others.closest(new)
            is_used = self._used[text] >= self._written.stripped[text.strip()]
            if is_used or any(_follows(new, other, line) for other in (of_the_other, old)):
                continue
            lacking = brought - meaning_of(new) - self._other.removed_words()
            own = meaning_of(new) - meaning_of(line) - meaning_of(of_the_other)
            # Brackets alone make any two calls alike, and in another file even a shared word may be chance.
            shared = meaning_of(new) & (meaning_of(line) if text in self._here else brought)
            is_related = shared or (text in self._here and _without_numbers(new) == _without_numbers(line))
            is_edited_in_place = text in self._here and not is_in_a_hunk
            if not lacking or (is_related and (is_edited_in_place or lacking.total() <= own.total())):
                self._used[text] += 1
                return True
        return False


def _without_spaces(text: bytes) -> bytes:
    return re.sub(rb"[\s,]+", b"", text)


def _without_numbers(text: bytes) -> bytes:
    return re.sub(rb"\d+", b"", text)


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
