"""Gives the user's agent what the rules left, until its answer is accepted or the attempts are used up.

It holds the user's keys, and obeys the files that it finds, so some work is never given to it.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from merge_gate.adapters.git.throwaway import temporary_folder_outside
from merge_gate.adapters.programs import Ran, run_leaving_nothing
from merge_gate.checks.folders.isolation import users_worktrees
from merge_gate.directives.faults import Faults
from merge_gate.directives.sizing import Detail
from merge_gate.model.errors import Code, GateError
from merge_gate.model.secrets import MODEL_KEYS
from merge_gate.model.text import count, shorten
from merge_gate.resolving.accept.accepting import Checked, accept
from merge_gate.resolving.accept.edits import AgentAnswer
from merge_gate.resolving.agent_folder import AgentFolder
from merge_gate.resolving.draft import Draft
from merge_gate.resolving.merge import Merge
from merge_gate.resolving.tasks import agent_task

COMMAND_CHARACTERS = 300
# A CLI on Node prints a dozen of these after an error, which would push the error out of its last words.
_STACK_FRAME = re.compile(r"(?m)^ +at .*:\d+:\d+\)?( \{)?\n")
_COMPLAINT = re.compile(r"(?i)fail|error|not ok|not found|panic|[●✖]")
# Temporary folders, numbers of any kind, and the rules that a runner draws around a line.
_VARYING = re.compile(r"(?<!\S)\W*/\S*/|\b0x\w+|\d+ (passed|skipped|warnings?)|[\d\s=_,.-]")


@dataclass(frozen=True)
class AgentWork:
    # Its last answer, or else the draft.
    checked: Checked
    runs: int
    # Sentences on why it was not started again. Empty if its answer passed.
    ending: list[str]
    error: GateError | None = None


def run_agent(merge: Merge, draft: Draft, command: str, failed: Checked | None) -> AgentWork:
    """`failed` is the draft's own result, if that was checked."""
    context, attempts = merge.workspace.context, merge.options.attempts
    folder = AgentFolder(merge, draft)
    task = agent_task(merge, draft, folder.other_names)
    checked = failed or Checked(draft.tree)
    with temporary_folder_outside(users_worktrees(merge.workspace.checkout)) as parent:
        root = parent / "work"
        root.mkdir()
        folder.write(root, {})
        environment = context.environment(_passed(merge))
        if python_path := folder.python_path(root, task.test_commands):
            environment["PYTHONPATH"] = python_path
        before = judged = AgentAnswer(draft.tree)
        for runs in range(1, attempts + 1):
            context.stop_if_cancelled()
            context.announce(f"Agent run {runs} of {attempts}: {merge.target.work.title}")
            text = task.text(checked.findings, checked.validation, checked.to_restore)
            ran = _run(merge, command, root, environment, text)
            answer = folder.read(root)
            is_new = answer != judged
            if is_new:
                judged = answer
                checked = _with_the_failure(accept(merge, draft, answer), failed)
            if is_new and checked.has_passed:
                if ran.status != 0:
                    context.warn(f"The agent's files passed, though it did not end well. {_said(merge, command, ran)}")
                return AgentWork(checked, runs, [])
            if answer == before and ran.status != 0:
                return _failed(merge, checked, runs, _said(merge, command, ran))
            if not is_new:
                again = " after its last attempt" if runs > 1 else ""
                return AgentWork(checked, runs, [f"Nothing was changed{again}. {_said(merge, command, ran)}"])
            if is_the_bases_failure(merge, checked):
                return AgentWork(checked, runs, ["The base fails in the same way, so the agent was not started again."])
            folder.restore_configuration(root, answer)
            folder.restore(root, checked.to_restore)
            before = folder.read(root) if checked.to_restore else answer
    gave_up = f"The agent's files did not pass, after {count(attempts, 'attempt')}."
    return AgentWork(checked, attempts, [_said(merge, command, ran), gave_up])


def _with_the_failure(checked: Checked, failed: Checked | None) -> Checked:
    """If a repair is refused before its tests run, the agent's next run must still be told what failed at first."""
    if checked.validation or not failed or failed.has_passed:
        return checked
    return replace(checked, validation=failed.validation)


def _failed(merge: Merge, checked: Checked, runs: int, said: str) -> AgentWork:
    message = f"The agent changed nothing for {merge.target.work.title}, and failed. {said}"
    if checked.answer:
        faults = Faults(checked.findings, checked.validation).describe(Detail())
        message += f"\nIts earlier attempt had come back with this:\n{faults}"
    suggestion = "Mend the agent's command, key or account. The change itself is not at fault."
    return AgentWork(checked, runs, [message], GateError(Code.AGENT_FAILED, message, suggestion, recoverable=True))


def _run(merge: Merge, command: str, root: Path, environment: dict[str, str], task: str) -> Ran:
    task = merge.workspace.context.redact(task)
    task_file = root.parent / "task.md"
    task_file.unlink(missing_ok=True)  # the last run may have left a link here
    task_file.write_text(task, encoding="utf-8")
    environment = environment | {"MERGE_GATE_TASK_FILE": str(task_file), "PWD": str(root)}
    try:
        return run_leaving_nothing(["sh", "-c", command], root, environment, merge.recipes.timeout, task.encode())
    finally:
        root.mkdir(parents=True, exist_ok=True)  # an agent that removed its folder has deleted every file


def _said(merge: Merge, command: str, ran: Ran) -> str:
    """How it ended, with its last words."""
    context = merge.workspace.context
    said = f"The agent, `{shorten(command, COMMAND_CHARACTERS)}`, {ran.ending(merge.recipes.timeout)}."
    if ran.status != 0:
        said += context.kept_back(_passed(merge))
    output = _STACK_FRAME.sub("", context.redact_log(ran.output))
    if last_words := output.strip()[-1000:]:
        said += f" It said: {last_words}"
    return said


def _passed(merge: Merge) -> list[str]:
    return [*MODEL_KEYS, *merge.recipes.passed_variables]


def is_the_bases_failure(merge: Merge, checked: Checked) -> bool:
    """Whether each failure has all the complaints of the base's own, so that no edit of the branch can help."""
    if not (checked.validation and checked.validation.base_fails):
        return False
    on_base = {check.name: check for check in merge.validator.builder.run(merge.target.base.sha, None)}
    return all(_complaints(on_base[check.name].log) <= _complaints(check.log) for check in checked.validation.failures)


def _complaints(log: str) -> set[str]:
    """The lines that speak of a failure, or else the last, without what differs from one run to the next."""
    lines = log.strip().splitlines()
    complaints = list(filter(_COMPLAINT.search, lines)) or lines[-1:]
    return {_VARYING.sub("", line) for line in complaints}


def why_no_agent(merge: Merge, draft: Draft) -> str | None:
    if _may_be_a_forks(merge):
        return "No agent is started on a fork's pull request, whose text could steer it."
    if merge.why_code_may_not_run:
        return f"No agent was started. {merge.why_code_may_not_run}"
    if draft.not_regenerated:
        path = min(draft.not_regenerated)
        return f"No agent was started, since {path} is generated, and so is never merged by hand."
    return None


def _may_be_a_forks(merge: Merge) -> bool:
    work, pull = merge.target.work, merge.target.pull
    if pull:
        return pull.is_fork
    return bool(work.pull_number) and work.head_sha not in merge.workspace.own_tips
