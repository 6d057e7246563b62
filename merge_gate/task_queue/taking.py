"""Hands an issue to its taker, so that a kill at any step neither loses it nor gives it out twice.

An issue leaves the queue in one step, a rename or an unlink, and only when its taker has it. Until then it is locked.
All that follows that step is tidying.
"""

import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from merge_gate.adapters.files import make_folder
from merge_gate.adapters.programs import run_outliving_us
from merge_gate.model import clock
from merge_gate.model.errors import Code, GateError
from merge_gate.task_queue.claiming import Claim, branch_for, claim, drop_from_index, prompt_for
from merge_gate.task_queue.store import Exchange, Record, ours

# The shell takes the issue out of the queue itself, since we may be dead by the time that the command succeeds.
_RUN_THEN_REMOVE = """
sh -c "$1" || exit
if [ -n "$3" ]; then mkdir -p "${3%/*}" && mv -f "$2" "$3"; else rm -f "$2"; fi 2>/dev/null
exit 0
"""


class Taken(NamedTuple):
    issue: Record
    prompt: str
    log: str | None = None


def take(exchange: Exchange, wanted: str, directory: Path, command: str | None, *, is_dry_run: bool) -> Taken:
    with ExitStack() as held:
        claimed = held.enter_context(claim(exchange, wanted, directory))
        issue = claimed.issue
        prompt = prompt_for(exchange, issue)
        if is_dry_run:
            return Taken(issue, prompt)
        _require_removable(exchange, issue)
        exchange.context.stop_if_cancelled()
        if command:
            log = _hand_over(exchange, claimed, command, prompt, directory)
            _mark_taken(exchange, issue)
            return Taken(issue, prompt, log)
        after_report = exchange.context.after_report
        if after_report is None:
            _mark_taken(exchange, issue)
        else:
            after_report.append(partial(_mark_and_release, exchange, issue, held.pop_all()))
        return Taken(issue, prompt)


def _mark_and_release(exchange: Exchange, issue: Record, held: ExitStack) -> None:
    with held:
        _mark_taken(exchange, issue)


def _require_removable(exchange: Exchange, issue: Record) -> None:
    """Fails before anyone has the prompt, if the issue could not be removed afterwards."""
    folders = [exchange.checked(issue.path).parent]
    if issue.problem:
        folders.append(_taken_path(exchange, issue).parent)
    for folder in folders:
        make_folder(folder)
        if not os.access(folder, os.W_OK):
            message = f"Could not write in {folder}."
            raise GateError(Code.FILE_WRITE_FAILED, message, "Check its permissions.", recoverable=True)


def _hand_over(exchange: Exchange, claimed: Claim, command: str, prompt: str, directory: Path) -> str:
    """Gives the end of the command's output."""
    issue = claimed.issue
    environment = os.environ | {"MERGE_GATE_TASK": issue.id, "MERGE_GATE_BRANCH": branch_for(issue)}
    target = str(_taken_path(exchange, issue)) if issue.problem else ""
    shell = ["sh", "-c", _RUN_THEN_REMOVE, "sh", command, str(exchange.checked(issue.path)), target]
    ran = run_outliving_us(shell, directory, environment, prompt.encode(), claimed.lock)
    log = exchange.context.redact_log(ran.output)[-4000:]
    if ran.status:
        message = f"`{command}` exited with {ran.status}: {log.strip()}"
        suggestion = "The issue is still open; fix the command and take it again."
        raise GateError(Code.COMMAND_FAILED, message, suggestion, recoverable=True)
    return log


def _mark_taken(exchange: Exchange, issue: Record) -> None:
    with exchange.lock():
        if issue.problem:
            # The issue's own file serves as the marker until the shorter one is written.
            path = _taken_path(exchange, issue)
            exchange.move(issue.path, path)
            taken_at = clock.now().isoformat()
            marker = ours(issue.problem, fingerprint=issue.path.stem, taken_at=taken_at, branch=branch_for(issue))
            try:
                exchange.write(path, marker)
            except GateError as error:  # the issue is gone, so its taker must still get the prompt
                exchange.context.warn(error.message)
        else:
            exchange.remove(issue.path)
        drop_from_index(exchange, issue)


def _taken_path(exchange: Exchange, issue: Record) -> Path:
    return exchange.checked(exchange.folder / "taken" / f"{issue.path.stem}.yml")
