"""Merges three outlines. Where both sides changed one place, only entries and whole sections are accepted."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from merge_gate.resolving.rules.prose.two_versions import are_two_versions, rows_have_names
from merge_gate.resolving.rules.text import Undecided, changed_value
from merge_gate.syntax.lines import shared_start
from merge_gate.syntax.prose.outline import ENTRIES, HEADINGS, VERSION, Block, Kind, entries_of, heading_title
from merge_gate.syntax.prose.releases import age_rank, has_newest_first

Blocks = Sequence[Block]

_PLACEHOLDER = re.compile(r"(?i)[\W_]*(nothing( here)?( yet)?|none( yet)?|n/a|tb[ad]|no [\w ]*changes( yet)?)[\W_]*")
# "4.", "4.2", "IV." or "Step 4".
_NUMBERED = re.compile(
    r"[\W_]*(\d+[.):\s]|[IVX]+\.|[A-Z][.)] "
    r"|(?i:step|part|chapter|phase|stage|lesson|section|appendix|day|week)\W+(\d|[A-Z]\b|[IVX]+\b|(?i:one|two|three|four|five)\b))"
)


@dataclass(frozen=True)
class OutlineMerge:
    in_changelog: bool
    # Of the siblings that are being merged.
    newest_first: bool = True
    rows_have_names: bool = True

    def block(self, branch: Block, ancestor: Block | None, remote: Block) -> Block:
        """Versions of one block. `ancestor` is None where both sides added it."""
        if ancestor is None:
            if branch.text.rstrip() != remote.text.rstrip() and branch.kind is not Kind.HEADING:
                raise Undecided
            return remote.holding(self._children(branch.children, (), remote.children))
        if branch == ancestor:
            return remote
        if remote in (ancestor, branch):
            return branch
        return replace(
            remote,
            text=changed_value(branch.text, ancestor.text, remote.text),
            above=branch.above if remote.above == ancestor.above else remote.above,
            below=branch.below if remote.below == ancestor.below else remote.below,
            children=tuple(self._children(branch.children, ancestor.children, remote.children)),
        )

    def _children(self, branch: Blocks, ancestor: Blocks, remote: Blocks) -> list[Block]:
        named = rows_have_names(branch) and rows_have_names(remote)
        merge = replace(self, newest_first=has_newest_first(ancestor), rows_have_names=named)
        return merge._siblings(branch, ancestor, remote)

    def _siblings(self, branch: Blocks, ancestor: Blocks, remote: Blocks) -> list[Block]:
        branch, remote = self._join_moved_twins(branch, ancestor, remote)
        in_branch = _matches(ancestor, branch)
        in_remote = _matches(ancestor, remote)
        merged: list[Block] = []
        b = a = r = 0
        for at in sorted(in_branch.keys() & in_remote.keys()):
            merged += self._stretch(branch[b : in_branch[at]], ancestor[a:at], remote[r : in_remote[at]])
            merged.append(self.block(branch[in_branch[at]], ancestor[at], remote[in_remote[at]]))
            b, a, r = in_branch[at] + 1, at + 1, in_remote[at] + 1
        return merged + self._stretch(branch[b:], ancestor[a:], remote[r:])

    def _join_moved_twins(self, branch: Blocks, ancestor: Blocks, remote: Blocks) -> tuple[Blocks, Blocks]:
        """A heading or entry that both sides added, in different places, stands where the base put it."""
        old = {block.key for block in ancestor}
        aligned = {branch[at].key for at in _matches(branch, remote)}
        counts = Counter(block.key for block in (*branch, *remote))
        new = {block.key for block in remote if block.kind is not Kind.TEXT} - old - aligned
        twins = {block.key: block for block in branch if block.key in new and counts[block.key] == 2}
        joined = [self.block(twins[each.key], None, each) if each.key in twins else each for each in remote]
        return [block for block in branch if block.key not in twins], joined

    def _stretch(self, branch: Blocks, ancestor: Blocks, remote: Blocks) -> list[Block]:
        """What lies between two blocks that all versions have."""
        if _contents(branch) in (_contents(ancestor), _contents(remote)):
            return list(remote)
        if _contents(remote) == _contents(ancestor):
            return list(branch)
        bodies, sections = zip(*map(_body_and_sections, (branch, ancestor, remote)), strict=True)
        if any(bodies) and any(sections) and not self.in_changelog:
            if set(_contents(bodies[1])) - set(_contents([*bodies[0], *bodies[2]])):
                raise Undecided  # each side may have rewritten it under its new heading
            return self._stretch(*bodies) + self._stretch(*sections)
        if edited := _each_edited_its_own(branch, ancestor, remote):
            return edited
        kept = "".join(_contents([*branch, *remote]))
        if all(_PLACEHOLDER.fullmatch(block.content) and block.content not in kept for block in ancestor):
            return self._both_added(branch, remote)
        return self._added_beside_an_edit(branch, ancestor, remote)

    def _both_added(self, branch: Blocks, remote: Blocks) -> list[Block]:
        shared = _matches(branch, remote)
        self._refuse_two_versions(
            [block for at, block in enumerate(branch) if at not in shared],
            [block for at, block in enumerate(remote) if at not in shared.values()],
        )
        merged: list[Block] = []
        b = r = 0
        for in_branch, in_remote in shared.items():
            merged += self._side_by_side(branch[b:in_branch], remote[r:in_remote])
            merged.append(self.block(branch[in_branch], None, remote[in_remote]))
            b, r = in_branch + 1, in_remote + 1
        return merged + self._side_by_side(branch[b:], remote[r:])

    def _added_beside_an_edit(self, branch: Blocks, ancestor: Blocks, remote: Blocks) -> list[Block]:
        """One side reworded or removed entries or sections, and the other only added some above or below them."""
        for adder, editor in ((branch, remote), (remote, branch)):
            at = _find(ancestor, adder)
            if at is None:
                continue
            above, below = adder[:at], adder[at + len(ancestor) :]
            every = [*above, *editor, *below]
            kinds = {block.kind for block in (*every, *ancestor)}
            if kinds == {Kind.RELEASE}:
                return sorted(every, key=age_rank, reverse=self.newest_first)
            if kinds == {Kind.HEADING} and not self.in_changelog:
                _require_free_order(every)
            elif len(kinds) > 1 or not kinds <= set(ENTRIES):
                break
            self._refuse_two_versions([*above, *below], editor)
            if adder is remote and len(editor) > len(ancestor) and below:
                # The branch's own new entries, past those that it reworded, come after the base's.
                return [*above, *editor[: len(ancestor)], *below, *editor[len(ancestor) :]]
            return every
        raise Undecided

    def _refuse_two_versions(self, first: Blocks, second: Blocks) -> None:
        if not self.rows_have_names:
            first = [block for block in first if block.kind is not Kind.ROW]
        if are_two_versions(first, second, in_changelog=self.in_changelog):
            raise Undecided

    def _side_by_side(self, branch: Blocks, remote: Blocks) -> list[Block]:
        added = [*remote, *branch]
        if any(block.kind not in (*ENTRIES, *HEADINGS) for block in added):
            raise Undecided
        if not branch or not remote:
            return added
        if {Kind.BULLET, Kind.ROW} <= {block.kind for block in added}:
            raise Undecided
        if all(block.kind is Kind.RELEASE or _links_to_a_release(block) for block in added):
            return sorted(added, key=age_rank, reverse=self.newest_first)
        _require_free_order(added)
        # An entry that came after a new heading would fall under it, and one after the links would start a second list.
        return sorted(added, key=lambda block: (-block.level, block.kind is Kind.LINK))


def _require_free_order(blocks: Blocks) -> None:
    if any(block.kind is Kind.HEADING and _NUMBERED.match(heading_title(block.text)) for block in blocks):
        raise Undecided


def _body_and_sections(blocks: Blocks) -> tuple[Blocks, Blocks]:
    """What a section says itself comes before its smaller sections."""
    first = next((at for at, block in enumerate(blocks) if block.kind in HEADINGS), len(blocks))
    return blocks[:first], blocks[first:]


def _each_edited_its_own(branch: Blocks, ancestor: Blocks, remote: Blocks) -> list[Block]:
    """Neighbouring entries, of which each side reworded others. Empty if that is not what happened."""
    if not len(branch) == len(ancestor) == len(remote):
        return []
    merged = []
    for by_branch, old, by_remote in zip(branch, ancestor, remote, strict=True):
        edited = by_branch if by_remote.content == old.content else by_remote
        if by_branch.content not in (old.content, edited.content):
            return []
        if old.kind not in ENTRIES or edited.kind is not old.kind or not _starts_alike(old, edited):
            return []
        merged.append(edited)
    return merged


def _starts_alike(old: Block, edited: Block) -> bool:
    """A row with other columns, or an entry with another subject, is no rewording."""
    if old.kind is Kind.ROW and old.text.count("|") != edited.text.count("|"):
        return False
    subjects = [re.findall(r"\w\w+", block.text)[:1] for block in (old, edited)]
    return subjects[0] == subjects[1]


def _links_to_a_release(block: Block) -> bool:
    return block.kind is Kind.LINK and (block.key == "[unreleased]" or bool(VERSION.fullmatch(block.key.strip("[v]"))))


def _contents(blocks: Blocks) -> list[str]:
    return [block.content for block in blocks]


def _find(run: Blocks, blocks: Blocks) -> int | None:
    wanted, contents = _contents(run), _contents(blocks)
    starts = (at for at, content in enumerate(contents) if content == wanted[0])
    return next((at for at in starts if contents[at : at + len(run)] == wanted), None)


def _matches(old: Blocks, new: Blocks) -> dict[int, int]:
    """Where each block that stayed is now, in order."""
    old_keys = [block.key for block in old]
    new_keys = [block.key for block in new]
    start = shared_start(old_keys, new_keys)
    matcher = SequenceMatcher(None, old_keys[start:], new_keys[start:], autojunk=False)
    matches = {at: at for at in range(start)}
    for in_old, in_new, size in matcher.get_matching_blocks():
        matches |= {start + in_old + step: start + in_new + step for step in range(size)}
    return matches


def changes_a_level(result: Block, branch: Block, remote: Block) -> bool:
    """In reStructuredText, an underline's level depends on which style the document uses first."""
    known = {(block.text, block.level) for side in (branch, remote) for block in side.walk()}
    return any(block.kind is Kind.HEADING and (block.text, block.level) not in known for block in result.walk())


def doubles_something(result: Block, branch: Block, remote: Block) -> bool:
    """Whether an entry, a link's name or a section's heading stands more often than on either side."""
    return bool(_names(result) - (_names(branch) | _names(remote)))


def _names(outline: Block) -> Counter[tuple[str, ...]]:
    names: Counter[tuple[str, ...]] = Counter(
        (entry.key if entry.kind is Kind.LINK else entry.content,) for entry in entries_of(outline)
    )
    waiting: list[tuple[tuple[str, ...], Block]] = [(("",), outline)]
    while waiting:
        path, section = waiting.pop()
        names[path] += 1
        waiting += [((*path, child.key), child) for child in section.children if child.kind in HEADINGS]
    return names - Counter(names.keys())
