"""Takes an agent's files from a commit that records them, and judges them as if it had just returned them."""

import re
from collections.abc import Sequence

from merge_gate.adapters.git.trees import edit_tree
from merge_gate.model.conflict import ResolvedFile
from merge_gate.resolving.accept.accepting import accept
from merge_gate.resolving.accept.edits import AgentAnswer
from merge_gate.resolving.draft import Draft
from merge_gate.resolving.engine import Blocked, Resolved, blocked, resolved
from merge_gate.resolving.merge import Merge
from merge_gate.resolving.rule_work import apply_rules

_CHOICE = re.compile(r"It chose `(\w+)`\.")


def resolve_as_recorded(merge: Merge, commit: str, files: Sequence[ResolvedFile]) -> Resolved | Blocked:
    """`files` are the agent's. The rules and the generators do their own work afresh."""
    draft = apply_rules(merge)
    checked = accept(merge, draft, _answer_in(merge, draft, commit, files))
    if checked.has_passed:
        return resolved(merge, draft, checked)
    return blocked(merge, draft, checked, [])


def _answer_in(merge: Merge, draft: Draft, commit: str, files: Sequence[ResolvedFile]) -> AgentAnswer:
    scratch = merge.workspace.scratch
    paths = {file.file_path for file in files}
    edits = {
        change.path: change.new
        for change in scratch.changes(draft.tree, commit)
        if change.path in paths or any(decision.covers(change.path) for decision in draft.decisions)
    }
    said = {file.file_path: file.dropped for file in files if file.dropped}
    chosen = {}
    for decision in draft.decisions:
        for path in filter(decision.covers, said):
            if choice := _CHOICE.fullmatch(said[path]):
                chosen[decision.conflict.path] = choice[1]
            elif decision.needs_choice:  # the record has the reason in place of the word
                chosen.setdefault(decision.conflict.path, "branch")
    reasons = {path: reason for path, reason in said.items() if not _CHOICE.fullmatch(reason)}
    return AgentAnswer(edit_tree(scratch, draft.tree, edits) if edits else draft.tree, reasons, chosen)
