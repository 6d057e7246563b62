"""Puts changes on top of each other, each merged or resolved against what will be under it. It publishes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from merge_gate.landing.batch.admission import Admitted, Candidate, against_the_policy
from merge_gate.landing.batch.gathering import after_parents
from merge_gate.landing.batch.outcomes import Obstacle
from merge_gate.landing.batch.resolutions import by_agent, by_rules
from merge_gate.landing.batch.state import Run
from merge_gate.landing.batch.terms import Terms
from merge_gate.landing.landing_commit import CannotLand, landing_commit
from merge_gate.model.resolution import ResolvedFile
from merge_gate.repository.pushing import Refused
from merge_gate.repository.target import Target
from merge_gate.repository.trailers import head_trailer
from merge_gate.resolving.outcome import Resolved
from merge_gate.resolving.writing import remote_branch


@dataclass(frozen=True)
class Tip:
    tree: str
    # What the base will be. For pull requests it only stands in for the commit that GitHub makes.
    commit: str
    # The same tree as a merge of every head so far, which gives a stacked change its true ancestor after a squash.
    joined: str


@dataclass(frozen=True)
class Step:
    candidate: Candidate
    # What the change was merged into.
    onto: str
    tip: Tip
    resolved: Resolved | None
    # The heads whose commits it holds, and that land before it.
    below: Sequence[str]
    # True for a pull request whose own merge would not give this tree.
    needs_push: bool

    @property
    def files(self) -> Sequence[ResolvedFile]:
        return self.resolved.files if self.resolved else ()

    @property
    def trailer(self) -> str:
        """A pull request's head may be our own merge, which the changes that are stacked on it do not hold."""
        candidate = self.candidate
        return head_trailer(candidate.last_own_commit if candidate.target.pull else candidate.head)


@dataclass
class Batch:
    steps: list[Step] = field(default_factory=list)
    left: list[tuple[Candidate, Obstacle]] = field(default_factory=list)
    # The pull requests that need a new head, and checks on it.
    to_update: list[Candidate] = field(default_factory=list)


class _NeedsChecks(Exception):
    """The pull request needs a new head, and cannot land before that has been checked."""


