"""Splits code in a language with braces into words and signs, without its comments."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

_CODE = r"[\w$]+|::|:=|=>|->|\.\.\.?|[=!<>]==?|&&|\|\||\S"
_OPENER_OF = {")": "(", "]": "[", "}": "{"}
LINE_COMMENT = r"//[^\n]*"
BLOCK_COMMENT = r"/\*(?s:.*?)\*/"


def tokenizer(comment: str, literal: str) -> Callable[[str], "Tokens | None"]:
    return partial(_tokenize, re.compile(f"(?P<comment>{comment})|{literal}|{_CODE}"))


def is_word(token: str) -> bool:
    return token.replace("$", "_").isidentifier()


@dataclass(frozen=True)
class Tokens:
    """A string is one token, with its quotes, so it never equals a name."""

    texts: list[str]
    lines: list[int]
    # For each token, the index of the bracket that it stands in, or -1.
    parents: list[int]
    # By the index of the opening bracket.
    closers: dict[int, int]

    def __getitem__(self, index: int) -> str:
        """Empty past either end."""
        return self.texts[index] if 0 <= index < len(self.texts) else ""

    def find(self, *texts: str) -> Iterator[int]:
        return (index for index, text in enumerate(self.texts) if text in texts)

    def starts_a_line(self, index: int) -> bool:
        return not 0 < index < len(self.lines) or self.lines[index - 1] != self.lines[index]

    def after_brackets(self, opener: int) -> str:
        return self[self.closers[opener] + 1]

    def until(self, start: int, *ends: str) -> range:
        """From `start` up to the first of `ends`."""
        end = start
        while self[end] not in (*ends, ""):
            end += 1
        return range(start, end)


def _tokenize(pattern: re.Pattern[str], text: str) -> Tokens | None:
    """None if the brackets do not pair up, which shows that we have misread the text."""
    tokens = Tokens([], [], [], {})
    opened = [-1]
    line = 1
    position = 0
    for found in pattern.finditer(text):
        if found["comment"]:
            continue
        token = found[0]
        line += text.count("\n", position, found.start())
        position = found.start()
        index = len(tokens.texts)
        if token in _OPENER_OF:
            if tokens[opened[-1]] != _OPENER_OF[token]:
                return None
            tokens.closers[opened.pop()] = index
        tokens.texts.append(token)
        tokens.lines.append(line)
        tokens.parents.append(opened[-1])
        if token in ("(", "[", "{"):
            opened.append(index)
    return tokens if opened == [-1] else None
