"""Which conflicts a landing settles by itself, so that nobody is to be sent to them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

from merge_gate.adapters.git.output import TreeMerge
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.change import Change, by_base
from merge_gate.landing.reasons import FAULTS, Cause, has_cause
from merge_gate.landing.run import Run
from merge_gate.model.facts import Base
from merge_gate.repository.attributes import merge_rules
from merge_gate.repository.dependency_bots import bot_of_head
from merge_gate.repository.workspace import Workspace


def settled_at_their_turn(run: Run, changes: Sequence[Change]) -> set[Change]:
    """Of those that conflict with their base: the members of a batch, and those that need only the rules."""
    conflicting = [change for change in changes if change.conflicts]
    settled = {change for change in conflicting if has_cause(change.state.reasons, Cause.IN_A_BATCH)}
    untried = [change for change in conflicting if change not in settled and _will_get_the_rules(run, change)]
    for base, group in by_base(untried).items():
        merges = [(change, base.sha, change.merge) for change in group]
        settled.update(compress(group, _by_rule(run.workspace, base, merges)))
    return settled


def collide_only_by_rule(workspace: Workspace, change: Change, other: str, paths: Collection[str]) -> bool:
    """Whether the rules would settle these paths between the change and another head."""
    merged = workspace.scratch.merge(other, change.head)
    if not paths or any(path not in merged.unmerged for path in paths):
        return False
    in_those_paths = replace(merged, unmerged={path: merged.unmerged[path] for path in paths})
    return all(_by_rule(workspace, change.target.base, [(change, other, in_those_paths)]))


def _will_get_the_rules(run: Run, change: Change) -> bool:
    """One that has failed gets no turn as it is, and no CI while it conflicts. Only a batch takes another's branch."""
    pull = change.require_pull()
    if change.has_failed_a_batch:  # that failure is what it must hear of
        return True
    if has_cause(change.state.reasons, Cause.REFUSED, Cause.POLICY, *(FAULTS - {Cause.BASE_FAILS})):
        return False
    if run.request.in_batches:
        return True
    return not (pull.is_fork or bot_of_head(run.workspace.scratch, change.head, pull.head_ref, pull.author))


def _by_rule(workspace: Workspace, base: Base, merges: Sequence[tuple[Change, str, TreeMerge]]) -> list[bool]:
    from merge_gate.landing.planning.by_rule import settled_by_rule  # the rules are slow to load

    paths = sorted({path for _, _, merged in merges for path in merged.unmerged})
    surveyed = Survey(base, paths, merge_rules(workspace.scratch, base.sha, paths), [])
    return settled_by_rule(workspace, surveyed, merges)