class Assembler:
    def __init__(self, run: Run, admitted: Admitted, terms: Terms) -> None:
        self._run = run
        self._admitted = admitted
        self._terms = terms
        self._scratch = run.workspace.scratch
        base = terms.base.sha
        self._start = Tip(self._scratch.tree_of(base), base, base)
        # A batch is put together again after each change that is set aside, and keeps its beginning.
        self._known: dict[tuple[str, str], Step | Obstacle] = {}

    def batch(self, candidates: Sequence[Candidate]) -> Batch:
        """By rules alone."""
        batch = Batch()
        waiting = list(candidates)
        while len(batch.steps) != self._run.room and (candidate := _next_without_parent(waiting, batch.steps)):
            waiting.remove(candidate)
            self._run.workspace.context.progress("Merging", len(candidates) - len(waiting), len(candidates))
            try:
                step = self._next_step(candidate, batch.steps)
            except _NeedsChecks:
                batch.to_update.append(candidate)
                continue
            if isinstance(step, Step):
                batch.steps.append(step)
            else:
                batch.left.append((candidate, step))
        batch.left += [(each, after_parents(each.parents)) for each in waiting if each.parents]
        return batch

    def alone(self, candidate: Candidate, agent: str | None = None) -> Step | Obstacle:
        """On the base itself, whatever checks its new head would need."""
        return self._step(candidate, [], agent, may_need_checks=True)

    def _next_step(self, candidate: Candidate, earlier: Sequence[Step]) -> Step | Obstacle:
        key = (earlier[-1].tip.joined if earlier else self._start.joined, candidate.id)
        if key not in self._known:
            self._known[key] = self._step(candidate, earlier, None, may_need_checks=False)
        return self._known[key]

    def _step(
        self, candidate: Candidate, earlier: Sequence[Step], agent: str | None, *, may_need_checks: bool
    ) -> Step | Obstacle:
        terms, scratch = self._terms, self._scratch
        under = earlier[-1].tip if earlier else self._start
        onto = under.joined
        if candidate.squashed:
            onto = scratch.commit(under.tree, under.joined, *candidate.squashed)
        own_commits = candidate.change.history.own_commits
        related = [step for step in earlier if not own_commits.isdisjoint(step.candidate.change.history.own_commits)]
        below = [*candidate.squashed, *(step.candidate.head for step in related)]
        tree = self._merge(onto, candidate)
        if tree == under.tree:
            return Obstacle("skipped", [f"It adds nothing to {terms.base.name}."])
        needs_push = self._needs_push(candidate, under, tree, has_work_below=bool(below))
        if needs_push and terms.new_head_needs_checks(candidate) and not may_need_checks:
            raise _NeedsChecks
        if obstacle := self._why_not_rewritten(candidate, conflicts=not tree, needs_push=needs_push):
            return obstacle
        resolved = None
        if not tree:
            resolution = self._resolve(candidate, onto, under, agent)
            if isinstance(resolution, Obstacle):
                return resolution
            resolved, tree = resolution, resolution.tree
        joined = scratch.commit(tree, onto, candidate.head)
        step = Step(candidate, onto, Tip(tree, joined, joined), resolved, below, needs_push)
        try:
            return replace(step, tip=replace(step.tip, commit=self._commit(step, under)))
        except CannotLand as obstacle:
            return Obstacle("blocked", [str(obstacle)], step.files)

    def _merge(self, onto: str, candidate: Candidate) -> str | None:
        """None for a conflict."""
        change = candidate.change
        if onto == self._start.joined:
            return change.merged_tree if change.merges else None
        if planned := self._admitted.planned_trees.get((onto, change.head)):
            return planned
        merged = self._scratch.merge(change.head, onto, *self._admitted.survey.rules.options)
        return merged.tree if merged.is_clean else None

    def _needs_push(self, candidate: Candidate, under: Tip, tree: str | None, *, has_work_below: bool) -> bool:
        if not candidate.target.pull:
            return False
        holds_the_tip = candidate.readiness.is_fresh and under == self._start
        if not tree or (self._terms.must_hold_the_tip(candidate) and not holds_the_tip):
            return True
        if not has_work_below:
            return False
        as_github_sees_it = under.joined
        if self._terms.method != "merge":
            as_github_sees_it = self._scratch.commit(under.tree, self._start.commit)
        return self._merge(as_github_sees_it, candidate) != tree

    def _why_not_rewritten(self, candidate: Candidate, *, conflicts: bool, needs_push: bool) -> Obstacle | None:
        name = self._terms.base.name
        need = f"It conflicts with {name}." if conflicts else f"It needs {name} merged into it."
        if needs_push:
            try:
                remote_branch(self._run.workspace, candidate.target)
            except Refused as refusal:
                return Obstacle("blocked", [need, str(refusal)])
        if conflicts and candidate.refusal:
            return Obstacle("blocked", [need, candidate.refusal])
        if conflicts and needs_push and self._terms.method == "rebase":
            advice = "GitHub's rebase would drop a resolution. Rebase it, or give --method merge or squash."
            return Obstacle("blocked", [need, advice])
        return None

    def _resolve(self, candidate: Candidate, onto: str, under: Tip, agent: str | None) -> Resolved | Obstacle:
        target = self._on(candidate.target, onto)
        resolved = by_agent(self._run, target, agent) if agent else by_rules(self._run, target)
        if isinstance(resolved, Resolved) and resolved.tree == under.tree:
            reason = f"Once its conflicts are resolved, it adds nothing to {target.base.name}."
            return Obstacle("blocked" if agent else "skipped", [reason], resolved.files)
        if isinstance(resolved, Resolved) and resolved.other_edits and self._run.options.auto:
            # An agent may have edited paths that the policy keeps for a person.
            return against_the_policy(self._run, candidate.target, resolved.tree) or resolved
        return resolved

    def _commit(self, step: Step, under: Tip) -> str:
        is_dry_run, method = self._run.options.dry_run, self._terms.method
        target = self._on(step.candidate.target, under.commit)
        if is_dry_run:  # a later conflict's directive names this commit
            target = replace(target, pull=None)
        # A resolution exists only for the end result, and GitHub itself rebases a pull request.
        if method == "rebase" and (step.resolved or step.candidate.squashed or step.candidate.target.pull):
            method = "squash"
        return landing_commit(
            self._run.workspace,
            method,
            target,
            step.tip.tree,
            may_sign=not is_dry_run,
            below=step.below,
            trailer=step.trailer,
        )

    def _on(self, target: Target, commit: str) -> Target:
        return replace(target, base=replace(self._terms.base, sha=commit))


def _next_without_parent(waiting: Sequence[Candidate], steps: Sequence[Step]) -> Candidate | None:
    placed = {step.candidate.id for step in steps}
    return next((each for each in waiting if placed.issuperset(each.parents)), None)
