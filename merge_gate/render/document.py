"""What a view returns. Every string in it is plain text; a renderer escapes it for where it goes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias


class Mono(str):
    """A name, or any text from a repository: shown as code, where it can neither link nor mention."""


Line: TypeAlias = str | tuple[str, ...]
Tone: TypeAlias = Literal["good", "bad", "warning", "plain"]


@dataclass(frozen=True)
class Heading:
    text: Line
    tone: Tone = "plain"


@dataclass(frozen=True)
class Paragraph:
    text: Line
    # On a terminal, paragraphs follow each other with no blank line unless this is set.
    stands_apart: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Line]


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Line]]
    # The title of the column that says why, if there is one. The first column then names each row.
    reasons: str = ""


@dataclass(frozen=True)
class CodeBlock:
    text: str
    language: str = "text"


@dataclass(frozen=True)
class Details:
    """Collapsed on a page, and left out on a terminal. Its title is ours, never a repository's."""

    title: str
    blocks: Sequence["Block"]
    is_open: bool = False


Block: TypeAlias = Heading | Paragraph | Bullets | Table | CodeBlock | Details


def with_code(text: str) -> Line:
    """For a sentence of ours, whose commands stand between backticks and must stay fit to paste."""
    pieces = re.split(r"`([^`\n]+)`", text)
    return tuple(Mono(piece) if place % 2 else piece for place, piece in enumerate(pieces))


def spans(line: Line) -> tuple[str, ...]:
    return (line,) if isinstance(line, str) else line


def plain(line: Line) -> str:
    return "".join(spans(line))
