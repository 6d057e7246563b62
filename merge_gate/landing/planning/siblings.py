"""Finds the other open work that one piece of work would collide with, before either has landed."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from merge_gate.adapters.git.batches import diff_all, merge_each
from merge_gate.directives.clashes import report_clash
from merge_gate.landing.assess.survey import survey
from merge_gate.landing.change import Change, as_change
from merge_gate.landing.planning.by_rule import cleared_by_rule, settled_by_rule
from merge_gate.landing.planning.clashes import clashes_between, joined, removed_names_between
from merge_gate.landing.planning.pairs import CleanChanges
from merge_gate.model.conflict import ClashReport
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Clash
from merge_gate.model.reports import short_name
from merge_gate.repository.open_changes import OpenChange, UnknownChange, pull_changes, worktrees
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace

_OWN_ID = ""


class SiblingCollision(NamedTuple):
    id: str
    paths: list[str]
    is_by_rule: bool
    clashes: list[ClashReport]
    branch: str | None = None


def sibling_collisions(workspace: Workspace, target: Target, *, is_checked_out: bool) -> list[SiblingCollision]:
    """A sibling that cannot be judged gets a warning, since no verdict rests on it."""
    changes = [Change(_OWN_ID, target), *map(as_change, _siblings(workspace, target, is_checked_out=is_checked_out))]
    surveyed = survey(workspace, target.base, [change for change in changes if change.is_judged])
    for change in changes:
        if change.error:
            workspace.context.warn(
                f"No collision was looked for with {change.id or 'any sibling'}: {change.error.message}"
            )
    unlanded = {change.id: change for change in surveyed.changes if not change.has_nothing_to_land}
    own = unlanded.pop(_OWN_ID, None)
    if not own:
        return []
    return _collisions(workspace, CleanChanges(workspace.scratch, surveyed, "merge", [own, *unlanded.values()]))


def _collisions(workspace: Workspace, changes: CleanChanges) -> list[SiblingCollision]:
    """Lands each sibling and merges the work, which is the first of `changes`.

    What conflicts with the base lands with its markers, so that only lines which the two dispute conflict again.
    """
    base = changes.survey.base.sha
    own, *siblings = changes.changes
    head = own.planned_commit if own.merges else changes.land(base, 0, own.merged_tree)
    tips = {}
    for position, sibling in enumerate(siblings, 1):
        if not sibling.is_in_a_stack_with(own):  # which would be no rival
            tips[sibling.id] = changes.land(base, position, sibling.merged_tree)
    pairs = [(tip, head) for tip in tips.values()]
    merges = merge_each(changes.scratch, pairs, changes.survey.rules.options, keep=False)
    stopped = [(*each, merged) for each, merged in zip(tips.items(), merges, strict=True) if not merged.is_clean]
    by_rule = settled_by_rule(workspace, changes.survey, [(own, tip, merged) for _, tip, merged in stopped])
    collisions = {}
    for (change_id, tip, merged), is_by_rule in zip(stopped, by_rule, strict=True):
        paths = {path.partition(f"~{head}")[0] for path in changes.conflicted_paths(tip, 0, merged)}
        collisions[change_id] = SiblingCollision(change_id, sorted(paths), is_by_rule, [])
    for sibling, branch, clashes in _clashes(workspace, changes, tips):
        found = collisions.get(sibling.id, SiblingCollision(sibling.id, [], True, []))
        names = (short_name(sibling.id), "this work") if branch is own else ("this work", short_name(sibling.id))
        collisions[sibling.id] = SiblingCollision(
            sibling.id,
            sorted({*found.paths, *(path for clash in clashes for path in clash.paths)}),
            found.is_by_rule and cleared_by_rule(workspace, changes.survey, branch, clashes),
            [*found.clashes, *(report_clash(clash, *names) for clash in clashes)],
        )
    return [collisions[each.id]._replace(branch=each.work.local_branch) for each in siblings if each.id in collisions]


def _clashes(
    workspace: Workspace, clean: CleanChanges, landed: Mapping[str, str]
) -> Iterator[tuple[Change, Change, list[Clash]]]:
    """Each sibling that clashes with the work, which of the two is the branch in that, and the clashes."""
    base, own = clean.survey.base.sha, clean.changes[0]
    changes = [own, *(change for change in clean.changes if change.id in landed)]
    if len(changes) < 2:
        return
    tips = [clean.land(base, 0, own.merged_tree), *landed.values()]
    effects = diff_all(clean.scratch, [(base, tip) for tip in tips])
    found = clashes_between(workspace, clean.survey, changes, tips, effects, lambda pair, places: pair[0] == 0)
    found = joined(found, removed_names_between(workspace, clean.survey, changes, lambda pair: pair[0] == 0))
    for position, sibling in enumerate(changes):
        as_branch = found.get((position, 0), [])
        if as_branch:
            yield sibling, own, as_branch
        # Most clashes are the same in both orders.
        known = {clash.identity for clash in as_branch}
        if others := [clash for clash in found.get((0, position), []) if clash.identity not in known]:
            yield sibling, sibling, others


def _siblings(workspace: Workspace, target: Target, *, is_checked_out: bool) -> list[OpenChange | UnknownChange]:
    checkout = workspace.checkout
    found = worktrees(workspace, target.base) if checkout and workspace.uses_own_remote else []
    if checkout and is_checked_out:
        found = [change for change in found if change.id != str(checkout.root)]
    found += _open_pulls(workspace, target)
    return [change for change in found if isinstance(change, UnknownChange) or not _is_the_same_work(change, target)]


def _open_pulls(workspace: Workspace, target: Target) -> list[OpenChange | UnknownChange]:
    if not (workspace.context.github_token and workspace.repo):
        return []
    try:
        return pull_changes(workspace, workspace.github.open_pulls(base=target.base.name))
    except GateError as error:
        workspace.context.warn(f"No collision was looked for with open pull requests: {error.message}")
        return []


def _is_the_same_work(change: OpenChange, target: Target) -> bool:
    ours = target.work
    theirs = change.target.work
    if ours.pull_number and ours.pull_number == theirs.pull_number:
        return True
    return bool(ours.branch) and (ours.branch, ours.fork) == (theirs.branch, theirs.fork)
