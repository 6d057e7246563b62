"""Proves, with git alone, that work reached the base by a squash or a rebase.

The proof is a commit of the base into which the work merges and adds nothing, or which is just what merging the work
into its parent gives. That still holds after the base has rewritten the lines. Changed lines only choose which commits
to try; they never decide.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import compress

from merge_gate.adapters.git.batches import diff_all, merge_all
from merge_gate.adapters.git.log import read_changes, read_diffs, read_graph, read_patch
from merge_gate.adapters.git.output import Change, HunkText, parse_hunk_texts
from merge_gate.adapters.git.scratch import FIND_RENAMES, Scratch
from merge_gate.core.traces import line_counts

_MOST_TRIES = 6


def landing_commits(scratch: Scratch, base: str, ancestors: Mapping[str, str]) -> dict[str, str]:
    """For each head whose work has landed, the base's commit that has it. `ancestors` gives each head's ancestor."""
    pairs = [(ancestor, head) for head, ancestor in ancestors.items()]
    # Commits that add up to nothing add nothing to any commit, and yet have not landed.
    work = {
        head: changes
        for head, changes in zip(ancestors, diff_all(scratch, pairs, *FIND_RENAMES), strict=True)
        if changes
    }
    if not work:
        return {}
    texts = parse_hunk_texts(read_diffs(scratch, [(ancestors[head], head) for head in work]))
    signs = {head: _signs(changes, texts) for head, changes in work.items()}

    starts = sorted({ancestors[head] for head in work})
    stretch = [base, *(f"^{sha}" for sha in (starts if len(starts) == 1 else scratch.merge_bases(*starts)))]
    nodes = read_graph(scratch, stretch, "--first-parent", "--reverse")
    trees = {node.sha: node.tree for node in nodes}
    parents = {node.sha: node.parents[0] for node in nodes if node.parents}
    trunk, places = list(trees), {sha: place for place, sha in enumerate(trees)}
    seen_at = _where_seen(scratch, stretch, places, work.values(), set().union(*signs.values()))

    candidates, squashes = {}, {}
    for head in work:
        # An older commit proves nothing: a branch that reverts the base's work adds nothing to what came before it.
        is_newer = partial(scratch.is_ancestor, ancestors[head])
        first = places[ancestors[head]] + 1 if ancestors[head] in places else 0
        if ancestors[head] not in places and f"^{ancestors[head]}" not in stretch:
            first = bisect_left(trunk, True, key=is_newer)
        likely = _likely_places(signs[head], seen_at, first)
        candidates[head] = list(dict.fromkeys(trunk[place] for place in [*likely, len(trunk) - 1] if place >= first))
        squashes[head] = [trunk[place] for place in dict.fromkeys(likely[:2]) if trunk[place] in parents]

    landed: dict[str, str] = {}

    def prove(tries: Iterable[tuple[str, str, str]]) -> None:
        """Each try is a head, the commit to merge it into, and the commit whose tree must come out."""
        needed = [each for each in tries if each[0] not in landed]
        merges = merge_all(scratch, [(into, head) for head, into, _ in needed], (), keep=False)
        for (head, into, commit), merged in zip(needed, merges, strict=True):
            is_shown = merged.is_clean and merged.tree == trees[commit] and head not in landed
            if is_shown and (into != commit or not _takes_back_part(scratch, head, commit, trees[commit])):
                landed[head] = commit

    # Making the squash again nearly always settles it. It is also the only proof where lines landed beside someone
    # else's change, since those can be repeated, or conflict, when merged a second time.
    prove((head, parents[commit], commit) for head in work for commit in squashes[head])
    prove((head, commit, commit) for head in work for commit in candidates[head][:1])
    prove((head, commit, commit) for head in work for commit in candidates[head][1:])
    return landed


def _takes_back_part(scratch: Scratch, head: str, commit: str, tree: str) -> bool:
    """A commit that removes some of the branch's own work, after that had landed, adds nothing to a merge either."""
    tip, *earlier = read_graph(scratch, [head, f"^{commit}"], "--first-parent")

    def adds_nothing(pairs: Sequence[tuple[str, str]]) -> list[bool]:
        return [each.is_clean and each.tree == tree for each in merge_all(scratch, pairs, (), keep=False)]

    has_landed = adds_nothing([(commit, node.sha) for node in earlier])
    # With an earlier commit as the ancestor, a merge replays only what came after it.
    roots = [scratch.commit(node.tree) for node in compress(earlier, has_landed)]
    return not all(adds_nothing([(scratch.commit(tree, root), scratch.commit(tip.tree, root)) for root in roots]))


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
