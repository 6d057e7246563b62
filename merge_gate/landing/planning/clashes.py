"""Finds the changes that would clash with each other, once one of the two has landed."""

from collections.abc import Callable, Collection, Sequence

from merge_gate.adapters.git.batches import merge_all
from merge_gate.adapters.git.output import FileChange
from merge_gate.conflicts.clashes.finding import find_clashes, pairs_that_may_clash
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.change import Change
from merge_gate.model.facts import Clash, MergeSides
from merge_gate.repository.workspace import Workspace

# By (first, second): the clashes of the second, as the branch, once the first has landed.
PairClashes = dict[tuple[int, int], list[Clash]]


def clashes_between(
    workspace: Workspace,
    surveyed: Survey,
    changes: Sequence[Change],
    tips: Sequence[str],
    effects: Sequence[Sequence[FileChange]],
    is_wanted: Callable[[tuple[int, int], Collection[str]], bool],
) -> PairClashes:
    """`tips` and `effects` are of each change, landed alone. `is_wanted` gets two positions, and where they meet."""
    scratch, base = workspace.scratch, surveyed.base.sha
    suspects = pairs_that_may_clash(scratch, effects)
    pairs = [pair for pair in sorted(suspects) if is_wanted(pair, suspects[pair]) and not _is_a_stack(changes, pair)]
    merges = merge_all(scratch, [(tips[one], tips[other]) for one, other in pairs], surveyed.rules.options)
    found: PairClashes = {}
    for pair, merged in zip(pairs, merges, strict=True):
        for first, second in (pair, pair[::-1]):
            sides = MergeSides(base, tips[second], tips[first])
            if clashes := find_clashes(scratch, sides, merged.tree, workspace.context.warn, effects[second]):
                found[first, second] = clashes
    return found


def _is_a_stack(changes: Sequence[Change], pair: tuple[int, int]) -> bool:
    one, other = changes[pair[0]], changes[pair[1]]
    return one.head in other.own_commits or other.head in one.own_commits
