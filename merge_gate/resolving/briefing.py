"""Gathers the facts for an agent's task."""

import difflib
from collections.abc import Sequence

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.projects import ROOT
from merge_gate.checks.recipes import Recipes
from merge_gate.conflicts.background import read_background
from merge_gate.conflicts.causes import with_causes
from merge_gate.conflicts.hunks import with_hunks
from merge_gate.conflicts.removals import with_removals
from merge_gate.conflicts.reporting import over_the_limits, too_large
from merge_gate.directives.agent_task import AgentTask, FileToDecide
from merge_gate.model.text import is_binary, shell_word
from merge_gate.resolving.draft import Decision
from merge_gate.resolving.merge import Merge
from merge_gate.resolving.rule_work import RuleWork


def agent_task(merge: Merge, work: RuleWork) -> AgentTask:
    scratch, target, decisions = merge.workspace.scratch, merge.target, work.draft.decisions
    conflicts = [decision.conflict for decision in decisions]
    if conflicts:
        conflicts = with_hunks(scratch, conflicts, too_large(scratch, conflicts))
        conflicts, _ = with_causes(scratch, conflicts, target.work.commit, target.base.sha)
        conflicts = with_removals(scratch, conflicts, merge.trial, target.work.commit, target.base.sha)
    changes = _changes_to_deleted_files(scratch, decisions)
    files = [
        FileToDecide(conflict, decision.needs_choice, decision.set_aside, changes.get(conflict.path))
        for conflict, decision in zip(conflicts, decisions, strict=True)
    ]
    generated = [conflict.path for conflict in work.draft.generated]
    background = read_background(merge.workspace, target.work, merge.trial, work.tree, target.title)
    return AgentTask(target.work, target.base, background, files, generated, _test_commands(merge, work.tree))


def _changes_to_deleted_files(scratch: Scratch, decisions: Sequence[Decision]) -> dict[str, str]:
    """The checkout has no history, from which an agent could learn these."""
    pairs = {
        decision.conflict.path: [entry for entry in decision.versions if entry and entry.is_file]
        for decision in decisions
        if decision.conflict.kind in ("modify/delete", "rename/delete")
    }
    readable = [path for path in pairs.keys() - over_the_limits(scratch, pairs) if len(pairs[path]) == 2]
    blobs = scratch.read_blobs(entry.sha for path in readable for entry in pairs[path])
    changes = {}
    for path in readable:
        contents = [blobs[entry.sha] for entry in pairs[path]]
        if not any(map(is_binary, contents)):
            old, new = (content.decode(errors="replace").splitlines() for content in contents)
            changes[path] = "\n".join(list(difflib.unified_diff(old, new, lineterm=""))[2:])
    return changes


def _test_commands(merge: Merge, tree: str) -> list[str]:
    """Also where the caller tests later, as a batch does."""
    workspace, rules = merge.workspace, merge.validator.rules.sha
    commit = workspace.scratch.commit(tree)
    commands = Recipes(workspace, rules, merge.options.checks).commands(commit)
    lines = []
    for command in (*commands["build"], *commands["test"]):
        line = command.text
        if command.folder != ROOT:
            line = f"(cd {shell_word('./' + command.folder)} && {line})"
        lines.append(line)
    return lines
