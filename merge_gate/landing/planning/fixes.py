"""Tells which broken changes can be fixed side by side, so that no fix is obsolete when it arrives.

A fix that nobody has written cannot be merged. So each broken change gets a stand-in: its merge with the base, with
each conflict replaced by a line that no other change has. Git then says which stand-ins collide.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from merge_gate.adapters.git.batches import diff_all, merge_all
from merge_gate.adapters.git.output import TreeMerge
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import edit_tree, write_files
from merge_gate.conflicts.clashes.numbers import read_number
from merge_gate.model.facts import Clash
from merge_gate.repository.lineage import lineages


class ExpectedResults:
    """What each of some heads is expected to make of the base, once it is fixed."""

    def __init__(self, scratch: Scratch, base: str, heads: Iterable[str]) -> None:
        self._scratch = scratch
        distinct = list(dict.fromkeys(heads))
        self._lineages = lineages(scratch, base, distinct)
        merges = merge_all(scratch, [(base, head) for head in distinct], ())
        trees = [_without_conflicts(scratch, base, head, merged) for head, merged in zip(distinct, merges, strict=True)]
        self._commits = {head: scratch.commit(tree, base) for head, tree in zip(distinct, trees, strict=True)}
        diffs = diff_all(scratch, [(base, commit) for commit in self._commits.values()])
        self._paths = {head: {each.path for each in diff} for head, diff in zip(distinct, diffs, strict=True)}

    def is_stacked_on(self, head: str, parent: str) -> bool:
        return head != parent and parent in self._lineages[head].own

    def first_collision(
        self, head: str, others: Sequence[str], is_settled: Callable[[str, Collection[str]], bool] | None
    ) -> str | None:
        """`is_settled` says whether a collision with another head, in some paths, needs no agent."""
        sharing = [other for other in others if not self._paths[head].isdisjoint(self._paths[other])]
        pairs = [(self._commits[other], self._commits[head]) for other in sharing]
        for other, merged in zip(sharing, merge_all(self._scratch, pairs, ()), strict=True):
            if not merged.is_clean and not (is_settled and is_settled(other, merged.unmerged)):
                return other
        return None

    def first_to_number(self, clashes: Sequence[Clash], others: Sequence[str]) -> str | None:
        """The first that adds to a folder in which these clashes need a new number. Two fixes would take the same."""
        folders = _renumbered_folders(clashes)
        for other in others:
            if any(_is_numbered_in(path, folders) for path in self._paths[other]):
                return other
        return None


def _without_conflicts(scratch: Scratch, base: str, head: str, merged: TreeMerge) -> str:
    entries = scratch.find_entries(f"{merged.tree}:{path}" for path in merged.unmerged)
    files = {name.partition(":")[2]: entry for name, entry in entries.items() if entry.is_file}
    if not files:
        return merged.tree
    blobs = scratch.read_blobs(entry.sha for entry in files.values())
    stand_ins = {path: (entry.mode, _stand_in(blobs[entry.sha], base, head)) for path, entry in files.items()}
    return edit_tree(scratch, merged.tree, write_files(scratch, stand_ins))


def _stand_in(content: bytes, base: str, head: str) -> bytes:
    marked = re.compile(rf"^<+ {base}.*?^>+ {head}[^\n]*".encode(), re.MULTILINE | re.DOTALL)
    replaced, conflicts = marked.subn(head.encode(), content)
    if conflicts:
        return replaced
    # The whole file is in question. As a binary one, it collides with any other change to it.
    return b"\0" + head.encode()


def _renumbered_folders(clashes: Iterable[Clash]) -> tuple[str, ...]:
    """Those in which the branch's files need new numbers. Each is a prefix of paths."""
    paths = (clash.on_branch.path for clash in clashes if clash.kind in ("number", "parent"))
    return tuple(path.removesuffix(posixpath.basename(path)) for path in paths)


def _is_numbered_in(path: str, folders: Sequence[str]) -> bool:
    """Whether it is a numbered file or a migration there, or lies in a numbered folder there."""
    for folder in folders:
        name, is_deeper, _ = path.removeprefix(folder).partition("/")
        if path.startswith(folder) and (read_number(name) or (folder and name.endswith(".py") and not is_deeper)):
            return True
    return False
