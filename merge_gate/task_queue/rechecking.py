"""Looks at a stored problem again, as things stand now."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

from merge_gate.adapters.git.output import OBJECT_ID
from merge_gate.adapters.git.worktrees import list_refs
from merge_gate.checks.merging import validate_merge
from merge_gate.checks.registry import Validator
from merge_gate.checks.trust import why_not_run
from merge_gate.conflicts.ahead import ToJudge
from merge_gate.conflicts.judge import judge
from merge_gate.directives.repair import broken_base_directive, collision_directive, repair_directive
from merge_gate.landing.assess.survey import read_lineages, survey
from merge_gate.landing.change import Change
from merge_gate.landing.planning.pairs import CleanChanges, find_pairs
from merge_gate.model.conflict import Conflict
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Base, Clash, Work
from merge_gate.model.github import Pull
from merge_gate.model.inputs import ChecksInput
from merge_gate.model.text import count, some_of
from merge_gate.model.urls import pull_ref
from merge_gate.model.validation import Check, Validation
from merge_gate.repository.bases import resolve_base
from merge_gate.repository.target import Target, missing_pull
from merge_gate.repository.work import as_pull
from merge_gate.repository.workspace import Workspace
from merge_gate.task_queue.observing import collision_problem, conflict_problem, failure_problem, subject_of
from merge_gate.task_queue.problems import Problem, Subject

MANY_FILES, MANY_LINES = 10, 300
# One walk finds every ancestor. It goes through all of history, so for a few branches it costs more than it saves.
_FEWEST_FOR_ONE_WALK = 10
_BY_LINES = ("content", "add/add", "binary")

Key = TypeVar("Key")


class Current(NamedTuple):
    problem: Problem
    directive: str
    deep_analysis_reason: str | None = None


@dataclass
class Rechecker:
    """Each method raises a GateError where it cannot tell."""

    workspace: Workspace
    options: ChecksInput
    # Every subject that will be asked about, so that one fetch brings them all.
    subjects: Sequence[Subject]
    _bases: dict[str, Base | GateError] = field(default_factory=dict)

    def recheck(self, problem: Problem, task_branch: str) -> Current | None:
        """None if the problem is gone. The directive has the work done on `task_branch`."""
        works = [replace(work, task_branch=task_branch) for work in self._open_works(problem)]
        if problem.subjects and not works:  # the base may be gone too
            return None
        base = self.base(problem.base)
        if problem.category == "broken-base":
            return self._failure(problem, None, base, task_branch)
        if problem.category == "collision":
            return self._collision(problem, works, base) if len(works) > 1 else None
        if problem.category == "validation":
            return self._failure(problem, works[0], base, task_branch)
        judgement = judge(self.workspace, works[0], base)
        found = conflict_problem(judgement)
        return Current(found, judgement.directive or "", _why_deep(judgement.conflicts)) if found else None

    def merges_to_judge(self, problems: Mapping[Key, Problem]) -> dict[Key, ToJudge]:
        """Of the conflicts, where a base has many. What is in doubt is left out, and `recheck` says why."""
        works_by_base: dict[Base, dict[Key, Work]] = defaultdict(dict)
        for key, problem in problems.items():
            with suppress(GateError):
                if problem.category == "conflict" and (works := self._open_works(problem)):
                    works_by_base[self.base(problem.base)][key] = works[0]
        merges = {}
        for base, by_key in works_by_base.items():
            if len(by_key) < _FEWEST_FOR_ONE_WALK:
                continue
            with suppress(GateError):
                lines = read_lineages(self.workspace, base.sha, [work.commit for work in by_key.values()])
                for key, work in by_key.items():
                    if ancestors := lines[work.commit].ancestors:
                        merges[key] = ToJudge(work, base, ancestors[0])
        return merges

    def _open_works(self, problem: Problem) -> list[Work]:
        subjects = [subject for subject in problem.subjects if not self._has_left(subject, problem.base)]
        return [work for subject in subjects if (work := self.work(subject))]

    def base(self, name: str) -> Base:
        if name not in self._bases:
            try:
                self._bases[name] = resolve_base(self.workspace, name)
            except GateError as error:
                self._bases[name] = error
        if isinstance(found := self._bases[name], GateError):
            raise found
        return found

    def _has_left(self, subject: Subject, base: str) -> bool:
        pull = self._open_pull(subject.pr)
        return bool(pull and pull.base != base and not OBJECT_ID.fullmatch(base))

    def _open_pull(self, number: int | None) -> Pull | None:
        if not number or not self._open_pulls:
            return None
        return self._open_pulls.get(number)

    @cached_property
    def _open_pulls(self) -> dict[int, Pull] | None:
        asks = self.workspace.context.github_token and self.workspace.repo and not self.workspace.inputs.no_fetch
        return {pull.number: pull for pull in self.workspace.github.open_pulls()} if asks else None

    @cached_property
    def _tips(self) -> dict[str, str]:
        if not (remote := self.workspace.remote):
            return {}
        branches = remote.branches()
        wanted = {pull_ref(each.pr) for each in self.subjects if each.pr}
        wanted |= {f"refs/heads/{each.branch}" for each in self.subjects if each.branch in branches}
        return remote.fetch(sorted(wanted))

    @cached_property
    def _local_tips(self) -> dict[str, str]:
        checkout = self.workspace.checkout
        return list_refs(checkout, "refs/heads/") if checkout else {}

    def work(self, subject: Subject) -> Work | None:
        """None once its pull request is closed or its branch deleted."""
        workspace, scratch = self.workspace, self.workspace.scratch
        if subject.pr:
            pull = self._open_pull(subject.pr)
            if self._open_pulls is not None and not pull:
                return None
            if head := self._tips.get(pull_ref(subject.pr)):
                work = Work(head, head, subject.branch, subject.pr)
                return as_pull(work, pull, workspace) if pull else work
            if not subject.branch:
                raise missing_pull(subject.pr)
        if subject.branch:
            ref = f"refs/heads/{subject.branch}"
            pushed = self._tips.get(ref)
            local = self._local_tips.get(ref)
            if pushed and (not local or local == pushed or scratch.is_ancestor(local, pushed)):
                return Work(pushed, pushed, subject.branch)
            if local:
                return Work(local, local, subject.branch)
        # A commit that we cannot even see may be on a branch of another machine.
        is_here = scratch.has_commit(subject.head_sha)
        if not (is_here or (workspace.remote and workspace.remote.fetch([subject.head_sha]))):
            raise GateError(Code.UNKNOWN_REF, f"{subject.name} is neither here nor on the remote.", "")
        if subject.branch and workspace.inputs.no_fetch:
            raise GateError(Code.UNKNOWN_REF, f"{subject.name} is not here, and fetching is off.", "")
        return None if subject.branch else Work(subject.head_sha, subject.head_sha)

    def _failure(self, problem: Problem, work: Work | None, base: Base, task_branch: str) -> Current | None:
        has_moved = base.sha != problem.base_sha or (work and {work.head_sha} != problem.heads)
        found: Problem | None = problem
        if has_moved or not problem.validation:
            validation = self._validate_again(problem, work, base)
            found = failure_problem(validation, work, base, problem.flags, problem.culprit)
        if not (found and found.validation):
            return None
        if found.category != problem.category:
            raise GateError(Code.UNKNOWN_ERROR, f"{base.name} itself fails now.", "")
        if work:
            return Current(found, repair_directive(found.validation, work, base, found.flags))
        directive = broken_base_directive(found.validation, base, found.culprit, None, found.flags, task_branch)
        return Current(found, directive)

    def _validate_again(self, problem: Problem, work: Work | None, base: Base) -> Validation:
        failed_before = problem.validation.failures if problem.validation else []
        if work:
            pull = self._open_pull(work.pull_number)
            refusal = why_not_run(self.workspace, work, pull, found_as=work.title)
            validator = Validator(self.workspace, self.options, base, refusal)
            validation = validate_merge(validator, Target(work, base, pull), shows_directive=False).validation
            if validation.conflicted_paths and all(check.name != "merge" for check in failed_before):
                raise GateError(Code.UNKNOWN_ERROR, f"{work.capital_title} no longer merges.", "")
        else:
            validator = Validator(self.workspace, self.options, base)
            validation = validator.validate_as_it_stands(base.sha, only=problem.paths)
        if not validation.failures:
            for before in failed_before:
                _require_the_same_check(before, validation, problem.flags)
        return validation

    def _collision(self, problem: Problem, works: Sequence[Work], base: Base) -> Current | None:
        workspace = self.workspace
        changes = [Change(work.title, Target(work, base)) for work in works]
        surveyed = survey(workspace, base, changes)
        if error := next((change.error for change in changes if change.error), None):
            raise error
        clean = CleanChanges(workspace.scratch, surveyed, problem.method, surveyed.clean)
        involved: set[str] = set()
        pairs = find_pairs(workspace, clean)
        for pair, paths in pairs.collisions().items():
            if set(paths) & set(problem.paths):
                involved.update(clean.changes[position].id for position in pair)
        colliding = [work for work in works if work.title in involved]
        if not colliding:
            return None
        clashes: list[Clash] = []
        for second, of_a_pair in pairs.clashing().values():
            if clean.changes[second].id == colliding[-1].title:
                clashes += of_a_pair
        found = collision_problem(base, problem.paths, [subject_of(work) for work in colliding], problem.method)
        return Current(found, collision_directive(colliding, base, problem.paths, clashes))


def _require_the_same_check(before: Check, validation: Validation, flags: str) -> None:
    """A failure is cleared only by its own check passing and, where a flag named the command, by that command."""
    if before.name == "merge":
        return
    now = validation.check(before.name)
    was_named = f" --{before.name} " in flags
    if not now or now.status == "skipped" or (was_named and now.command != before.command):
        message = f"Its {before.name} check did not run here as it did then."
        raise GateError(Code.INVALID_INPUT, message, f"Give triage the same flags:{flags or ' none'}")


def _why_deep(conflicts: Sequence[Conflict]) -> str | None:
    by_hand = [conflict for conflict in conflicts if not conflict.regenerate_command]
    lines = sum(hunk.branch.count("\n") + hunk.remote.count("\n") for conflict in by_hand for hunk in conflict.hunks)
    if structural := [f"{each.file_path} ({each.kind})" for each in by_hand if each.kind not in _BY_LINES]:
        return f"The two sides disagree on structure: {some_of(structural)}."
    if any(each.truncated and not each.hunks and each.kind != "binary" for each in by_hand):
        return "A conflicted file is too large to read whole."
    if len(by_hand) > MANY_FILES or lines > MANY_LINES:
        return f"The conflict is large: {count(lines, 'line')} in {count(len(by_hand), 'file')}."
    return None
