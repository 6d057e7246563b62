"""What each language is asked, and what it is given to answer with."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from merge_gate.model.facts import Use

T = TypeVar("T")


def whole_word(word: str) -> re.Pattern[str]:
    """It begins with the word itself, which is much faster to search for than a boundary."""
    return re.compile(rf"{re.escape(word)}(?<!\w{re.escape(word)})(?!\w)")


class Definition(NamedTuple):
    name: str
    # The class that it is a member of.
    owner: str | None = None


class Suspect(NamedTuple):
    path: str
    name: str
    owner: str | None = None
    is_module: bool = False


@dataclass(frozen=True)
class Sources:
    """One tree, in one language."""

    paths: frozenset[str]
    # Of the files that lost a name, and of every file that holds such a name as a word.
    texts: Mapping[str, str]
    # By text. The trees of one search share it, since most of their files are the same.
    parses: dict[str, Any] = field(default_factory=dict, compare=False)
    # In a merged tree, the files that are as the side that removed a name has them. They can hold no new use of it.
    unchanged: frozenset[str] = frozenset()

    def mentioning(self, *words: str) -> list[str]:
        """The paths that hold all of these."""
        patterns = [whole_word(word) for word in words]
        return [path for path, text in self.texts.items() if all(pattern.search(text) for pattern in patterns)]

    def parsed(self, path: str, parse: Callable[[str], T | None]) -> T | None:
        """None too for a file that is not among the texts."""
        text = self.texts.get(path)
        if text is None:
            return None
        if text not in self.parses:
            self.parses[text] = parse(text)
        parsed: T | None = self.parses[text]
        return parsed


@dataclass(frozen=True)
class Language:
    suffixes: tuple[str, ...]
    # Its groups hold every name that a line may define. It only saves parsing, so it may match too much.
    may_define: re.Pattern[str]
    # None if the text cannot be read.
    definitions: Callable[[str], set[Definition] | None]
    # The uses that certainly find no definition.
    broken_uses: Callable[[Suspect, Sources], Iterable[Use]]
    # The word that a file is imported by, where files are imported.
    module_name: Callable[[str], str] | None = None
    # What a name belongs to: it is gone from there if its file moves out.
    scope_of: Callable[[str], str] | None = None
    # The name of the files that say where imports lead. They are among the texts.
    manifest: str | None = None
