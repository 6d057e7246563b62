"""Claiming one issue, its prompt, and rejecting it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from merge_gate.adapters.locks import locked_if_present
from merge_gate.model import clock
from merge_gate.model.errors import GateError, did_you_mean, invalid_input
from merge_gate.model.text import one_line
from merge_gate.render.quoting import fenced
from merge_gate.task_queue.index import rewrite_index
from merge_gate.task_queue.problems import implementer_branch, slug
from merge_gate.task_queue.store import VERSION, Exchange, Record, ours
from merge_gate.task_queue.yaml_files import dump_yaml

# What an implementer has no use for, or gets in another place of the prompt.
_BOOKKEEPING = ("version", "observer", "problem", "written", "directive", "latest_directive")


class Claim(NamedTuple):
    issue: Record
    # The descriptor that holds the lock on its file.
    lock: int


@contextmanager
def claim(exchange: Exchange, wanted: str, directory: Path) -> Iterator[Claim]:
    """The issue, which nobody else can take meanwhile. It is free again when the lock's last holder dies."""
    if not exchange.folder.is_dir():
        raise invalid_input(f"There is no issue '{wanted}': {exchange.folder} does not exist.")
    with ExitStack() as held:
        with exchange.lock():
            issue = _find(exchange, wanted, directory)
            lock = held.enter_context(locked_if_present(issue.path))
            if lock is None:
                raise invalid_input(f"The issue '{wanted}' is being taken by someone else.", "Take another.")
        yield Claim(issue, lock)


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


def prompt_for(exchange: Exchange, issue: Record) -> str:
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
    with exchange.lock():
        path = _unused_path(exchange.feedbacks, f"{fields['date']}_{slug(issue.title)}")
        exchange.write(path, _feedback(issue, fields))
        exchange.remove(issue.path)
        drop_from_index(exchange, issue)
    return path


def _feedback(issue: Record, fields: dict[str, Any]) -> dict[str, Any]:
    if issue.problem:
        return ours(issue.problem, **fields)
    return {"version": VERSION, **fields, "issue": issue.data}


def _unused_path(folder: Path, stem: str) -> Path:
    path = folder / f"{stem}.yml"
    number = 1
    while os.path.lexists(path):
        number += 1
        path = folder / f"{stem}-{number}.yml"
    return path


def drop_from_index(exchange: Exchange, issue: Record) -> None:
    try:
        rewrite_index(exchange, exchange.issues(), issue)
    except (GateError, OSError) as error:  # the issue is gone, so its taker must still get the prompt
        exchange.context.warn(f"The index is out of date until the next triage. {error}")
