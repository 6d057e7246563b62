"""Whether new rows, bullets, headings or footnotes of two sides claim one thing."""

import re
from collections import defaultdict
from functools import partial
from typing import NamedTuple

from merge_gate.resolving.rules.claims import CLAIM_ONE_THING, Claims, Slot, claim_one_thing
from merge_gate.resolving.rules.text import TextConflict
from merge_gate.syntax.prose.outline import Block, Kind, heading_title

# A footnote, a link's name, a label or a substitution. Each holds for the whole document.
# A label stands for the title below it.
_DEFINITION = re.compile(r"(?m)^(\[[^]\n]+\]:|\.\. (?:\[[^]#*\n]+\]|_[^_:\n][^:\n]*:|\|[^|\n]+\|)|\([\w-]+\)=)\s*(.*)")
_MARKUP = re.compile(r"(?<=\])\([^)]*\)|</?(?:kbd|code|b|a)\b[^>]*>|:\w+:(?=`)|`|\*\*|^\[|\](?=\(|$)")
_CODE = re.compile(r"\b([A-Z]+)[-_]?(\d{2,})\b(?!\.\d)")
# "Step 4", "port 8081" or "ADR-007".
_NUMBERED = re.compile(r"\b([A-Za-z]+)[-_ :#`*]{0,3}(\d+)\b(?!\.\d)")
_FIRST = re.compile(r"(?:[A-Z]{3,7} +(?=/))?\S+?(?: ?\+ ?\S+?)*(?=[.:,)]?(?:\s|$))")

# The keys of the headings and entries around a block.
_Path = tuple[str, ...]


class _Place(NamedTuple):
    path: _Path
    kind: Kind
    header: str = ""  # a table's


# Each list's blocks, by their keys.
_Lists = dict[_Place, dict[str, Block]]


def why_entries_are_rivals(conflict: TextConflict) -> str | None:
    if _define_one_name(*conflict.versions):
        return CLAIM_ONE_THING
    branch, ancestor, remote = map(_lists, conflict.outlines)
    if _head_one_section(_new_headings(branch, ancestor), _new_headings(remote, ancestor)):
        return CLAIM_ONE_THING
    for place in branch.keys() & remote.keys():
        old = ancestor.get(place, {})
        by_branch = [block for key, block in branch[place].items() if key not in old and key not in remote[place]]
        by_remote = [block for key, block in remote[place].items() if key not in old and key not in branch[place]]
        if not by_branch or not by_remote:
            continue
        kept = [block for key, block in branch[place].items() if key in remote[place]]
        claims_of = partial(_claims, place.header, conflict.prose.is_changelog)
        claims = [list(map(claims_of, blocks)) for blocks in (kept, by_branch, by_remote)]
        if claim_one_thing(*claims):
            return CLAIM_ONE_THING
    return None


def _define_one_name(branch: str, ancestor: str, remote: str) -> bool:
    in_branch, in_ancestor, in_remote = (_names(text.lower()) for text in (branch, ancestor, remote))
    by_both = in_branch.keys() & in_remote.keys() - in_ancestor.keys()
    return any(in_branch[name].strip() != in_remote[name].strip() for name in by_both)


def _names(text: str) -> dict[str, str]:
    """What each stands for. A heading may give itself one, as in `## Usage {#usage}`."""
    of_headings = {name: title for title, name in re.findall(r"(?m)^(#[^{\n]*)(\{#[\w-]+\})", text)}
    return dict(_DEFINITION.findall(text)) | of_headings


def _new_headings(side: _Lists, ancestor: _Lists) -> set[tuple[str, _Path]]:
    """Each title, with the headings around it."""
    headings = set()
    for place, blocks in side.items():
        for key in blocks.keys() - ancestor.get(place, {}).keys():
            if place.kind is Kind.HEADING:
                headings.add((heading_title(blocks[key].text).lower(), place.path))
    return headings


def _head_one_section(branch: set[tuple[str, _Path]], remote: set[tuple[str, _Path]]) -> bool:
    """One side put it at a deeper level than the other."""
    for deeper, other in ((branch - remote, remote - branch), (remote - branch, branch - remote)):
        if any((title, path[:-1]) in other for title, path in deeper if path):
            return True
    return False


def _lists(outline: Block) -> _Lists:
    lists: defaultdict[_Place, dict[str, Block]] = defaultdict(dict)
    waiting: list[tuple[_Path, Block]] = [((), outline)]
    while waiting:
        path, parent = waiting.pop()
        header = ""
        for block in parent.children:
            if block.kind is Kind.TEXT and re.search(r"\w", block.text):
                header = block.text
            elif block.kind is Kind.ROW:
                lists[_Place(path, block.kind, header)][block.key] = block
            elif block.kind in (Kind.BULLET, Kind.HEADING):
                lists[_Place(path, block.kind)][block.key] = block
            if block.children:
                waiting.append(((*path, block.key), block))
    return lists


def _claims(header: str, in_changelog: bool, block: Block) -> Claims:
    if block.kind is Kind.ROW:
        return _claims_of_row(block.text, header)
    if block.kind is Kind.HEADING:
        text = _plain(heading_title(block.text))
    else:
        text = _plain(re.sub(r"^[\s>]*[-*+•]\s+(\[[ xX]\] )?", "", block.text))
    claims: defaultdict[Slot, tuple[str, ...]] = defaultdict(tuple)
    # A changelog's entries tell of things, and two may well tell of one route or one Python 3.
    for word, number in (_CODE if in_changelog else _NUMBERED).findall(text):
        claims[word.lower(),] += (number,)
    if in_changelog:
        return claims
    if first := _FIRST.match(text):
        claims[()] = (first[0].rstrip("]"),)
    if block.kind is Kind.HEADING and (label := _NUMBERED.match(text)):
        claims[label[1].lower(), "number"] = (label[2],)
    return claims


def _claims_of_row(row: str, header: str) -> Claims:
    names = _cells(header)
    cells = _cells(row)
    claims: dict[Slot, str | tuple[str, ...]] = {}
    methods = [cell for cell in cells if re.fullmatch("GET|POST|PUT|PATCH|DELETE|HEAD", cell)]
    for column, cell in enumerate(cells):
        name = names[column] if column < len(names) else ""
        if methods and cell.startswith("/"):
            cell = f"{methods[0]} {cell}"
        claims[str(column), name] = cell
        claims[str(column), name, "mentions"] = tuple(found[0] for found in _CODE.finditer(cell))
    return claims


def _cells(row: str) -> list[str]:
    line = row.strip().split("\n")[0]
    separator = r"(?<!\\)\|" if "|" in line else r"\s{2,}"
    return [_plain(cell) for cell in re.split(separator, line.strip("|"))]


def _plain(text: str) -> str:
    return _MARKUP.sub("", text.strip()).removeprefix("[")
