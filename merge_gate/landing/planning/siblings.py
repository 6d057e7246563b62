"""Finds the other open work that one piece of work would collide with, before either has landed."""

from collections.abc import Sequence
from typing import NamedTuple

from merge_gate.adapters.git.batches import merge_each
from merge_gate.landing.assess.survey import survey
from merge_gate.landing.change import Change, as_change
from merge_gate.landing.planning.by_rule import settled_by_rule
from merge_gate.landing.planning.pairs import CleanChanges
from merge_gate.model.errors import GateError
from merge_gate.repository.open_changes import OpenChange, UnknownChange, pull_changes, worktrees
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace

_OWN_ID = ""


class SiblingCollision(NamedTuple):
    id: str
    paths: list[str]
    is_by_rule: bool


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
    tips = {change.id: changes.land(base, position, change.merged_tree) for position, change in _others(own, siblings)}
    pairs = [(tip, head) for tip in tips.values()]
    merges = merge_each(changes.scratch, pairs, changes.survey.rules.options, keep=False)
    stopped = [(*each, merged) for each, merged in zip(tips.items(), merges, strict=True) if not merged.is_clean]
    by_rule = settled_by_rule(workspace, changes.survey, [(own, tip, merged) for _, tip, merged in stopped])
    collisions = []
    for (change_id, tip, merged), is_by_rule in zip(stopped, by_rule, strict=True):
        paths = {path.partition(f"~{head}")[0] for path in changes.conflicted_paths(tip, 0, merged)}
        collisions.append(SiblingCollision(change_id, sorted(paths), is_by_rule))
    return collisions


def _others(own: Change, siblings: Sequence[Change]) -> list[tuple[int, Change]]:
    """With their positions. Work that one is stacked on, or that is stacked on one's own, is no rival."""
    return [
        (position, change)
        for position, change in enumerate(siblings, 1)
        if change.head not in own.own_commits and own.head not in change.own_commits
    ]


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
