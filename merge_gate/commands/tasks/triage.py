"""Turns our events into issues, and closes our issues whose problem is gone."""

from dataclasses import dataclass, field
from typing import Any

from merge_gate.adapters.locks import locked
from merge_gate.core import clock
from merge_gate.core.directive import fingerprint
from merge_gate.core.errors import GateError
from merge_gate.core.inputs import ChecksInput
from merge_gate.core.problems import PRIORITY_OF, Problem, implementer_branch
from merge_gate.exchange.coverage import ByRoot, Dismissed
from merge_gate.exchange.index import rewrite_index
from merge_gate.exchange.rechecking import Current, Rechecker
from merge_gate.exchange.store import Exchange, Record, block, ours, stored_problem
from merge_gate.merging.workspace import Workspace


@dataclass
class Group:
    """Everything with one root cause."""

    problem: Problem
    issue: Record | None = None
    events: list[Record] = field(default_factory=list)

    def to_check(self) -> list[Problem]:
        """One failed check can be fixed while another holds, so each counts, newest first."""
        newest_first = sorted(self.events, key=lambda event: event.text("created_at"), reverse=True)
        failures = [event.problem for event in newest_first if event.problem and event.problem.validation]
        return failures if self.problem in failures else [*failures, self.problem]


@dataclass
class Triage:
    workspace: Workspace
    exchange: Exchange
    options: ChecksInput
    is_dry_run: bool
    created: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    closed: list[str] = field(default_factory=list)

    def run(self) -> None:
        exchange = self.exchange
        groups, taken, dismissed = _groups(exchange.issues(), exchange.events()), exchange.taken(), Dismissed(exchange)
        problems = [*(group.problem for group in groups), *(record.problem for record in taken if record.problem)]
        rechecker = Rechecker(self.workspace, self.options, [subject for each in problems for subject in each.subjects])
        finished: list[Record] = []
        for group in groups:
            name, title = (
                (group.issue.path.stem, group.issue.title)
                if group.issue
                else (self._free_name(group.problem), group.problem.title)
            )
            try:
                rechecked = (rechecker.recheck(each, implementer_branch(name, title)) for each in group.to_check())
                current = next(filter(None, rechecked), None)
            except GateError as error:
                self.workspace.context.warn(
                    f"Kept '{title}', which could not be checked. {error.message} {error.suggestion}".strip()
                )
                continue
            if group.issue:
                finished += group.events if self._revise(group.issue, current) else []
            else:
                if current and not dismissed.covers(current.problem):
                    self._create(name, title, current)
                finished += group.events
        finished += [record for record in taken if record.problem and _has_moved(rechecker, record.problem)]
        if not self.is_dry_run:
            rewrite_index(exchange, exchange.issues())
            # Last, so that a run which is killed loses no event. Seeing one twice does no harm.
            for record in finished:
                exchange.remove(record.path)

    def _free_name(self, problem: Problem) -> str:
        """A file of that name may be there and unreadable, and must not be overwritten."""
        name = problem.fingerprint
        while any(
            (self.exchange.folder / "issues" / priority / f"{name}.yml").exists() for priority in PRIORITY_OF.values()
        ):
            name = fingerprint(name)[: len(name)]
        return name

    def _create(self, name: str, title: str, current: Current) -> None:
        priority = PRIORITY_OF[current.problem.category]
        data = ours(
            current.problem,
            id=name,
            fingerprint=name,
            priority=priority,
            title=title,
            created_at=clock.now().isoformat(),
            affected_areas=current.problem.paths,
            requires_deep_analysis=bool(current.deep_analysis_reason),
            deep_analysis_reason=current.deep_analysis_reason or "",
            directive=block(current.directive),
            written=_digests(current),
        )
        if not self.is_dry_run:
            self.exchange.write(self.exchange.folder / "issues" / priority / f"{name}.yml", data)
        self.created.append(name)

    def _revise(self, issue: Record, current: Current | None) -> bool:
        """False if a taker has the issue just now."""
        with locked(issue.path, wait=False) as lock:
            # Checking can take minutes, in which a planner may have written.
            if lock is None or not (fresh := self.exchange.read(issue.path)) or not fresh.problem:
                return False
            if not current:
                self.closed.append(issue.id)
                if not self.is_dry_run:
                    self.exchange.remove(issue.path)
            elif (current.problem.signature, current.problem.heads) != (fresh.problem.signature, fresh.problem.heads):
                self.updated.append(issue.id)
                if not self.is_dry_run:
                    _update(fresh.data, fresh.problem, current)
                    self.exchange.write(issue.path, fresh.data)
            return True


def _groups(issues: list[Record], events: list[Record]) -> list[Group]:
    groups: dict[int, Group] = {}
    roots = ByRoot([])
    for record, is_issue in [*((each, True) for each in issues), *((each, False) for each in events)]:
        if not record.problem:
            continue
        if is_issue or not (like := roots.like(record.problem)):
            groups[id(record)] = Group(record.problem, record if is_issue else None, [] if is_issue else [record])
            roots.add(record)
            continue
        group = groups[id(like[0][0])]
        group.events.append(record)
        if record.problem.category == "collision":
            subjects = {subject.keys[0]: subject for subject in [*group.problem.subjects, *record.problem.subjects]}
            group.problem = group.problem.model_copy(
                update={"subjects": sorted(subjects.values(), key=lambda each: each.pr or 0)}
            )
    return list(groups.values())


def _digests(current: Current) -> dict[str, str]:
    """Of what we wrote, by which we later see whether a planner has changed it."""
    return {
        "directive": fingerprint(block(current.directive).strip()),
        "deep_analysis_reason": fingerprint(current.deep_analysis_reason or ""),
    }


def _update(data: Any, old: Problem, current: Current) -> None:
    """Changes only what we wrote and nobody has edited since."""
    written, digests = dict(data.get("written") or {}), _digests(current)

    def is_still_ours(key: str) -> bool:
        return fingerprint(str(data.get(key) or "").strip()) == written.get(key)

    data["directive" if is_still_ours("directive") else "latest_directive"] = block(current.directive)
    if digests["deep_analysis_reason"] != written.get("deep_analysis_reason") and is_still_ours("deep_analysis_reason"):
        data["requires_deep_analysis"] = bool(current.deep_analysis_reason)
        data["deep_analysis_reason"] = current.deep_analysis_reason or ""
    if isinstance(areas := data.setdefault("affected_areas", []), list):
        for path in set(old.paths) - set(current.problem.paths):
            if path in areas:
                areas.remove(path)
        areas.extend(path for path in current.problem.paths if path not in areas)
    data["written"], data["problem"] = digests, stored_problem(current.problem)


def _has_moved(rechecker: Rechecker, problem: Problem) -> bool:
    try:
        works = [rechecker.work(subject) for subject in problem.subjects]
        heads = {work.head_sha if work else "" for work in works} or {rechecker.base(problem.base).sha}
    except GateError:
        return False
    return heads != problem.heads
