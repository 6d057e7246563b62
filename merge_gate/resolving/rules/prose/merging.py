"""Merges three outlines. Where both sides changed one place, only new entries and their headings are accepted."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import product

from merge_gate.resolving.rules.prose.rivals import are_rivals, rows_have_names
from merge_gate.resolving.rules.text import Undecided, changed_value, shared_start
from merge_gate.syntax.prose.outline import ENTRIES, HEADINGS, VERSION, Block, Kind, entries_of
from merge_gate.syntax.prose.releases import age_rank, has_newest_first

Blocks = Sequence[Block]

_PLACEHOLDER = re.compile(r"(?i)[\W_]*(nothing( here)?( yet)?|none( yet)?|n/a|tb[ad]|no [\w ]*changes( yet)?)[\W_]*")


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
        kept = "".join(_contents([*branch, *remote]))
        if all(_PLACEHOLDER.fullmatch(block.content) and block.content not in kept for block in ancestor):
            return self._both_added(branch, remote)
        return self._added_beside_an_edit(branch, ancestor, remote)

    def _both_added(self, branch: Blocks, remote: Blocks) -> list[Block]:
        shared = _matches(branch, remote)
        self._refuse_rivals(
            [block for at, block in enumerate(branch) if at not in shared],
            [block for at, block in enumerate(remote) if at not in shared.values()],
        )
        merged: list[Block] = []
        b = r = 0
        for in_branch, in_remote in shared.items():
            merged += _side_by_side(branch[b:in_branch], remote[r:in_remote], self.newest_first)
            merged.append(self.block(branch[in_branch], None, remote[in_remote]))
            b, r = in_branch + 1, in_remote + 1
        return merged + _side_by_side(branch[b:], remote[r:], self.newest_first)

    def _added_beside_an_edit(self, branch: Blocks, ancestor: Blocks, remote: Blocks) -> list[Block]:
        """One side reworded or removed entries, and the other only added some above or below them."""
        for adder, editor in ((branch, remote), (remote, branch)):
            at = _find(ancestor, adder)
            if at is None:
                continue
            above, below = adder[:at], adder[at + len(ancestor) :]
            every = [*above, *editor, *below]
            kinds = {block.kind for block in (*every, *ancestor)}
            if kinds == {Kind.RELEASE}:
                return sorted(every, key=age_rank, reverse=self.newest_first)
            if len(kinds) > 1 or not kinds <= set(ENTRIES):
                break
            self._refuse_rivals([*above, *below], editor)
            if adder is remote and len(editor) > len(ancestor) and below:
                # The branch's own new entries, past those that it reworded, come after the base's.
                return [*above, *editor[: len(ancestor)], *below, *editor[len(ancestor) :]]
            return every
        raise Undecided

    def _refuse_rivals(self, first: Blocks, second: Blocks) -> None:
        if not self.rows_have_names:
            first = [block for block in first if block.kind is not Kind.ROW]
        if any(are_rivals(*pair, in_changelog=self.in_changelog) for pair in product(first, second)):
            raise Undecided


def _side_by_side(branch: Blocks, remote: Blocks, newest_first: bool) -> list[Block]:
    added = [*remote, *branch]
    if not all(map(_is_only_entries, added)):
        raise Undecided
    if not branch or not remote:
        return added
    if {Kind.BULLET, Kind.ROW} <= {block.kind for block in added}:
        raise Undecided
    if all(block.kind is Kind.RELEASE or _links_to_a_release(block) for block in added):
        return sorted(added, key=age_rank, reverse=newest_first)
    # An entry that came after a new heading would fall under it, and one after the links would start a second list.
    return sorted(added, key=lambda block: (-block.level, block.kind is Kind.LINK))


def _links_to_a_release(block: Block) -> bool:
    return block.kind is Kind.LINK and (block.key == "[unreleased]" or bool(VERSION.fullmatch(block.key.strip("[v]"))))


def _is_only_entries(block: Block) -> bool:
    if block.kind is Kind.HEADING:
        return all(map(_is_only_entries, block.children))
    return block.kind is Kind.RELEASE or block.kind in ENTRIES


def _contents(blocks: Blocks) -> list[str]:
    return [block.content for block in blocks]


def _find(run: Blocks, blocks: Blocks) -> int | None:
    wanted, contents = _contents(run), _contents(blocks)
    return next((at for at in range(len(blocks)) if contents[at : at + len(run)] == wanted), None)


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
