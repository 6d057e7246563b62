"""Taking and rejecting one issue."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from merge_gate.adapters.locks import locked
from merge_gate.adapters.programs import run_program
from merge_gate.core import clock
from merge_gate.core.errors import Code, GateError, did_you_mean, invalid_input
from merge_gate.core.problems import implementer_branch, slug
from merge_gate.core.text import fenced, one_line
from merge_gate.exchange.index import rewrite_index
from merge_gate.exchange.store import VERSION, Exchange, Record, ours

# What an implementer has no use for, or gets in another place of the prompt.
_BOOKKEEPING = ("version", "observer", "problem", "written", "directive", "latest_directive")


@contextmanager
def claim(exchange: Exchange, wanted: str, directory: Path) -> Iterator[Record]:
    """The issue, which nobody else can take meanwhile. If we die, it is simply free again."""
    if not exchange.folder.is_dir():
        raise invalid_input(f"There is no issue '{wanted}': {exchange.folder} does not exist.")
    with ExitStack() as held:
        with exchange.lock():
            issue = _find(exchange, wanted, directory)
            if held.enter_context(locked(issue.path, wait=False)) is None:
                raise invalid_input(f"The issue '{wanted}' is being taken by someone else.", "Take another.")
        yield issue


def _find(exchange: Exchange, wanted: str, directory: Path) -> Record:
    issues = exchange.issues()
    paths = {
        (start / wanted).resolve() for start in (directory, exchange.folder.parent.parent, exchange.folder / "issues")
    }
    found = [each for each in issues if each.path.resolve() in paths]
    found = found or [
        each
        for each in issues
        if wanted.lower().lstrip("#") in (each.id.lower(), each.path.stem.lower(), each.path.name.lower())
    ]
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


def prompt_for(exchange: Exchange, issue: Record) -> str:
    details = issue.data.copy()
    for key in _BOOKKEEPING if issue.problem else ("directive",):
        details.pop(key, None)
    parts = [
        f"# {one_line(issue.title)}",
        f"Do this one issue, on the new branch {branch_for(issue)}, and open a pull request from it.",
        f"The issue, with whatever a planner has added:\n{fenced(exchange.dump(details), 'yaml')}",
        issue.text("directive"),
        issue.text("latest_directive")
        and f"The code has moved since the above was edited. Now:\n\n{issue.text('latest_directive')}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def hand_over(exchange: Exchange, issue: Record, command: str, prompt: str, directory: Path) -> str:
    environment = os.environ | {"MERGE_GATE_TASK": issue.id, "MERGE_GATE_BRANCH": branch_for(issue)}
    ran = run_program(["sh", "-c", command], directory, environment, None, prompt.encode(), may_leave_children=True)
    log = exchange.context.redact(ran.output)[-4000:]
    if ran.status:
        message = f"`{command}` exited with {ran.status}: {log.strip()}"
        raise GateError(
            Code.COMMAND_FAILED,
            message,
            "The issue is still open; fix the command and take it again.",
            recoverable=True,
        )
    return log


def mark_taken(exchange: Exchange, issue: Record) -> None:
    with exchange.lock():
        if issue.problem:
            marker = ours(
                issue.problem, fingerprint=issue.path.stem, taken_at=clock.now().isoformat(), branch=branch_for(issue)
            )
            exchange.write(exchange.folder / "taken" / f"{issue.path.stem}.yml", marker)
        _remove(exchange, issue)


def reject(exchange: Exchange, issue: Record, reason: str) -> Path:
    fields: dict[str, Any] = {
        "date": clock.now().date().isoformat(),
        "fingerprint": issue.path.stem,
        "title": issue.title,
        "reason": reason,
    }
    with exchange.lock():
        stem = f"{fields['date']}_{slug(issue.title)}"
        names = (exchange.feedbacks / f"{stem}{f'-{number}' if number > 1 else ''}.yml" for number in count(1))
        path = next(name for name in names if not os.path.lexists(name))
        exchange.write(
            path,
            ours(issue.problem, **fields) if issue.problem else {"version": VERSION, **fields, "issue": issue.data},
        )
        _remove(exchange, issue)
    return path


def _remove(exchange: Exchange, issue: Record) -> None:
    exchange.remove(issue.path)
    try:
        rewrite_index(exchange, exchange.issues(), issue)
    except (GateError, OSError) as error:  # the issue is gone, so its taker must still get the prompt
        exchange.context.warn(f"The index is out of date until the next triage. {error}")
