"""Finds the changes that collide, by landing one and really merging the other."""

from collections.abc import Sequence
from dataclasses import dataclass

from merge_gate.adapters.git.batches import diff_all, merge_all
from merge_gate.adapters.git.output import Change, TreeMerge
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.core.independent_set import members
from merge_gate.fleet.reach import disturbers
from merge_gate.fleet.survey import Entrant, Survey
from merge_gate.merging.workspace import Workspace


@dataclass(frozen=True)
class Lineup:
    """The clean changes of one base, oldest first. Others refer to them by position."""

    scratch: Scratch
    survey: Survey
    method: str
    entrants: Sequence[Entrant]

    def land(self, tip: str, position: int, tree: str) -> str:
        """A merge needs both parents, or a change stacked on this one would collide with it falsely."""
        return self.scratch.commit(tree, tip, *([] if self.method == "squash" else [self.entrants[position].head]))

    def conflicted_paths(self, tip: str, position: int, merged: TreeMerge) -> list[str]:
        head = self.entrants[position].head
        if not merged.unmerged:  # a directory rename can stop a merge and leave no path; only the messages tell
            messages = self.scratch.merge(tip, head, *self.survey.rules.options).messages
            return sorted({message.paths[0] for message in messages})
        return sorted({path.partition(f"~{tip}")[0].partition(f"~{head}")[0] for path in merged.unmerged})


@dataclass(frozen=True)
class Pairs:
    # (first, second): the paths in which the second conflicts once the first has landed.
    conflicts: dict[tuple[int, int], list[str]]
    # What landing each change does to the base.
    effects: Sequence[Sequence[Change]]

    def collide(self, one: int, other: int) -> bool:
        return (one, other) in self.conflicts or (other, one) in self.conflicts


def find_pairs(workspace: Workspace, lineup: Lineup) -> Pairs:
    scratch, survey, entrants = lineup.scratch, lineup.survey, lineup.entrants
    tips = [lineup.land(survey.base.sha, position, each.merged_tree or "") for position, each in enumerate(entrants)]
    effects = diff_all(scratch, [(survey.base.sha, tip) for tip in tips], "-t")
    near = disturbers(scratch, survey, entrants, effects)
    ordered = [(first, second) for second in range(len(entrants)) for first in members(near[second])]
    merges = merge_all(
        scratch,
        [(tips[first], entrants[second].head) for first, second in ordered],
        survey.rules.options,
        keep=False,
        progress=lambda done, total: workspace.context.progress("Merging pairs", done, total),
    )
    conflicts = {
        (first, second): lineup.conflicted_paths(tips[first], second, merged)
        for (first, second), merged in zip(ordered, merges, strict=True)
        if not merged.is_clean
    }
    return Pairs(conflicts, effects)
