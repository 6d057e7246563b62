"""Does all of a resolution that needs no agent: the rules, and the generated files whose sources are settled."""

from collections.abc import Mapping
from dataclasses import dataclass

from merge_gate.conflicts.generated import has_source_among
from merge_gate.model.facts import RawConflict
from merge_gate.resolving.draft import Draft, make_draft
from merge_gate.resolving.merge import Merge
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
    refused = {}
    for conflict in generated:
        why = why_not_regenerate(merge.config, conflict.path, merge.trial.branch.touched)
        if why := why or merge.why_code_may_not_run:
            refused[conflict.path] = why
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
