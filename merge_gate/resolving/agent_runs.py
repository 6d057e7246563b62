"""Gives the user's agent what the rules left as a task, and runs it until its files pass or the attempts run out."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.throwaway import temporary_folder_outside
from merge_gate.adapters.programs import Ran, run_program
from merge_gate.checks.isolation import users_worktrees
from merge_gate.checks.projects import ROOT
from merge_gate.checks.recipes import Recipes
from merge_gate.conflicts.causes import with_causes, with_removals
from merge_gate.conflicts.explanation import read_background
from merge_gate.conflicts.hunks import with_hunks
from merge_gate.conflicts.reporting import over_the_limits, too_large
from merge_gate.directives.agent_task import AgentTask, FileToDecide
from merge_gate.model.secrets import MODEL_KEYS
from merge_gate.model.text import is_binary, shell_word, shorten
from merge_gate.resolving.agent_checkout import write_agent_checkout
from merge_gate.resolving.checking import Checked, check_folder
from merge_gate.resolving.draft import Decision
from merge_gate.resolving.merge import Merge
from merge_gate.resolving.rule_work import RuleWork

# The shell's statuses for a program that it cannot run, or cannot find.
_NOT_STARTED = (126, 127)


@dataclass(frozen=True)
class AgentRuns:
    count: int
    checked: Checked
    # How the last run ended, if not with status 0.
    failure: str | None


def run_agent(merge: Merge, work: RuleWork, command: str, failed: Checked | None) -> AgentRuns:
    """`failed` is the rules' own result, where that was complete and did not pass."""
    context, attempts = merge.workspace.context, merge.options.attempts
    task = agent_task(merge, work)
    text = task.text(failed.findings, failed.validation) if failed else task.text()
    with temporary_folder_outside(users_worktrees(merge.workspace.checkout)) as folder:
        root = folder / "work"
        root.mkdir()
        write_agent_checkout(merge.workspace.scratch, work, root)
        runs = 0
        while True:
            context.stop_if_cancelled()
            context.announce(f"Agent run {runs + 1} of {attempts}: {merge.target.work.title}")
            ran = _run(merge, command, root, context.redact(text))
            runs += 1
            checked = check_folder(merge, work, root)
            never_started = ran.status in _NOT_STARTED and checked.tree == work.tree
            if checked.has_passed or runs == attempts or never_started:
                return AgentRuns(runs, checked, _failure(merge, command, ran))
            text = task.text(checked.findings, checked.validation)


def _run(merge: Merge, command: str, root: Path, task: str) -> Ran:
    task_file = root.parent / "task.md"
    task_file.unlink(missing_ok=True)  # the last run may have left a link here
    task_file.write_text(task, encoding="utf-8")
    environment = merge.workspace.context.environment(_passed(merge))
    environment |= {"MERGE_GATE_TASK_FILE": str(task_file), "PWD": str(root)}
    try:
        return run_program(["sh", "-c", command], root, environment, merge.timeout, task.encode())
    finally:
        root.mkdir(parents=True, exist_ok=True)  # an agent that removed its folder has deleted every file


def _failure(merge: Merge, command: str, ran: Ran) -> str | None:
    if ran.status == 0:
        return None
    ending = f"exited with {ran.status}"
    if ran.status is None:
        ending = f"was stopped at the timeout of {merge.timeout:g} seconds"
    context = merge.workspace.context
    last_words = context.redact_log(ran.output).strip()[-1000:]
    return f"The agent, `{shorten(command, 300)}`, {ending}.{context.kept_back(_passed(merge))} {last_words}".strip()


def _passed(merge: Merge) -> list[str]:
    return [*MODEL_KEYS, *merge.passed_variables]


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
