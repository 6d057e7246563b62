"""Turns our events into issues, and closes our issues whose problem is gone."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from merge_gate.adapters.locks import locked_if_present
from merge_gate.conflicts.ahead import batches_to_judge
from merge_gate.model import clock
from merge_gate.model.errors import GateError
from merge_gate.model.fingerprint import fingerprint
from merge_gate.model.inputs import ChecksInput
from merge_gate.repository.workspace import Workspace
from merge_gate.task_queue.index import rewrite_index
from merge_gate.task_queue.problems import PRIORITY_OF, Problem, implementer_branch
from merge_gate.task_queue.rechecking import Current, Rechecker
from merge_gate.task_queue.store import PRIORITIES, ByRoot, Dismissed, Exchange, Record, block, ours, stored_problem


@dataclass(eq=False)
class Group:
    """Everything with one root cause."""

    problem: Problem
    issue: Record | None = None
    events: list[Record] = field(default_factory=list)

    def recheck(self, rechecker: Rechecker, task_branch: str) -> Current | None:
        """One failed check can be fixed while another holds, so each counts, newest first."""
        newest_first = sorted(self.events, key=lambda event: event.text("created_at"), reverse=True)
        problems = [event.problem for event in newest_first if event.problem and event.problem.validation]
        if self.problem not in problems:
            problems.append(self.problem)
        for problem in problems:
            if current := rechecker.recheck(problem, task_branch):
                return current
        return None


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
        groups = _groups(exchange.issues(), exchange.events())
        taken = exchange.taken()
        dismissed = Dismissed(exchange.rejections(), taken)
        problems = [*(group.problem for group in groups), *(record.problem for record in taken if record.problem)]
        rechecker = Rechecker(self.workspace, self.options, [subject for each in problems for subject in each.subjects])
        finished: list[Record] = []
        to_judge = rechecker.merges_to_judge({group: group.problem for group in groups})
        for batch in batches_to_judge(self.workspace, groups, to_judge.get):
            for group in batch:
                if self._settle(group, rechecker, dismissed):
                    finished += group.events
        finished += [record for record in taken if record.problem and _has_moved(rechecker, record.problem)]
        if not self.is_dry_run:
            rewrite_index(exchange, exchange.issues())
            # Last, so that a run which is killed loses no event. Seeing one twice does no harm.
            for record in finished:
                exchange.remove(record.path)

    def _settle(self, group: Group, rechecker: Rechecker, dismissed: Dismissed) -> bool:
        """Creates, updates or closes the group's issue. False if its events must wait for the next run."""
        if group.issue:
            name = group.issue.path.stem
            title = group.issue.title
        else:
            name = self._free_name(group.problem)
            title = group.problem.title
        try:
            current = group.recheck(rechecker, implementer_branch(name, title))
        except GateError as error:
            warning = f"Kept '{title}', which could not be checked. {error.message} {error.suggestion}"
            self.workspace.context.warn(warning.strip())
            return False
        if group.issue:
            return self._revise(group.issue, current)
        if current and not dismissed.covers(current.problem):
            self._create(name, title, current)
        return True

    def _free_name(self, problem: Problem) -> str:
        """A file of that name may be there and unreadable, and must not be overwritten."""
        name = problem.fingerprint
        while any(self._issue_path(priority, name).exists() for priority in PRIORITIES):
            name = fingerprint(name)[: len(name)]
        return name

    def _issue_path(self, priority: str, name: str) -> Path:
        return self.exchange.folder / "issues" / priority / f"{name}.yml"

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
            self.exchange.write(self._issue_path(priority, name), data)
        self.created.append(name)

    def _revise(self, issue: Record, current: Current | None) -> bool:
        """False if a taker has the issue just now."""
        with locked_if_present(issue.path) as lock:
            if lock is None:
                return False
            # Checking can take minutes, in which a planner may have written.
            fresh = self.exchange.read(issue.path)
            if not fresh or not fresh.problem:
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
    """Each issue starts a group. An event joins the first one with its root cause, or starts its own."""
    groups = {issue.path: Group(issue.problem, issue) for issue in issues if issue.problem}
    first_records = ByRoot(issues)
    for event in events:
        if not event.problem:
            continue
        alike = first_records.like(event.problem)
        if not alike:
            groups[event.path] = Group(event.problem, events=[event])
            first_records.add(event)
            continue
        first_record, _ = alike[0]
        group = groups[first_record.path]
        group.events.append(event)
        if event.problem.category == "collision":
            group.problem = _with_subjects_of(group.problem, event.problem)
    return list(groups.values())


def _with_subjects_of(problem: Problem, other: Problem) -> Problem:
    subjects = {subject.keys[0]: subject for subject in [*problem.subjects, *other.subjects]}
    oldest_first = sorted(subjects.values(), key=lambda subject: subject.pr or 0)
    return problem.model_copy(update={"subjects": oldest_first})


def _digests(current: Current) -> dict[str, str]:
    """Of what we wrote, by which we later see whether a planner has changed it."""
    return {
        "directive": fingerprint(block(current.directive).strip()),
        "deep_analysis_reason": fingerprint(current.deep_analysis_reason or ""),
    }


def _update(data: Any, old: Problem, current: Current) -> None:
    """Changes only what we wrote and nobody has edited since."""
    written = dict(data.get("written") or {})
    digests = _digests(current)

    def is_still_ours(key: str) -> bool:
        return fingerprint(str(data.get(key) or "").strip()) == written.get(key)

    if is_still_ours("directive"):
        data["directive"] = block(current.directive)
    else:
        data["latest_directive"] = block(current.directive)
    if digests["deep_analysis_reason"] != written.get("deep_analysis_reason") and is_still_ours("deep_analysis_reason"):
        data["requires_deep_analysis"] = bool(current.deep_analysis_reason)
        data["deep_analysis_reason"] = current.deep_analysis_reason or ""
    areas = data.setdefault("affected_areas", [])
    if isinstance(areas, list):
        for path in set(old.paths) - set(current.problem.paths):
            if path in areas:
                areas.remove(path)
        areas.extend(path for path in current.problem.paths if path not in areas)
    data["written"] = digests
    data["problem"] = stored_problem(current.problem)


def _has_moved(rechecker: Rechecker, problem: Problem) -> bool:
    try:
        if not problem.subjects:
            return rechecker.base(problem.base).sha != problem.base_sha
        works = [rechecker.work(subject) for subject in problem.subjects]
    except GateError:
        return False
    is_any_gone = None in works
    return is_any_gone or {work.head_sha for work in works if work} != problem.heads
