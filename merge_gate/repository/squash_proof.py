"""Proves, with git alone, that work reached the base by a squash or a rebase.

The proof is a commit of the base that is just what merging the work into an earlier one gives. That still holds after
the base has rewritten the lines. Adding nothing to the base is no proof: a branch that dropped a line after its squash
adds nothing either. Changed lines only choose which commits to try; they never decide.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from merge_gate.adapters.git.batches import diff_all, merge_all
from merge_gate.adapters.git.log import Node, read_changes, read_diffs, read_graph, read_patch
from merge_gate.adapters.git.output import Change, HunkText, parse_hunk_texts
from merge_gate.adapters.git.scratch import FIND_RENAMES, Scratch
from merge_gate.model.line_counts import line_counts
from merge_gate.repository.lineage import common_starts
from merge_gate.repository.taking_back import heads_that_take_back, own_commits

_MOST_TRIES = 6
_LONGEST_REBASE = 100


class _Try(NamedTuple):
    """Merging `head` into `into` must give the tree of `commit`."""

    head: str
    into: str
    commit: Node


@dataclass(frozen=True)
class _Search:
    # The base's first-parent line, oldest first.
    trunk: list[Node]
    # For each head, the places on the trunk that show its lines, likeliest first.
    likely: dict[str, list[int]]
    # The same, and then the base's tip.
    candidates: dict[str, list[int]]


def landing_commits(scratch: Scratch, base: str, ancestors: Mapping[str, str]) -> dict[str, str]:
    """For each head that has landed just as it is, the base's commit that has it. `ancestors` gives their ancestors."""
    search = _search(scratch, base, ancestors)
    landed = _squashes(scratch, search)
    holding = _holding(scratch, search, [head for head in search.candidates if head not in landed])
    own = own_commits(scratch, base, [*landed, *holding])
    landed |= _rebases(scratch, search.trunk, holding, own)
    # A stacked branch's commits land with the branch on top of it.
    landed_commits = {node.sha for head in landed for node in own[head]}
    landed |= {head: commit for head, commit in holding.items() if head in landed_commits and head not in landed}
    taking_back = heads_that_take_back(scratch, base, landed, own)
    return {head: commit.sha for head, commit in landed.items() if head not in taking_back}


def holding_commits(scratch: Scratch, base: str, ancestors: Mapping[str, str]) -> dict[str, str]:
    """The same, but the base's commit may have brought more than the head's work."""
    search = _search(scratch, base, ancestors)
    found = _squashes(scratch, search)
    found |= _holding(scratch, search, [head for head in search.candidates if head not in found])
    taking_back = heads_that_take_back(scratch, base, found, own_commits(scratch, base, list(found)))
    return {head: commit.sha for head, commit in found.items() if head not in taking_back}


def _prove(scratch: Scratch, tries: Sequence[_Try]) -> dict[str, Node]:
    """For each head, the commit of its first try that holds."""
    merges = merge_all(scratch, [(each.into, each.head) for each in tries], (), keep=False)
    proven: dict[str, Node] = {}
    for each, merged in zip(tries, merges, strict=True):
        if merged.is_clean and merged.tree == each.commit.tree:
            proven.setdefault(each.head, each.commit)
    return proven


def _squashes(scratch: Scratch, search: _Search) -> dict[str, Node]:
    """Makes the squash again. Lines that landed beside someone else's change might not merge a second time."""
    tries = []
    for head, places in search.likely.items():
        commits = [search.trunk[place] for place in dict.fromkeys(places[:2])]
        tries += [_Try(head, commit.parents[0], commit) for commit in commits if commit.parents]
    return _prove(scratch, tries)


def _holding(scratch: Scratch, search: _Search, heads: Sequence[str]) -> dict[str, Node]:
    """For each head, a commit to which it adds nothing."""

    def tries(head: str) -> list[_Try]:
        return [_Try(head, search.trunk[place].sha, search.trunk[place]) for place in search.candidates[head]]

    found = _prove(scratch, [each for head in heads for each in tries(head)[:1]])
    return found | _prove(scratch, [each for head in heads if head not in found for each in tries(head)[1:]])


