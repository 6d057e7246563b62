"""Finds branches that were amended, reset or rebased to take back work that had landed. Only the reflog shows it."""

from collections.abc import Collection, Mapping
from itertools import pairwise

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.cleaning.items import Item
from merge_gate.repository.landed.progress import read_progress
from merge_gate.repository.lineage import lineages
from merge_gate.repository.workspace import Workspace

# The entries of a reflog that only add to the branch.
_ADDING = ("commit:", "commit (merge):", "cherry-pick:", "revert:", "merge ", "am:")
_MOST_REWRITES = 5

Reflog = list[tuple[str, str]]


def find_rewritten(
    workspace: Workspace, base: str, reflogs: Mapping[Item, Reflog], trunk: Collection[str]
) -> dict[Item, str]:
    """For each such branch, the base's commit that landed what the branch no longer has."""
    old_tips = {item: _replaced_tips(reflog, trunk) for item, reflog in reflogs.items()}
    tips = {tip for replaced in old_tips.values() for tip in replaced}
    if not tips:
        return {}
    scratch = workspace.scratch
    progress = read_progress(workspace, base, lineages(scratch, base, tips))
    rewritten = {}
    for item, replaced in old_tips.items():
        for tip in replaced:
            landed = progress[tip].landing
            if landed and not _still_has(scratch, item.head, tip, landed.commit):
                rewritten[item] = landed.commit
    return rewritten


def _replaced_tips(reflog: Reflog, trunk: Collection[str]) -> list[str]:
    tips = [old for (_, why), (old, _) in pairwise(reflog) if not why.startswith(_ADDING) and old not in trunk]
    return tips[:_MOST_REWRITES]


def _still_has(scratch: Scratch, head: str, old_tip: str, landed_in: str) -> bool:
    if scratch.is_ancestor(landed_in, head) or not scratch.merge_bases(head, old_tip):
        return True  # it was built on the landing, or is other work under the same name
    merged = scratch.merge(head, old_tip)
    return merged.is_clean and merged.tree == scratch.tree_of(head)
