"""Finds the changes that would clash with each other, once one of the two has landed."""

from collections.abc import Callable, Collection, Sequence

from merge_gate.adapters.git.batches import merge_all
from merge_gate.adapters.git.output import FileChange
from merge_gate.conflicts.clashes.finding import find_clashes, pairs_that_may_clash
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.change import Change
from merge_gate.model.facts import Clash, MergeSides, Place, RemovedName
from merge_gate.repository.workspace import Workspace
from merge_gate.syntax.languages import family_of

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


def removed_names_between(
    workspace: Workspace, surveyed: Survey, changes: Sequence[Change], is_wanted: Callable[[tuple[int, int]], bool]
) -> PairClashes:
    """Each pair once, with the lower position first. A test may excuse these, so they keep nothing out of a plan."""
    sources = [change for change in changes if any(family_of(each.path) for each in change.diff)]
    if len(sources) < 2:
        return {}
    from merge_gate.conflicts.names.removed import removed_names, suspect_pairs

    scratch, base = workspace.scratch, surveyed.base.sha
    # As merges whatever the method, so that the commit which removed a name is a real one.
    tips = [scratch.commit(change.merged_tree, base, change.head) for change in changes]
    suspects = {(min(pair), max(pair)) for pair in suspect_pairs(scratch, base, tips)}
    pairs = [pair for pair in sorted(suspects) if is_wanted(pair) and not _is_a_stack(changes, pair)]
    merges = merge_all(scratch, [(tips[second], tips[first]) for first, second in pairs], surveyed.rules.options)
    found: PairClashes = {}
    for (first, second), merged in zip(pairs, merges, strict=True):
        sides = MergeSides(base, tips[second], tips[first])
        if names := removed_names(scratch, *sides, merged.tree, workspace.context.warn):
            found[first, second] = [_as_clash(name, sides) for name in names]
    return found


def joined(clashes: PairClashes, names: PairClashes) -> PairClashes:
    return {pair: [*clashes.get(pair, ()), *names.get(pair, ())] for pair in clashes.keys() | names.keys()}


def _as_clash(name: RemovedName, sides: MergeSides) -> Clash:
    use, definer = Place(*name.uses[0]), Place(name.path)
    if name.removed_by == "base":
        return Clash("name", name.name, use, definer, sides, removal=name)
    return Clash("name", name.name, definer, use, sides, removal=name)


def _is_a_stack(changes: Sequence[Change], pair: tuple[int, int]) -> bool:
    return changes[pair[0]].is_in_a_stack_with(changes[pair[1]])
