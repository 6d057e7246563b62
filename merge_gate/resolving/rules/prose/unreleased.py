"""Keeps one side's new entries unreleased when the other side has released the section that they were added to."""

from collections.abc import Collection

from merge_gate.resolving.rules.prose.merging import OutlineMerge
from merge_gate.resolving.rules.text import Undecided
from merge_gate.syntax.prose.outline import ENTRIES, Block, Kind, entries_of
from merge_gate.syntax.prose.releases import age_rank, has_newest_first, is_open, made_releases, releases_of

_MERGE = OutlineMerge(in_changelog=True)


def merge_changelogs(branch: Block, ancestor: Block, remote: Block) -> Block:
    branch, remote = _carry_over(branch, ancestor, remote, adder_is_branch=True)
    remote, branch = _carry_over(remote, ancestor, branch, adder_is_branch=False)
    return _MERGE.block(branch, ancestor, remote)


def _carry_over(adder: Block, ancestor: Block, releaser: Block, *, adder_is_branch: bool) -> tuple[Block, Block]:
    """Moves the adder's new entries into the releaser's outline, so that the rest merges as if it had added none."""
    made = made_releases(ancestor, releaser)
    if not made:
        return adder, releaser
    sections = releases_of(adder)
    for key, before in releases_of(ancestor).items():
        section = sections.get(key)
        if section is None or section.content == before.content or key in made_releases(ancestor, adder):
            continue
        if not _was_released(before, releases_of(releaser).get(key), made.values()):
            continue
        if not before.texts <= section.texts:
            # It reworded or removed something that has shipped since.
            raise Undecided
        shipped = {entry.content for release in (before, *made.values()) for entry in entries_of(release)}
        waiting = _only_new(section, before, shipped)
        adder = _swap(adder, section, [before])
        if waiting.children:
            releaser = _with_unreleased(releaser, waiting, adder_is_branch)
    return adder, releaser


def _was_released(before: Block, now: Block | None, made: Collection[Block]) -> bool:
    if now in made:
        return True
    if now is None:
        return is_open(before)
    gone = {entry.key for entry in entries_of(before)} - {entry.key for entry in entries_of(now)}
    return is_open(before) and bool(gone)


def _only_new(section: Block, before: Block, shipped: Collection[str]) -> Block:
    children = []
    for child in section.children:
        if child.kind is Kind.HEADING:
            smaller = _only_new(child, before, shipped)
            children += [smaller] if smaller.children else []
        elif child.content in shipped or (child.kind not in ENTRIES and child.texts <= before.texts):
            continue
        elif child.kind in ENTRIES and child.text not in before.texts:
            children.append(child)
        else:
            # A new paragraph, or a new detail of an entry that has shipped.
            raise Undecided
    return section.holding(children)


def _with_unreleased(outline: Block, waiting: Block, adder_is_branch: bool) -> Block:
    sections = [release for release in releases_of(outline).values() if is_open(release)]
    if waiting.key != "unreleased":
        sections = [release for release in sections if age_rank(release) > age_rank(waiting)]
    elif "unreleased" in releases_of(outline):
        sections = [releases_of(outline)["unreleased"]]
    if not sections and waiting.key == "unreleased":
        releases = list(releases_of(outline).values())
        if has_newest_first(releases):
            return _swap(outline, releases[0], [waiting, releases[0]])
        return _swap(outline, releases[-1], [releases[-1], waiting])
    if len(sections) != 1:
        # Which version comes next is not ours to say.
        raise Undecided
    section = sections[0]
    notes = [child for child in section.children[:1] if child.kind is Kind.TEXT]
    added = section.holding([*notes, *waiting.children])
    branch, remote = (added, section) if adder_is_branch else (section, added)
    return _swap(outline, section, [_MERGE.block(branch, section.holding(notes), remote)])


def _swap(outline: Block, old: Block, new: list[Block]) -> Block:
    children = []
    for child in outline.children:
        if child == old:
            children += new
        elif child.level < old.level:
            children.append(_swap(child, old, new))
        else:
            children.append(child)
    return outline.holding(children)
