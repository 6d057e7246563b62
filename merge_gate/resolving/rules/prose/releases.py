"""A changelog's releases: which are made, how they are ordered, and that no entry joins one that lacked it."""

import re
from collections.abc import Sequence

from merge_gate.resolving.rules.prose.outline import DATE, VERSION, Block, Kind
from merge_gate.resolving.rules.prose.reading import is_changelog, outline_of
from merge_gate.resolving.rules.text import Merged, TextConflict, with_side

_NOT_YET = re.compile(
    r"(?i)un-?released|not (yet )?released|in development|in progress|upcoming|to be (announced|decided|determined)"
    r"|\btb[ad]\b|\bwip\b|\bxx\b|\?\?|yyyy|\d[-.]?dev|snapshot"
)
_YEAR = re.compile(r"\b(19|20)\d\d\b")
_LONGEST_DATE_LINE = 100


def releases_of(outline: Block) -> dict[str, Block]:
    return {block.key: block for block in outline.walk() if block.kind is Kind.RELEASE}


def is_open(release: Block) -> bool:
    """Whether it says that it is still to come."""
    return release.key == "unreleased" or bool(_NOT_YET.search(_title(release)))


def _title(release: Block) -> str:
    """With the line below the heading, where many changelogs put the date."""
    lines = [block.text for block in release.children[:1] if block.kind is Kind.TEXT]
    return release.text + "".join(line for line in lines if len(line) < _LONGEST_DATE_LINE)


def made_releases(ancestor: Block, side: Block) -> dict[str, Block]:
    """Those that this side made: it added them, closed them, or gave them a date."""
    before = releases_of(ancestor)
    return {key: release for key, release in releases_of(side).items() if _was_made(before.get(key), release)}


def _was_made(before: Block | None, release: Block) -> bool:
    if is_open(release):
        return False
    if before is None or is_open(before):
        return True
    return bool(_YEAR.search(_title(release))) and not _YEAR.search(_title(before))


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


def keeps_releases(conflict: TextConflict, merged: Merged) -> bool:
    """No release gains a line that it lacked on the side that made it. Where both made it, the base's is the one."""
    if not is_changelog(conflict):
        return True
    ancestor = outline_of(conflict, conflict.ancestor)
    by_remote = made_releases(ancestor, outline_of(conflict, conflict.remote))
    by_branch = made_releases(ancestor, outline_of(conflict, conflict.branch))
    by_branch = {key: release for key, release in by_branch.items() if key not in by_remote}
    for side, made in (("remote", by_remote), ("branch", by_branch)):
        if not made:
            continue
        for block in outline_of(conflict, with_side(merged, side)).walk():
            if block.key in made and not _lines_of(block) <= _lines_of(made[block.key]):
                return False
    return True


def _lines_of(release: Block) -> set[str]:
    return {line.strip() for child in release.children for line in child.content.split("\n")} - {""}
