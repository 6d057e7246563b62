"""Hands an issue to its taker, or rejects it, so that a kill at any step neither loses it nor gives it out twice.

An issue leaves the queue in one step, a rename or an unlink, and only when its taker has it. Until then it is locked.
All that follows that step is tidying.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from merge_gate.adapters.files import make_folder
from merge_gate.adapters.locks import locked_if_present
from merge_gate.adapters.programs import run_outliving_us
from merge_gate.model import clock
from merge_gate.model.errors import Code, GateError, did_you_mean, invalid_input
from merge_gate.model.text import one_line
from merge_gate.render.quoting import fenced
from merge_gate.task_queue.index import rewrite_index
from merge_gate.task_queue.problems import implementer_branch, slug
from merge_gate.task_queue.store import VERSION, Exchange, Record, ours
from merge_gate.task_queue.yaml_files import dump_yaml

# What an implementer has no use for, or gets in another place of the prompt.
_BOOKKEEPING = ("version", "observer", "problem", "written", "directive", "latest_directive")
# The shell takes the issue out of the queue itself, since we may be dead by the time that the command succeeds.
_RUN_THEN_REMOVE = """
sh -c "$1" || exit
if [ -n "$3" ]; then mkdir -p "${3%/*}" && mv -f "$2" "$3"; else rm -f "$2"; fi 2>/dev/null
exit 0
"""


@contextmanager
def claim(exchange: Exchange, wanted: str, directory: Path) -> Iterator[tuple[Record, int]]:
    """The issue, and the descriptor of the lock that keeps others from it until the lock's last holder dies."""
    if not exchange.folder.is_dir():
        raise invalid_input(f"There is no issue '{wanted}': {exchange.folder} does not exist.")
    with ExitStack() as held:
        with exchange.lock():
            issue = _find(exchange, wanted, directory)
            lock = held.enter_context(locked_if_present(issue.path))
            if lock is None:
                raise invalid_input(f"The issue '{wanted}' is being taken by someone else.", "Take another.")
        yield issue, lock


def _find(exchange: Exchange, wanted: str, directory: Path) -> Record:
    issues = exchange.issues()
    # A path may be given from here, from the checkout's root, or from the folder of issues.
    starts = (directory, exchange.folder.parent.parent, exchange.folder / "issues")
    paths = {(start / wanted).resolve() for start in starts}
    found = [each for each in issues if each.path.resolve() in paths]
    if not found:
        name = wanted.lower().lstrip("#")
        found = [each for each in issues if name in (each.id.lower(), each.path.stem.lower(), each.path.name.lower())]
    if not found:
        near = did_you_mean(wanted, (each.id for each in issues))
        raise invalid_input(
            f"There is no open issue '{wanted}'.{near}", "See `merge-gate tasks list`; it may have been taken."
        )
    if len(found) > 1:
        raise invalid_input(
            f"'{wanted}' names {len(found)} issues.", f"Give its path, such as {exchange.shown(found[0].path)}."
        )
    return found[0]


def branch_for(issue: Record) -> str:
    return implementer_branch(issue.path.stem, issue.title)


def _prompt_for(issue: Record) -> str:
    details = issue.data.copy()
    left_out = _BOOKKEEPING if issue.problem else ("directive",)
    for key in left_out:
        details.pop(key, None)
    parts = [
        f"# {one_line(issue.title)}",
        f"Do this one issue, on the new branch {branch_for(issue)}, and open a pull request from it.",
        f"The issue, with whatever a planner has added:\n{fenced(dump_yaml(details), 'yaml')}",
    ]
    if directive := issue.text("directive"):
        parts.append(directive)
    if latest := issue.text("latest_directive"):
        parts.append(f"The code has moved since the above was edited. Now:\n\n{latest}")
    return "\n\n".join(parts) + "\n"


def reject(exchange: Exchange, issue: Record, reason: str) -> Path:
    fields: dict[str, Any] = {
        "date": clock.now().date().isoformat(),
        "fingerprint": issue.path.stem,
        "title": issue.title,
        "reason": reason,
    }
    feedback = {"version": VERSION, **fields, "issue": issue.data}
    if issue.problem:
        feedback = ours(issue.problem, **fields)
    with exchange.lock():
        path = _unused_path(exchange.feedbacks, f"{fields['date']}_{slug(issue.title)}")
        exchange.write(path, feedback)
        exchange.remove(issue.path)
        _drop_from_index(exchange, issue)
    return path


def _unused_path(folder: Path, stem: str) -> Path:
    path = folder / f"{stem}.yml"
    number = 1
    while os.path.lexists(path):
        number += 1
        path = folder / f"{stem}-{number}.yml"
    return path


def _drop_from_index(exchange: Exchange, issue: Record) -> None:
    try:
        rewrite_index(exchange, exchange.issues(), issue)
    except (GateError, OSError) as error:  # the issue is gone, so its taker must still get the prompt
        exchange.context.warn(f"The index is out of date until the next triage. {error}")


class Taken(NamedTuple):
    issue: Record
    prompt: str
    log: str | None = None


def take(exchange: Exchange, wanted: str, directory: Path, command: str | None, *, is_dry_run: bool) -> Taken:
    with ExitStack() as held:
        issue, lock = held.enter_context(claim(exchange, wanted, directory))
        prompt = _prompt_for(issue)
        if is_dry_run:
            return Taken(issue, prompt)
        _require_removable(exchange, issue)
        exchange.context.stop_if_cancelled()
        log = _hand_over(exchange, issue, lock, command, prompt, directory) if command else None
        held.callback(_mark_taken, exchange, issue)  # it runs just before the lock is released
        after_report = exchange.context.after_report
        if not command and after_report is not None:
            after_report.append(held.pop_all().close)
        return Taken(issue, prompt, log)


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


def _hand_over(exchange: Exchange, issue: Record, lock: int, command: str, prompt: str, directory: Path) -> str:
    """Gives the end of the command's output."""
    environment = os.environ | {"MERGE_GATE_TASK": issue.id, "MERGE_GATE_BRANCH": branch_for(issue)}
    target = str(_taken_path(exchange, issue)) if issue.problem else ""
    shell = ["sh", "-c", _RUN_THEN_REMOVE, "sh", command, str(exchange.checked(issue.path)), target]
    ran = run_outliving_us(shell, directory, environment, prompt.encode(), lock)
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
        _drop_from_index(exchange, issue)


def _taken_path(exchange: Exchange, issue: Record) -> Path:
    return exchange.checked(exchange.folder / "taken" / f"{issue.path.stem}.yml")
