"""Whether two new entries are two versions of one entry, between which someone must choose."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import product

from merge_gate.syntax.lines import shared_start
from merge_gate.syntax.prose.outline import Block, Kind, entries_of, heading_title

# What a list of definitions defines: "- `--force`: ...", or a link's target.
_TERM = re.compile(r"\s*\S\s+(?:(?:\*\*)?(`[^`]+`)(?:\*\*)?\s*(?::|[-\u2013\u2014] )|\[[^]]+\]\(([^)]+)\))")
_CHECKBOX = re.compile(r"\[[ xX]\]")
# A version, or the number that something is set to. Other numbers name things: "example 2", "#41".
_VALUE = re.compile(r"\d+(?:\.\d+)+|\b(?:is|are|now|to) \d+(?:\.\d+)*")
_FILLERS = frozenset(("an", "the", "how", "to", "your", "for", "with"))
_MOST_PAIRS = 10_000
_SHORTEST_SENTENCE = 4
_SHORTEST_REWORDED = 12
_REWORDED = 0.75


def are_two_versions(first: Sequence[Block], second: Sequence[Block], *, in_changelog: bool) -> bool:
    """Whether any of the first is a version of any of the second. It takes linear time, as there may be thousands."""
    subjects = [
        {subject for block in blocks for subject in _subjects(block, in_changelog)} for blocks in (first, second)
    ]
    if subjects[0] & subjects[1]:
        return True
    if not in_changelog and _have_one_topic(first, second):
        return True
    one, other = ([_words(block.text) for block in blocks if block.kind is Kind.BULLET] for blocks in (first, second))
    return _one_is_reworded(one, other) or _one_is_reworded(other, one)


def _subjects(block: Block, in_changelog: bool) -> Iterator[Hashable]:
    """Two blocks that share one of these are about one thing."""
    if block.kind is Kind.ROW:
        yield "row", _first_cell(block)
    if block.kind is Kind.BULLET:
        yield "sentence", *_words(_VALUE.sub("0", block.text))
        # A changelog may well have two things to say about one flag.
        if not in_changelog and (term := _TERM.match(block.text)):
            yield "term", *term.groups()


def _have_one_topic(first: Sequence[Block], second: Sequence[Block]) -> bool:
    """Whether two new sections may be two accounts of one thing."""
    one, other = ([_topic(block) for block in blocks if block.kind is Kind.HEADING] for blocks in (first, second))
    if len(one) * len(other) > _MOST_PAIRS:
        return True
    for (title, body), (other_title, other_body) in product(one, other):
        if _name_one_topic(title, other_title) or (body == other_body and len(body) >= _SHORTEST_REWORDED):
            return True
    return False


def _topic(section: Block) -> tuple[list[str], list[str]]:
    """The stems of its title, which are the same for "install" and "installation", and the words below it."""
    words = [word for word in _words(heading_title(section.text)) if word not in _FILLERS]
    stems = [re.sub(r"(?<=[a-z]{3})(ations?|ings?|u?ments?|es|e|s)$", "", word) for word in words]
    return stems, _words(section.content.removeprefix(section.text))


def _name_one_topic(title: list[str], other: list[str]) -> bool:
    if set(title) <= set(other) or set(other) <= set(title):
        return True
    # Titles that follow one template, as "Export to CSV" and "Export to PDF" do, keep their words in one order.
    shared = [word for word in title if word in other]
    return len(shared) >= 3 and shared != [word for word in other if word in title]


def _one_is_reworded(shorter: list[list[str]], longer: list[list[str]]) -> bool:
    """Compares each sentence only with those that have its rarest word, or its start and a rare word."""
    with_word = defaultdict(list)
    with_start_and_word = defaultdict(list)
    for words in longer:
        for word in set(words):
            with_word[word].append(words)
            with_start_and_word[*words[:_SHORTEST_SENTENCE], word].append(words)
    for words in shorter:
        candidates = min((with_word.get(word, []) for word in words), key=len, default=[]).copy()
        if len(words) >= _SHORTEST_REWORDED:
            alike = [with_start_and_word.get((*words[:_SHORTEST_SENTENCE], word), []) for word in words]
            may_be_missing = int(len(words) * (1 - _REWORDED))
            for sentences in sorted(alike, key=len)[: may_be_missing + 1]:
                candidates += sentences
        if any(len(words) <= len(other) and _say_the_same(words, other) for other in candidates):
            return True
    return False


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
    return are_two_versions(by_branch, by_remote, in_changelog=True)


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


def _words(text: str) -> list[str]:
    return re.findall(r"\w+[+#]*", _CHECKBOX.sub("", text).lower())


def _say_the_same(shorter: list[str], longer: list[str]) -> bool:
    if shorter == longer:
        return True
    rest = iter(longer)
    if all(word in rest for word in shorter):
        return len(shorter) >= _SHORTEST_SENTENCE
    # Entries that follow one template share most words too, but name their subject early.
    if len(shorter) < _SHORTEST_REWORDED or shared_start(shorter, longer) < _SHORTEST_SENTENCE:
        return False
    matcher = SequenceMatcher(None, shorter, longer, autojunk=False)
    return sum(match.size for match in matcher.get_matching_blocks()) >= _REWORDED * len(shorter)
