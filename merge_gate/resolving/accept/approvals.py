"""Whether a resolution holds only what a reviewer of its two sides has seen."""

from merge_gate.adapters.git.trees import edit_tree
from merge_gate.conflicts.clashes.sides import entry_at
from merge_gate.model.line_counts import line_counts
from merge_gate.resolving.accept.accepting import judge_files
from merge_gate.resolving.accept.edits import AgentAnswer
from merge_gate.resolving.draft import Draft
from merge_gate.resolving.merge import Merge
from merge_gate.resolving.regenerating import regenerate
from merge_gate.resolving.rule_work import apply_rules


def stays_inside_the_hunks(merge: Merge, tree: str) -> bool:
    """Whether `tree` is a plain update, the rules' work, or edits inside the hunks that drop nothing."""
    if merge.trial.merge.is_clean and tree == merge.trial.merge.tree:
        return True
    draft = apply_rules(merge)
    scratch = merge.workspace.scratch
    as_given = {each.path: entry_at(scratch, draft.tree, each.path) for each in draft.generated}
    sources = edit_tree(scratch, tree, as_given) if as_given else tree
    checked = judge_files(merge, draft, AgentAnswer(sources), {})
    if checked.errors or any(file.outside_hunks for file in checked.edited):
        return False
    return _is_generated_rightly(merge, draft, tree)


def _is_generated_rightly(merge: Merge, draft: Draft, tree: str) -> bool:
    """A tool may write other bytes each time, so a file with only the two sides' lines is not made again."""
    scratch = merge.workspace.scratch
    doubtful = []
    for conflict in draft.generated:
        entries = (entry_at(scratch, tree, conflict.path), conflict.stages.branch, conflict.stages.remote)
        result, branch, base = (line_counts(scratch.read_file(entry)).keys() for entry in entries)
        if not (branch & base <= result <= branch | base):
            doubtful.append(conflict)
    regenerated = regenerate(merge, tree, doubtful)
    return not regenerated.failures and regenerated.tree == tree
