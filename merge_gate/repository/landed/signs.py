"""Guesses where the base may have taken in a commit, by its changed lines. A guess only chooses which merge to try."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import multimode
from typing import NamedTuple

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.log import read_changes, read_diffs, read_patch
from merge_gate.adapters.git.output import FileChange, HunkText, parse_hunk_texts
from merge_gate.adapters.git.scratch import FIND_RENAMES
from merge_gate.model.line_counts import line_counts
from merge_gate.repository.landed.stretch import Stretch

# Of one head's commits, the newest.
_MOST_COMMITS = 100
_MOST_SIGHTINGS = 200
_ON_THE_TRUNK = ("--first-parent", "--diff-merges=first-parent")

_Texts = Mapping[tuple[str, str], list[HunkText]]


class Guess(NamedTuple):
    commit: str
    # Commits of the base.
    landings: set[str]
    # How much the work up to this commit changes, and whether that includes a new file.
    size: int
    adds_a_file: bool


def guess_landings(stretch: Stretch, heads: Iterable[str]) -> list[Guess]:
    scratch = stretch.scratch
    commits = list(dict.fromkeys(sha for head in heads for sha in _newest_commits(stretch, head)))
    whole = {sha: (stretch.ancestor_of(sha), sha) for sha in commits}
    diffs = dict(zip(whole.values(), diff_all(scratch, list(whole.values()), *FIND_RENAMES), strict=True))
    if not any(diffs.values()):
        return []
    landings = read_changes(scratch, stretch.revisions, _paths(diffs.values()), *_ON_THE_TRUNK)
    touched = _paths(changes for _, changes in landings)
    # Work has not landed while it changes a file that no commit of the base has touched.
    commits = [sha for sha in commits if all(change.old_path in touched for change in diffs[whole[sha]])]
    if not commits:
        return []
    # A rebase, or the second squash of a branch, shows only the last part of the work.
    last = {sha: (stretch.own[sha].parents[0], sha) for sha in commits if _continues_work(stretch, sha)}
    diffs |= zip(last.values(), diff_all(scratch, list(last.values()), *FIND_RENAMES), strict=True)
    pairs = [*(whole[sha] for sha in commits), *last.values()]
    texts = parse_hunk_texts(read_diffs(scratch, pairs))
    signs = {pair: _signs(diffs[pair], texts) for pair in pairs}
    seen_in = _where_seen(stretch, _paths(diffs[pair] for pair in pairs), set().union(*signs.values()))
    by_place = {stretch.place(sha): sha for sha in stretch.commits}
    guesses = []
    for sha in commits:
        # An older commit proves nothing: a branch that reverts the base's work adds nothing to what came before it.
        after = stretch.place(whole[sha][0])
        likely = _likeliest(signs[whole[sha]], seen_in, after)
        if sha in last:
            likely |= _likeliest(signs[last[sha]], seen_in, after)
        adds_a_file = any(not change.old for change in diffs[whole[sha]])
        guesses.append(Guess(sha, {by_place[place] for place in likely}, len(signs[whole[sha]]), adds_a_file))
    return guesses


def _newest_commits(stretch: Stretch, head: str) -> list[str]:
    commits = [head] if head in stretch.own else []
    for sha in commits:
        if len(commits) >= _MOST_COMMITS:
            break
        commits += [parent for parent in stretch.own[sha].parents if parent in stretch.own and parent not in commits]
    return commits


def _continues_work(stretch: Stretch, sha: str) -> bool:
    parents = stretch.own[sha].parents
    return len(parents) == 1 and parents[0] in stretch.own


def _paths(diffs: Iterable[Iterable[FileChange]]) -> set[str]:
    return {path for changes in diffs for change in changes for path in (change.old_path, change.path)}


def _signs(changes: Iterable[FileChange], texts: _Texts) -> set[int]:
    """What a change would leave in any diff that contains it: its net lines or, where it has none, its path."""
    signs = set()
    for change in changes:
        hunks = texts.get(change.blob_pair, [])
        removed, added = (line_counts(b"".join(hunk[side] for hunk in hunks)) for side in (0, 1))
        lines = {hash((b"-", line)) for line in removed - added} | {hash((b"+", line)) for line in added - removed}
        signs |= lines or {hash(change.path)}
    return signs


def _where_seen(stretch: Stretch, paths: set[str], wanted: set[int]) -> dict[int, list[int]]:
    """For each wanted sign, the places of the trunk's commits that show it, oldest first."""
    scratch = stretch.scratch
    landings = read_changes(scratch, stretch.revisions, paths, *_ON_THE_TRUNK)
    # The base may have renamed a file before the work landed in it.
    removals = [sha for sha, changes in landings if any(not change.new for change in changes)]
    moves = diff_all(scratch, [(stretch.commits[sha].parents[0], sha) for sha in reversed(removals)], *FIND_RENAMES)
    if new_names := {change.path for changes in moves for change in changes if change.old_path in paths} - paths:
        return _where_seen(stretch, paths | new_names, wanted)
    texts = parse_hunk_texts(read_patch(scratch, stretch.revisions, paths, *_ON_THE_TRUNK))
    seen_in = defaultdict(list)
    for sha, changes in reversed(landings):
        for sign in (_signs(changes, texts) | {hash(change.path) for change in changes}) & wanted:
            seen_in[sign].append(stretch.place(sha))
    return seen_in


def _likeliest(signs: set[int], seen_in: Mapping[int, list[int]], after: int) -> set[int]:
    """The place of the commit by which the base has shown every sign, and of those that show the most of them."""
    shown = []
    first_sightings = []
    for sign in signs & seen_in.keys():
        sightings = seen_in[sign]
        first = bisect_right(sightings, after)
        first_sightings += sightings[first : first + 1]
        shown += sightings[first : first + _MOST_SIGHTINGS]
    # A squash can net out a few signs against what the base did meanwhile.
    if not first_sightings or len(first_sightings) < len(signs) / 2:
        return set()
    return {max(first_sightings), *sorted(multimode(shown))[:3]}
