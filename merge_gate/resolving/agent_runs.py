"""Runs the user's agent on what the rules left, until its files pass or the attempts are used up."""

from dataclasses import dataclass
from pathlib import Path

from merge_gate.adapters.git.throwaway import temporary_folder_outside
from merge_gate.adapters.programs import Ran, run_program
from merge_gate.checks.isolation import users_worktrees
from merge_gate.model.secrets import MODEL_KEYS
from merge_gate.model.text import shorten
from merge_gate.resolving.agent_checkout import write_agent_checkout
from merge_gate.resolving.briefing import agent_task
from merge_gate.resolving.checking import Checked, check_folder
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
