"""A document as a tree: headings hold entries and smaller headings, and entries hold nested entries."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple


class Kind(IntEnum):
    RELEASE = auto()  # a changelog's heading for one version, or for what is unreleased
    HEADING = auto()
    BULLET = auto()
    ROW = auto()
    LINK = auto()
    TEXT = auto()  # anything else, numbered items and code included
    EDGE = auto()  # the document's start or end


ENTRIES = (Kind.BULLET, Kind.ROW, Kind.LINK)
HEADINGS = (Kind.RELEASE, Kind.HEADING)

# A block holds the blocks of a higher level that follow it. Headings count from 1, and nested entries from BODY.
FOOTER = 0
LABEL = 50  # a line such as `**Fixed**`, which changelogs use as a heading
BODY = 100

VERSION = re.compile(
    r"(?i)(?<![\d.])(\d+(?:\.(?:\d+|x\b))+|(?:(?<=\bv)|(?<=version )|(?<=release ))\d{1,3}\b)"
    r"((?:[-.]?(?:alpha|beta|rc|a|b|pre|post)(?![a-z])[.\d]*)?)"
)
DATE = re.compile(r"\d{4}-\d\d-\d\d")
YEAR = re.compile(r"\b(19|20)\d\d\b")
# A label to link to, or a dividing line. It belongs to the heading below it.
OPENS_A_HEADING = re.compile(r"(\.\. _[^:]+:|\([\w.-]+\)=|<a (name|id)=[^>]*>(</a>)?|---+|\*\*\*+|___+)\s*")
# The title of what is not released yet.
UNRELEASED = re.compile(
    r"(?i)un-?released|development version|^\W*(upcoming|in development|not yet released"
    r"|(next|dev|development|main|master|head|trunk|pending|vnext)( release| version| changes)?\W*($|\())"
)


class Start(NamedTuple):
    kind: Kind
    level: float


class Line(NamedTuple):
    text: str
    start: Start | None  # None where the line goes on with the block above it


class Gap(NamedTuple):
    """The blank lines between a block and its neighbour, and that neighbour's kind."""

    text: str
    neighbour: Kind


_NO_GAP = Gap("", Kind.EDGE)


@dataclass(frozen=True)
class Block:
    kind: Kind
    level: float
    text: str  # its own lines, without its children's
    children: tuple["Block", ...] = ()
    above: Gap = _NO_GAP
    below: Gap = _NO_GAP

    @cached_property
    def key(self) -> str:
        """What makes it the same block in another version of the document."""
        if self.kind is Kind.RELEASE:
            return release_key(self.text)
        if self.kind is Kind.LINK:
            return re.split(r":\s", self.text.strip().lower())[0]
        if self.kind is Kind.HEADING:
            return f"{self.level} {heading_title(self.text).lower()}"
        return self.text.rstrip()

    @cached_property
    def content(self) -> str:
        """Its text and its children's, without the blank lines between them."""
        return self.text + "".join(child.content for child in self.children)

    @cached_property
    def releases(self) -> list["Block"]:
        """Those in it, at any depth. Only a heading holds one."""
        own = [self] if self.kind is Kind.RELEASE else []
        return own + [release for child in self.children if child.level < BODY for release in child.releases]

    @cached_property
    def texts(self) -> set[str]:
        """Of it and of each block in it."""
        return {block.text for block in self.walk()}

    def walk(self) -> Iterator["Block"]:
        waiting = [self]
        while waiting:
            block = waiting.pop()
            yield block
            waiting += reversed(block.children)

    def holding(self, children: Iterable["Block"]) -> "Block":
        return Block(self.kind, self.level, self.text, tuple(children), self.above, self.below)


def heading_title(heading: str) -> str:
    """Without its marks, and the lines that open it."""
    lines = (line for line in heading.split("\n") if not OPENS_A_HEADING.fullmatch(line))
    return next((line.strip("#= \t\r") for line in lines if re.search(r"[^-=~^+*#\s]", line)), "")


@lru_cache(maxsize=1 << 10)
def release_key(heading: str) -> str:
    # The link of "Unreleased" often names the last version.
    title = re.sub(r"\]\([^)]*\)|<a [^>]*>", "", heading).lower()
    if version := VERSION.search(title) or DATE.search(title):
        return f"release {version[0]}"
    if YEAR.search(title) and not UNRELEASED.search(title):
        return "release " + " ".join(re.findall(r"\w+", title))
    return "unreleased"


def read_outline(lines: Sequence[Line]) -> Block:
    blocks = _flat_blocks(lines)
    # From the end, so that each block's children are whole before it is.
    waiting: list[Block] = []
    for block in reversed(blocks):
        children = []
        while waiting and waiting[-1].level > block.level:
            children.append(waiting.pop())
        waiting.append(block.holding(children) if children else block)
    return waiting[0]


def _flat_blocks(lines: Sequence[Line]) -> list[Block]:
    starts = [Start(Kind.EDGE, FOOTER - 1)]
    texts: list[list[str]] = [[]]
    gaps = [""]  # below each block
    for text, start in lines:
        if not text.strip():
            gaps[-1] += text
        elif start is None and texts[-1]:
            texts[-1] += [gaps[-1], text]
            gaps[-1] = ""
        else:
            starts.append(start or Start(Kind.TEXT, BODY))
            texts.append([text])
            gaps.append("")
    kinds = [start.kind for start in starts] + [Kind.EDGE]
    blocks = [
        _block(start, "".join(texts[at]), (gaps[at - 1], kinds[at - 1]), (gaps[at], kinds[at + 1]))
        for at, start in enumerate(starts)
    ]
    return [*blocks, Block(Kind.EDGE, FOOTER, "", above=Gap(gaps[-1], kinds[-2]))]


@lru_cache(maxsize=1 << 14)
def _block(start: Start, text: str, above: tuple[str, Kind], below: tuple[str, Kind]) -> Block:
    """The versions of a document share most of their blocks, which are then made once, and compared by identity."""
    return Block(*start, text, (), Gap(*above), Gap(*below))


def write_outline(outline: Block) -> str:
    return "".join(_gap_between(above, block) + block.text for above, block in pairwise(outline.walk()))


def _gap_between(above: Block, block: Block) -> str:
    """As the sides spaced such neighbours."""
    if block.above.neighbour is above.kind:
        return block.above.text
    if above.below.neighbour is block.kind:
        return above.below.text
    if block.kind is Kind.EDGE:
        return block.above.text
    if above.kind is Kind.EDGE or (above.kind is block.kind and block.kind in ENTRIES):
        return ""
    return "\n" if block.above.text or above.below.text or block.above.neighbour is Kind.EDGE else ""


def entries_of(block: Block) -> Iterator[Block]:
    """Under all of its headings. Nested entries count as part of the entry that holds them."""
    for child in block.children:
        if child.kind in HEADINGS:
            yield from entries_of(child)
        elif child.kind in ENTRIES:
            yield child