def _rebases(
    scratch: Scratch, trunk: Sequence[Node], holding: Mapping[str, Node], own: Mapping[str, list[Node]]
) -> dict[str, Node]:
    """The heads whose work came in commits that brought nothing else."""
    places = {node.sha: place for place, node in enumerate(trunk)}
    tries = []
    for head, commit in holding.items():
        end = places[commit.sha] + 1
        length = min(len(own[head]), _LONGEST_REBASE, end)
        tries += [_Try(head, first.parents[0], commit) for first in trunk[end - length : end] if first.parents]
    landed = _prove(scratch, tries)
    for head, commit in holding.items():
        if head not in landed and _was_picked(scratch, head, commit.sha):
            landed[head] = commit
    return landed


def _was_picked(scratch: Scratch, head: str, commit: str) -> bool:
    """Whether each of its commits has a copy in the base, where other work may lie between them."""
    unpicked = scratch.git.run("rev-list", "--cherry-pick", "--right-only", "--no-merges", f"{commit}...{head}")
    return not unpicked.stdout


def _search(scratch: Scratch, base: str, ancestors: Mapping[str, str]) -> _Search:
    diffs = diff_all(scratch, [(ancestor, head) for head, ancestor in ancestors.items()], *FIND_RENAMES)
    # Commits that add up to nothing add nothing to any commit, and yet have not landed.
    work = {head: changes for head, changes in zip(ancestors, diffs, strict=True) if changes}
    if not work:
        return _Search([], {}, {})
    texts = parse_hunk_texts(read_diffs(scratch, [(ancestors[head], head) for head in work]))
    signs = {head: _signs(changes, texts) for head, changes in work.items()}

    starts = common_starts(scratch, (ancestors[head] for head in work))
    stretch = [base, *(f"^{sha}" for sha in starts)]
    trunk = read_graph(scratch, stretch, "--first-parent", "--reverse")
    places = {node.sha: place for place, node in enumerate(trunk)}
    seen_at = _where_seen(scratch, stretch, places, work.values(), set().union(*signs.values()))

    likely = {}
    candidates = {}
    for head in work:
        # An older commit proves nothing: a branch that reverts the base's work adds nothing to what came before it.
        ancestor = ancestors[head]
        if ancestor in places:
            first = places[ancestor] + 1
        elif ancestor in starts:
            first = 0
        else:
            first = bisect_left(list(places), True, key=partial(scratch.is_ancestor, ancestor))
        likely[head] = _likely_places(signs[head], seen_at, first)
        candidates[head] = [place for place in dict.fromkeys([*likely[head], len(trunk) - 1]) if place >= first]
    return _Search(trunk, likely, candidates)


def _signs(changes: Iterable[Change], texts: Mapping[tuple[str, str], list[HunkText]]) -> set[int]:
    """What a change would leave in any diff that contains it: its net lines or, where it has none, its path."""
    signs = set()
    for change in changes:
        hunks = texts.get(change.blob_pair, [])
        removed, added = (line_counts(b"".join(hunk[side] for hunk in hunks)) for side in (0, 1))
        lines = {hash((b"-", line)) for line in removed - added} | {hash((b"+", line)) for line in added - removed}
        signs |= lines or {hash(change.path)}
    return signs


def _where_seen(
    scratch: Scratch, stretch: Sequence[str], places: Mapping[str, int], work: Iterable[list[Change]], wanted: set[int]
) -> dict[int, list[int]]:
    """For each wanted sign, the places on the trunk of the commits that show it, oldest first."""
    paths = {path for changes in work for change in changes for path in (change.old_path, change.path)}
    options = ("--first-parent", "--diff-merges=first-parent")
    texts = parse_hunk_texts(read_patch(scratch, stretch, paths, *options))
    seen_at = defaultdict(list)
    for sha, changes in reversed(read_changes(scratch, stretch, paths, *options)):
        for sign in (_signs(changes, texts) | {hash(change.path) for change in changes}) & wanted:
            seen_at[sign].append(places[sha])
    return seen_at


def _likely_places(signs: set[int], seen_at: Mapping[int, list[int]], first: int) -> list[int]:
    """The commit by which the base has shown every sign, and those that show the most of them."""
    shown: dict[int, int] = defaultdict(int)
    earliest = []
    for sign in signs:
        later = seen_at.get(sign, [])[bisect_left(seen_at.get(sign, []), first) :]
        earliest += later[:1]
        for place in later[:200]:
            shown[place] += 1
    # A squash can net out a few signs against what the base did meanwhile.
    if len(earliest) < len(signs) * 0.5:
        return []
    return [max(earliest), *sorted(shown, key=lambda place: (-shown[place], place))[:_MOST_TRIES]]
