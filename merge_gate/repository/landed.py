"""Has this work landed, and does it still stand? Every command asks here."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.log import read_graph, read_reverts
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.worktrees import read_reflog
from merge_gate.repository.reverted_work import reverted_work
from merge_gate.repository.squash_proof import landing_commits
from merge_gate.repository.trailers import heads_named_by_trailers


@dataclass(frozen=True)
class Landed:
    # The commit of the base that brought the work.
    commit: str
    # True if the work's own commits are in the base. False for a squash or a rebase.
    by_merge: bool
    reverted_in: str | None


class MergeEffect(Enum):
    """What merging the work into the base's tip would do."""

    ADDS_WORK = auto()
    ADDS_NOTHING = auto()
    CONFLICTS = auto()


@dataclass(frozen=True)
class TriedMerge:
    head: str
    ancestor: str
    effect: MergeEffect


def merge_effect(merged_tree: str | None, base_tree: str) -> MergeEffect:
    """`merged_tree` is None for a conflict."""
    if merged_tree is None:
        return MergeEffect.CONFLICTS
    return MergeEffect.ADDS_NOTHING if merged_tree == base_tree else MergeEffect.ADDS_WORK


def find_landed(scratch: Scratch, base: str, ancestors: Mapping[str, str]) -> dict[str, Landed]:
    """The heads whose work has reached the base, by any method. `ancestors` gives each head's ancestor."""
    merged = [head for head, ancestor in ancestors.items() if head == ancestor]
    unmerged = {head: ancestor for head, ancestor in ancestors.items() if head != ancestor}
    commits = landing_commits(scratch, base, unmerged) | _merge_commits(scratch, base, merged)
    unproven = {head: ancestor for head, ancestor in unmerged.items() if head not in commits}
    commits |= heads_named_by_trailers(scratch, base, unproven)
    if not commits:
        return {}
    reverted = reverted_work(scratch, base, commits, read_reverts(scratch, _since(base, list(commits))))
    return {head: Landed(commit, head not in unmerged, reverted.get(head)) for head, commit in commits.items()}


def earlier_landings(scratch: Scratch, base: str, merges: Sequence[TriedMerge]) -> dict[str, Landed]:
    """The same, for work whose merge has been tried. What that merge shows overrules what history suggests."""
    possible = [merge for merge in merges if _may_have_landed(scratch, base, merge)]
    found = find_landed(scratch, base, {merge.head: merge.ancestor for merge in possible})
    landings = {}
    for merge in possible:
        landed = found.get(merge.head)
        if not landed or (merge.effect is MergeEffect.ADDS_WORK and not landed.reverted_in):
            continue
        # A squash that was reverted would add its work again. If it adds nothing, someone has put the work back.
        if merge.effect is MergeEffect.ADDS_NOTHING and not landed.by_merge:
            landed = Landed(landed.commit, by_merge=False, reverted_in=None)
        landings[merge.head] = landed
    return landings


def never_had_commits(checkout: Checkout, branch: str, base: str) -> bool:
    """A branch that was started on the base looks like one that was fast-forwarded into it, but for its reflog."""
    entries = [said for _, said in read_reflog(checkout, branch)]
    if not entries or not re.fullmatch(rf"branch: Created from (HEAD|(.+/)?{re.escape(base)})", entries[-1]):
        return False
    follows_the_base = rf"(merge|pull|reset)\b.*\b{re.escape(base)}\b.*|reset: moving to HEAD|Branch: renamed .*"
    return all(re.fullmatch(follows_the_base, said) or said.startswith("rebase") for said in entries[:-1])


def revert_of_pull(scratch: Scratch, base: str, head: str, merged: str) -> str | None:
    """For a pull request that GitHub merged as `merged`. Its head may be gone."""
    landed_in = {head if scratch.has_commit(head) else merged: merged}
    return next(iter(find_reverts(scratch, base, landed_in).values()), None)


def find_reverts(scratch: Scratch, base: str, landed_in: Mapping[str, str]) -> dict[str, str]:
    """For heads that GitHub says it landed in these commits, a revert of each one that no longer stands whole."""
    if not landed_in:
        return {}
    return reverted_work(scratch, base, landed_in, read_reverts(scratch, _since(base, list(landed_in.values()))))


def _may_have_landed(scratch: Scratch, base: str, merge: TriedMerge) -> bool:
    """Work that was squashed and then reverted merges as if it were new."""
    return merge.effect is not MergeEffect.ADDS_WORK or bool(read_reverts(scratch, _since(base, [merge.head])))


def _merge_commits(scratch: Scratch, base: str, heads: Sequence[str]) -> dict[str, str]:
    """For each head that is in the base, the merge that brought it, or itself after a fast-forward."""
    if not heads:
        return {}
    first_merge: dict[str, str] = {}
    for node in read_graph(scratch, _since(base, heads), "--merges", "--topo-order", "--reverse"):
        for parent in node.parents[1:]:
            first_merge.setdefault(parent, node.sha)
    return {head: first_merge.get(head, head) for head in heads}


def _since(base: str, heads: Sequence[str]) -> list[str]:
    """The base's commits that may have landed or reverted these heads. One head may hold another's landing."""
    return [base, f"^{heads[0]}"] if len(heads) == 1 else [base]
