"""Whether two new entries are two versions of one entry, between which someone must choose."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import product

from merge_gate.resolving.rules.text import shared_start
from merge_gate.syntax.prose.outline import Block, Kind, entries_of

# What a list of definitions defines: "- `--force`: ...", or a link's target.
_TERM = re.compile(r"\s*\S\s+(?:(?:\*\*)?(`[^`]+`)(?:\*\*)?\s*(?::|[-\u2013\u2014] )|\[[^]]+\]\(([^)]+)\))")
_CHECKBOX = re.compile(r"\[[ xX]\]")
# A version, or the number that something is set to. Other numbers name things: "example 2", "#41".
_VALUE = re.compile(r"\d+(?:\.\d+)+|\b(?:is|are|now|to) \d+(?:\.\d+)*")
_SHORTEST_SENTENCE = 4
_SHORTEST_REWORDED = 12
_REWORDED = 0.75


def are_rivals(first: Block, second: Block, *, in_changelog: bool) -> bool:
    if first.kind is not second.kind or first.kind not in (Kind.BULLET, Kind.ROW):
        return False
    if first.kind is Kind.ROW:
        return _first_cell(first) == _first_cell(second)
    terms = [_TERM.match(entry.text) for entry in (first, second)]
    # A changelog may well have two things to say about one flag.
    if terms[0] and terms[1] and terms[0].groups() == terms[1].groups() and not in_changelog:
        return True
    if _words_without_values(first.text) == _words_without_values(second.text):
        return True
    return _say_the_same(*sorted((_words(first.text), _words(second.text)), key=len))


def tell_one_change_twice(branch: Block, ancestor: Block, remote: Block) -> bool:
    """Whether the sides of a changelog each describe one change in their own words, in whichever sections."""
    in_branch, in_ancestor, in_remote = (_bullets(outline) for outline in (branch, ancestor, remote))
    by_branch = [entry for key, entry in in_branch.items() if key not in in_ancestor and key not in in_remote]
    by_remote = [entry for key, entry in in_remote.items() if key not in in_ancestor and key not in in_branch]
    # An old entry that one side reworded keeps its old references.
    old_references = _references(ancestor.content)
    references = [_references("".join(entry.text for entry in side)) for side in (by_branch, by_remote)]
    if references[0] & references[1] - old_references:
        return True
    return any(are_rivals(*pair, in_changelog=True) for pair in product(by_branch, by_remote))


def _bullets(outline: Block) -> dict[str, Block]:
    return {entry.key: entry for entry in entries_of(outline) if entry.kind is Kind.BULLET}


def _references(text: str) -> set[str]:
    return set(re.findall(r"(?:#|:pr:`|:issue:`)(\d+)\b", text))


def rows_have_names(blocks: Sequence[Block]) -> bool:
    """Whether the first column names each row, rather than sorting the rows into kinds."""
    cells = [_first_cell(block) for block in blocks if block.kind is Kind.ROW]
    return len(set(cells)) == len(cells)


def _first_cell(row: Block) -> str:
    return re.split(r"\||\s{2}", row.text.strip().removeprefix("|").strip())[0].strip()


@lru_cache(maxsize=1024)
def _words(text: str) -> list[str]:
    return re.findall(r"\w+[+#]*", _CHECKBOX.sub("", text).lower())


@lru_cache(maxsize=1024)
def _words_without_values(text: str) -> list[str]:
    return _words(_VALUE.sub("0", text))


def _say_the_same(shorter: list[str], longer: list[str]) -> bool:
    if shorter == longer:
        return True
    in_longer = set(longer)
    if sum(word in in_longer for word in shorter) < _REWORDED * len(shorter):
        return False
    matcher = SequenceMatcher(None, shorter, longer, autojunk=False)
    shared = sum(match.size for match in matcher.get_matching_blocks())
    if shared == len(shorter):
        return shared >= _SHORTEST_SENTENCE
    # Entries that follow one template share most words too, but name their subject early.
    starts_alike = shared_start(shorter, longer) >= _SHORTEST_SENTENCE
    return starts_alike and len(shorter) >= _SHORTEST_REWORDED and shared >= _REWORDED * len(shorter)
