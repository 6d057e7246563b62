"""A changelog's releases: which are made, how they are ordered, and that no entry joins one that lacked it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from merge_gate.syntax.prose.outline import DATE, HEADINGS, VERSION, YEAR, Block, Kind
from merge_gate.syntax.prose.reading import Reader, reader_for
from merge_gate.syntax.prose.release_titles import title_of

NOT_YET = re.compile(
    r"(?i)un-?released|not (yet )?released|in development|in progress|upcoming|to be (announced|decided|determined)"
    r"|\btb[ad]\b|\bwip\b|\bxx\b|\?\?|yyyy|\d[-.]?dev|snapshot"
)
_LONGEST_DATE_LINE = 100


def releases_of(outline: Block) -> dict[str, Block]:
    return {release.key: release for release in outline.releases}


def is_open(release: Block) -> bool:
    """Whether it says that it is still to come."""
    return release.key == "unreleased" or bool(NOT_YET.search(title_with_date(release)))


def title_with_date(release: Block) -> str:
    """With the line below the heading, where many changelogs put the date."""
    lines = [block.text for block in release.children[:1] if block.kind is Kind.TEXT]
    return release.text + "".join(line for line in lines if len(line) < _LONGEST_DATE_LINE)


def made_releases(ancestor: Block, side: Block) -> dict[str, Block]:
    """Those that this side made: it added them, closed them, or gave them a date."""
    before = releases_of(ancestor)
    return {key: release for key, release in releases_of(side).items() if _was_made(before.get(key), release)}


def _was_made(before: Block | None, release: Block) -> bool:
    if (before and title_with_date(before) == title_with_date(release)) or is_open(release):
        return False
    if before is None or is_open(before):
        return True
    return bool(YEAR.search(title_with_date(release))) and not YEAR.search(title_with_date(before))


def both_released(branch: Block, ancestor: Block, remote: Block) -> bool:
    """Each side made a release under a new number of its own. They are often one, which someone must number."""
    planned = releases_of(ancestor).keys()
    by_branch = made_releases(ancestor, branch).keys() - planned
    by_remote = made_releases(ancestor, remote).keys() - planned
    return bool(by_branch - by_remote and by_remote - by_branch)


def age_rank(block: Block) -> tuple[float, ...]:
    """Higher for a later release, or for the link to one."""
    version = VERSION.search(block.key)
    if version:
        numbers = [float(part.replace("x", "inf")) for part in version[1].split(".")]
        stages = {"a": -4, "b": -3, "pr": -2, "rc": -1, "po": 1}
        stage = next((rank for name, rank in stages.items() if version[2].lstrip("-.").startswith(name)), 0)
        padding = [0] * (5 - len(numbers))
        return (*numbers, *padding, stage, *map(int, re.findall(r"\d+", version[2])))
    date = DATE.search(block.key)
    return tuple(map(int, date[0].split("-"))) if date else (float("inf"),)


def has_newest_first(siblings: Sequence[Block]) -> bool:
    ranks = [age_rank(block) for block in siblings if block.kind is Kind.RELEASE]
    return not ranks or ranks[0] >= ranks[-1]


class LateEntry(NamedTuple):
    """An entry inside a release that was made without it."""

    text: str  # its first line, as written
    line: int  # in the merged text, from 1
    release: str  # the heading's words, such as "1.1.0 - 2024-02-02"
    released_by: str  # "branch" or "base"


def late_entries(path: str, branch: str, ancestor: str, base: str, merged: str) -> list[LateEntry]:
    """What one side added as unreleased work, and the merge put into a release that the other side made.

    An entry that a side reworded is not late, nor is one that it wrote under a version that had shipped.
    """
    reader = reader_for(path, branch, ancestor, base)
    if not reader.is_changelog:
        return []
    branch, ancestor, base, merged = (_without_bom_and_cr(text) for text in (branch, ancestor, base, merged))
    late = [*_late(reader, branch, ancestor, base, merged, "base")]
    late += _late(reader, base, ancestor, branch, merged, "branch")
    return sorted(late, key=lambda entry: entry.line)


def _without_bom_and_cr(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _late(reader: Reader, adder: str, ancestor: str, releaser: str, merged: str, side: str) -> Iterator[LateEntry]:
    before = reader.outline(ancestor)
    made = made_releases(before, reader.outline(releaser))
    # Nearly always, each of those is still as its side made it.
    if not made or all(
        each.content == made[each.key].content for each in reader.outline(merged).releases if each.key in made
    ):
        return
    waiting = _unreleased_work(before, reader.outline(adder), made)
    shipped = Counter((each.release_key, each.words) for each in _placed(reader.outline(releaser)))
    for each in _placed(reader.outline(merged)):
        if each.release is None or each.release_key not in made or each.words not in waiting:
            continue
        shipped[each.release_key, each.words] -= 1
        if shipped[each.release_key, each.words] < 0:
            title = next(filter(None, map(title_of, each.release.text.strip("-~^+\n").split("\n"))))
            yield LateEntry(each.block.text.split("\n")[0].strip(), each.line, title, side)


class _Placed(NamedTuple):
    block: Block
    words: tuple[str, ...]  # so that an entry is the same however it is wrapped or marked
    line: int
    release: Block | None

    @property
    def release_key(self) -> str | None:
        return self.release.key if self.release else None


def _placed(outline: Block) -> Iterator[_Placed]:
    """Each entry and paragraph, with where it stands."""
    line = 1
    waiting: list[tuple[Block, Block | None]] = [(outline, None)]
    while waiting:
        block, release = waiting.pop()
        if block.kind is Kind.RELEASE:
            release = block
        words = tuple(re.findall(r"\w+", block.text.lower()))
        if words and block.kind not in (*HEADINGS, Kind.LINK):
            yield _Placed(block, words, line, release)
        line += block.text.count("\n") + block.below.text.count("\n")
        waiting += [(child, release) for child in reversed(block.children)]


def _unreleased_work(ancestor: Block, side: Block, made_by_other: dict[str, Block]) -> set[tuple[str, ...]]:
    """The words of each entry that the side added where, as far as it knew, nothing had shipped."""
    # Some projects head the next version with its bare number, and release it by adding the date.
    newest = max(releases_of(ancestor).values(), key=age_rank, default=None)
    made_by_side = made_releases(ancestor, side)
    unshipped = {None} | {key for key, release in releases_of(side).items() if is_open(release)}
    if newest and newest.key in made_by_other and newest.key not in made_by_side:
        unshipped.add(newest.key)
    old = Counter(each.words for each in _placed(ancestor))
    now = Counter(each.words for each in _placed(side))
    removed = [set(words) for words in old - now]
    new = {each.words for each in _placed(side) if each.release_key in unshipped and now[each.words] > old[each.words]}
    return {words for words in new if not any(_is_reworded(gone, set(words)) for gone in removed)}


def _is_reworded(old: set[str], new: set[str]) -> bool:
    return 2 * len(old & new) >= min(len(old), len(new))
