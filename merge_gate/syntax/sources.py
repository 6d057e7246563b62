"""The files of one tree, as far as a search has read them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from posixpath import basename
from typing import TYPE_CHECKING

from merge_gate.syntax.languages import family_of, read_code

if TYPE_CHECKING:
    from merge_gate.syntax.code import ParsedFile


def whole_word(word: str) -> str:
    """A pattern. It begins with the word itself, which is much faster to search for than a boundary."""
    return rf"{re.escape(word)}(?<![\w$]{re.escape(word)})(?![\w$])"


def _has_word(text: str, word: str) -> bool:
    return word in text and bool(re.search(whole_word(word), text))


@dataclass(frozen=True)
class Sources:
    paths: frozenset[str]
    # Of one family of languages, with its manifests.
    texts: Mapping[str, str]
    # By path and text. The trees of one search share it, since most of their files are the same.
    parsed: dict[tuple[str, str], "ParsedFile | None"] = field(default_factory=dict, compare=False)

    def mentioning(self, *words: str) -> list[str]:
        """The files of code that hold all of these."""
        holding = (path for path, text in self.texts.items() if all(_has_word(text, word) for word in words))
        return [path for path in holding if family_of(path)]

    def named(self, name: str) -> Iterator[tuple[str, str]]:
        """The path and text of each file with that name."""
        return ((path, text) for path, text in self.texts.items() if basename(path) == name)

    def code(self, path: str) -> "ParsedFile | None":
        """None too for a file that is not among the texts."""
        if path not in self.texts:
            return None
        key = (path, self.texts[path])
        if key not in self.parsed:
            self.parsed[key] = read_code(*key)
        return self.parsed[key]
