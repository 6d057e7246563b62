"""Does all of a resolution that needs no agent: the rules, and the generated files whose sources are settled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import edit_tree, write_files
from merge_gate.conflicts.clashes.sides import entry_at
from merge_gate.conflicts.generated import (
    has_source_among,
)
from merge_gate.conflicts.hunks import hunks_of, merge_texts, take_side
from merge_gate.model.facts import Clash, RawConflict
from merge_gate.resolving.clearing import moved_entries, to_regenerate, why_not_regenerate
from merge_gate.resolving.draft import Draft, make_draft
from merge_gate.resolving.merge import Merge
from merge_gate.resolving.regenerating import regenerate
from merge_gate.resolving.rules.driver import Settled


def apply_rules(merge: Merge) -> Draft:
    scratch, base = merge.workspace.scratch, merge.target.base
    conflicted = {conflict.path for conflict in merge.conflicts}
    unmarked = [clash for clash in merge.clashes if clash.on_branch.path not in conflicted]
    draft = _settle_and_regenerate(merge, to_regenerate(scratch, unmarked, base.sha, merge.config))
    tree, rules = _with_moved_entries(scratch, draft.tree, moved_entries(scratch, unmarked, merge.config))
    # With nobody to edit it, a file that is left blocks the change anyway, so it is not searched for clashes.
    unsearched = set() if merge.options.is_edited else {decision.conflict.path for decision in draft.decisions}
    return replace(draft, tree=tree, settled={**draft.settled, **rules}, clashes=merge.clashes_in(tree, unsearched))


def _settle_and_regenerate(merge: Merge, with_doubles: Sequence[RawConflict]) -> Draft:
    """`with_doubles` are generated files that git merged. One that is not regenerated stays as git left it."""
    generated = [conflict for conflict in (*merge.conflicts, *with_doubles) if conflict.regenerate]
    scratch, base = merge.workspace.scratch, merge.target.base.name
    refused = {}
    for conflict in generated:
        why = why_not_regenerate(merge.config, conflict.path, merge.trial.branch.touched)
        if why := why or merge.why_code_may_not_run:
            refused[conflict.path] = why
    doubled = [clash.on_branch.path for clash in merge.clashes if clash.is_a_double]
    # A file that its generator fails to make is left like any other, which takes another draft.
    while True:
        wanted = {conflict.path for conflict in generated} - refused.keys()
        conflicts = [*merge.conflicts, *(conflict for conflict in with_doubles if conflict.path in wanted)]
        draft = make_draft(
            scratch, merge.trial, conflicts, merge.config.resolve, base, wanted, is_edited=merge.options.is_edited
        )
        left = [path for decision in draft.decisions for path in decision.paths]
        left += [path for path in doubled if path not in wanted]
        waiting = [conflict for conflict in draft.generated if has_source_among(conflict.path, left)]
        regenerated = regenerate(merge, draft.tree, [each for each in draft.generated if each not in waiting])
        if not regenerated.failures:
            return replace(draft, tree=regenerated.tree, waiting=waiting, not_regenerated=refused)
        refused |= regenerated.failures


def _with_moved_entries(
    scratch: Scratch, tree: str, moved: Mapping[Clash, Settled]
) -> tuple[str, dict[str, tuple[str, ...]]]:
    """The new tree, and for each path the rules that changed it."""
    written = {}
    rules = {}
    for clash, settled in moved.items():
        path = clash.on_branch.path
        now = entry_at(scratch, tree, path)
        assert now
        # If the branch merged the base earlier, either side may have edited the file since.
        (as_git_merged,) = merge_texts(scratch, [clash.versions])
        (pieces,) = merge_texts(scratch, [(take_side(as_git_merged, "branch").text, now, settled.content)])
        if not hunks_of(pieces):
            written[path] = (now.mode, take_side(pieces, "branch").text)
            rules[path] = settled.rules
    if written:
        tree = edit_tree(scratch, tree, write_files(scratch, written))
    return tree, rules
