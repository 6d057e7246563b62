"""Does all of a resolution that needs no agent: the rules, and the generated files whose sources are settled."""

from collections.abc import Mapping
from dataclasses import dataclass

from merge_gate.conflicts.generated import has_source_among
from merge_gate.model.facts import Base, RawConflict, Work
from merge_gate.model.github import Pull
from merge_gate.model.inputs import ChecksInput
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace
from merge_gate.resolving.draft import Draft, make_draft, rules_settle_all
from merge_gate.resolving.merge import Merge, start_merge
from merge_gate.resolving.options import Options
from merge_gate.resolving.regenerating import regenerate, why_not_regenerate


@dataclass(frozen=True)
class RuleWork:
    draft: Draft
    # The draft's, with the files that could be regenerated.
    tree: str
    # The generated files that wait for a source which is left.
    waiting: list[RawConflict]
    # For each generated file that is left like any other, why.
    not_regenerated: Mapping[str, str]

    @property
    def is_complete(self) -> bool:
        return not self.draft.decisions

    def leaves(self, conflict: RawConflict) -> bool:
        is_generated = conflict in self.draft.generated and conflict not in self.waiting
        return not is_generated and conflict.path not in self.draft.settled


def apply_rules(merge: Merge) -> RuleWork:
    generated = [conflict for conflict in merge.conflicts if conflict.regenerate]
    refused = {conflict.path: why for conflict in generated if (why := why_not_regenerate(merge, conflict))}
    while True:
        wanted = {conflict.path for conflict in generated} - refused.keys()
        draft = make_draft(
            merge.workspace.scratch, merge.trial, merge.conflicts, merge.config.resolve, merge.target.base.name, wanted
        )
        left = [path for decision in draft.decisions for path in decision.paths]
        waiting = [conflict for conflict in draft.generated if has_source_among(conflict.path, left)]
        regenerated = regenerate(merge, draft.tree, [each for each in draft.generated if each not in waiting])
        if not regenerated.failures:
            return RuleWork(draft, regenerated.tree, waiting, refused)
        refused |= regenerated.failures


def is_settled_by_rule(workspace: Workspace, work: Work, base: Base, rules: Base, pull: Pull | None = None) -> bool:
    """Whether `apply_rules` would leave nothing to an agent, if each generator that it tries succeeds. None is run.

    `base` may be a commit that only the scratch repository has. `rules` is the commit whose config holds.
    """
    _, faults = workspace.read_config(rules.sha)
    if faults:
        return False
    merge = start_merge(workspace, Target(work, base, pull), Options(ChecksInput(checks=["markers"])), rules)
    for_rules = [each for each in merge.conflicts if not each.regenerate or why_not_regenerate(merge, each)]
    return rules_settle_all(workspace.scratch, merge.trial, for_rules, merge.config.resolve)
