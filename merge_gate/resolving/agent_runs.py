"""Gives the user's agent what the rules left, until its files pass or the attempts are used up.

It holds the user's keys, and obeys the files that it finds, so some work is never given to it.
"""

import difflib
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from merge_gate.adapters.git.plain_checkout import LINK
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.throwaway import temporary_folder_outside
from merge_gate.adapters.git.trees import list_files
from merge_gate.adapters.programs import Ran, run_program
from merge_gate.checks.isolation import users_worktrees
from merge_gate.checks.recipes import Recipes
from merge_gate.conflicts.causes import with_causes, with_removals
from merge_gate.conflicts.explanation import read_background
from merge_gate.conflicts.generated import in_folder
from merge_gate.conflicts.hunks import with_hunks
from merge_gate.conflicts.reporting import read_within_limits, too_large
from merge_gate.directives.agent_task import AgentTask, FileToDecide
from merge_gate.model.secrets import MODEL_KEYS
from merge_gate.model.text import is_binary, shorten, some_of
from merge_gate.resolving.agent_checkout import write_agent_checkout
from merge_gate.resolving.checking import Checked, check_folder
from merge_gate.resolving.draft import Draft, ToDecide
from merge_gate.resolving.merge import Merge

# The shell's statuses for a program that it cannot run, or cannot find.
_NOT_STARTED = (126, 127)
# Files and folders, at any depth, from which an agent takes instructions, hooks, servers or settings.
_CONFIGURATION = re.compile(
    r"""(^|/)(
        (agents|agents\.override|claude|claude\.local|gemini|copilot-instructions)\.md
      | \.(agents|claude|codex|gemini|cursor|windsurf|opencode|clinerules|cursorrules|windsurfrules)
      | \.(mcp|claude)\.json | opencode\.jsonc? | \.vscode/mcp\.json | \.aider[^/]* | \.env | \.ripgreprc
      | \.github/(agents|copilot|hooks|instructions|prompts|skills|mcp\.json)
    )($|/)""",
    re.IGNORECASE | re.VERBOSE,
)


def run_agent(merge: Merge, draft: Draft, command: str, failed: Checked | None) -> tuple[Checked, str | None]:
    """Also says how the last run ended, if not well. `failed` is the rules' own result, if that did not pass."""
    context, attempts = merge.workspace.context, merge.options.attempts
    task = agent_task(merge, draft)
    checked = failed or Checked(draft.tree)
    with temporary_folder_outside(users_worktrees(merge.workspace.checkout)) as folder:
        root = folder / "work"
        root.mkdir()
        write_agent_checkout(merge.workspace.scratch, draft, root)
        runs = 0
        while True:
            context.stop_if_cancelled()
            context.announce(f"Agent run {runs + 1} of {attempts}: {merge.target.work.title}")
            ran = _run(merge, command, root, context.redact(task.text(checked.findings, checked.validation)))
            runs += 1
            checked = check_folder(merge, draft, root)
            never_started = ran.status in _NOT_STARTED and checked.tree == draft.tree
            if checked.has_passed or runs == attempts or never_started:
                return replace(checked, agent_runs=runs), _failure(merge, command, ran)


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
    context = merge.workspace.context
    ending = ran.ending(merge.timeout)
    last_words = context.redact_log(ran.output).strip()[-1000:]
    return f"The agent, `{shorten(command, 300)}`, {ending}.{context.kept_back(_passed(merge))} {last_words}".strip()


def _passed(merge: Merge) -> list[str]:
    return [*MODEL_KEYS, *merge.passed_variables]


def agent_task(merge: Merge, draft: Draft) -> AgentTask:
    scratch, target, decisions = merge.workspace.scratch, merge.target, draft.decisions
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
    generated = [conflict.path for conflict in draft.generated]
    background = read_background(merge.workspace, target.work, merge.trial, draft.tree, target.title)
    background = background._replace(clashes=draft.clashes)
    return AgentTask(target.work, target.base, background, files, generated, _test_commands(merge, draft.tree))


def _changes_to_deleted_files(scratch: Scratch, decisions: Sequence[ToDecide]) -> dict[str, str]:
    """The checkout has no history, from which an agent could learn these."""
    pairs = {
        decision.conflict.path: [entry for entry in decision.versions if entry and entry.is_file]
        for decision in decisions
        if decision.conflict.kind in ("modify/delete", "rename/delete")
    }
    changes = {}
    for path, contents in read_within_limits(scratch, pairs).items():
        if len(contents) == 2 and not any(map(is_binary, contents)):
            old, new = (content.decode(errors="replace").splitlines() for content in contents)
            changes[path] = "\n".join(list(difflib.unified_diff(old, new, lineterm=""))[2:])
    return changes


def _test_commands(merge: Merge, tree: str) -> list[str]:
    """Also where the caller tests later, as a batch does."""
    workspace, rules = merge.workspace, merge.validator.rules.sha
    commit = workspace.scratch.commit(tree)
    commands = Recipes(workspace, rules, merge.options.checks).commands(commit)
    return [in_folder(command.folder, command.text) for command in (*commands["build"], *commands["test"])]


def why_no_agent(merge: Merge, tree: str) -> str | None:
    """`tree` is what the agent would get."""
    if _may_be_a_forks(merge):
        return "No agent is started on a fork's pull request, whose text could steer it."
    if merge.why_code_may_not_run:
        return f"No agent was started. {merge.why_code_may_not_run}"
    if changed := _changed_configuration(merge.workspace.scratch, merge.target.base.sha, tree):
        return (
            f"No agent was started, since the branch changes agent configuration ({some_of(changed)}), which could "
            "run commands with the agent's keys."
        )
    return None


def _may_be_a_forks(merge: Merge) -> bool:
    work, pull = merge.target.work, merge.target.pull
    if pull:
        return pull.is_fork
    return bool(work.pull_number) and work.head_sha not in merge.workspace.own_tips


def _changed_configuration(scratch: Scratch, base: str, tree: str) -> list[str]:
    changed = [change.path for change in scratch.changes(base, tree)]
    targets = _link_targets(scratch, tree)
    return [
        path
        for path in changed
        if _CONFIGURATION.search(path) or any(f"{path}/".startswith(f"{target}/") for target in targets)
    ]


def _link_targets(scratch: Scratch, tree: str) -> list[str]:
    """Configuration is often a link to a file or folder that several agents share."""
    files = list_files(scratch, tree).items()
    links = {path: entry.sha for path, entry in files if entry.mode == LINK and _CONFIGURATION.search(path)}
    blobs = scratch.read_blobs(links.values())
    return [
        posixpath.normpath(posixpath.join(posixpath.dirname(path), blobs[sha].decode(errors="surrogateescape")))
        for path, sha in links.items()
    ]
