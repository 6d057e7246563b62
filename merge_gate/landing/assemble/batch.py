"""Puts changes on top of each other, each merged or resolved against what will be under it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from merge_gate.adapters.git.log import Commit
from merge_gate.landing.assemble.commits import landing_commit
from merge_gate.landing.assemble.new_heads import NewHeads
from merge_gate.landing.assess.parents import all_parents
from merge_gate.landing.assess.survey import Survey, clashes_onto
from merge_gate.landing.change import AgentEdits, Change, Held, NeedsResolution, Queued, State, commits_after
from merge_gate.landing.planning.pairs import CleanChanges, find_pairs
from merge_gate.landing.planning.plan import Planner
from merge_gate.landing.prove.evidence import Requirements
from merge_gate.landing.reasons import Cause, Need, Reason, after_parents, clashes_with, conflicts_with, refused
from merge_gate.landing.run import Run
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Clash
from merge_gate.model.github import Method
from merge_gate.model.record import read_record
from merge_gate.model.validation import Check
from merge_gate.repository.landed.copies import with_landed
from merge_gate.repository.landed.trailers import head_trailer
from merge_gate.repository.pushing import Refused, why_submodules_block
from merge_gate.repository.workspace import Workspace

if TYPE_CHECKING:
    from merge_gate.resolving.engine import Resolved


class AgentJob(NamedTuple):
    command: str
    attempts: int
    failed_ci: Check | None = None


class RecordedWork(NamedTuple):
    """What an agent made of this change in another commit."""

    commit: str
    # What that was built on.
    under: str
    files: Sequence[ResolvedFile]


@dataclass(frozen=True)
class Step:
    change: Change
    # What the change was merged into, and what that gave.
    onto: str
    tree: str
    # What the base will be. For a pull request it only stands in for the commit that GitHub makes.
    commit: str
    # The same tree as a merge of every head so far, which gives a stacked change its true ancestor after a squash.
    joined: str
    resolved: "Resolved | None" = None
    # The commits that it shares work with, and that land before it.
    below: Sequence[str] = ()
    # True for a pull request whose own merge would not give this tree.
    needs_push: bool = False

    @property
    def files(self) -> Sequence[ResolvedFile]:
        return self.resolved.files if self.resolved else ()

    @property
    def record(self) -> list[ResolvedFile]:
        """Each file that was resolved, at its turn or by an earlier commit on its branch."""
        earlier = [file for commit in self._resolving_commits for file in read_record(commit.body)]
        files: dict[str, ResolvedFile] = {}
        for file in [*earlier, *self.files]:
            files[file.file_path] = _both(files[file.file_path], file) if file.file_path in files else file
        return list(files.values())

    def refuse(self, why: Refused | str) -> None:
        """Sets its change aside."""
        self.change.set_aside(Held([refused(str(why))], self.files))

    def agent_edits(self, commit: str, squashed_head: str | None = None) -> list[AgentEdits]:
        """`commit` holds this step's resolution."""
        edits = [AgentEdits(each.sha, by_the_agent(read_record(each.body))) for each in self._resolving_commits]
        edits.append(AgentEdits(commit, by_the_agent(self.files), squashed_head))
        return [each for each in edits if each.paths]

    @cached_property
    def _resolving_commits(self) -> Sequence[Commit]:
        """Those of its own commits that have a record, oldest first."""
        own = commits_after(self.change.commits, self.below)
        return [commit for commit in reversed(own.values()) if read_record(commit.body)]

    @property
    def trailer(self) -> str:
        """A pull request's head may be our own merge, which the changes that are stacked on it do not hold."""
        change = self.change
        return head_trailer(change.last_own_commit if change.pull else change.head)


def _both(first: ResolvedFile, second: ResolvedFile) -> ResolvedFile:
    """Of a file that was resolved twice. What an agent did is never hidden by what came after it."""
    if first.resolved_by != "agent":
        return second
    reasons = dict.fromkeys(filter(None, [first.dropped, second.dropped]))
    outside_hunks = first.outside_hunks or second.outside_hunks
    return first.model_copy(update={"dropped": "; ".join(reasons) or None, "outside_hunks": outside_hunks})


def by_the_agent(files: Sequence[ResolvedFile]) -> list[str]:
    return [file.file_path for file in files if file.resolved_by == "agent"]


class Order(NamedTuple):
    # The plan first, and then the others, oldest first.
    changes: list[Change]
    # The plan's last commit, and the tree that it got for each commit and head.
    tip: str
    trees: Mapping[tuple[str, str], str]


def in_plan_order(workspace: Workspace, surveyed: Survey, changes: Sequence[Change]) -> Order:
    """Planned as merges whatever the method, since a squash of a stacked change leaves out its parent's commits."""
    scratch, base = workspace.scratch, surveyed.base.sha
    merging = [change for change in changes if change.merges and not change.clashes]
    if len(merging) < 2:
        tip = scratch.commit(merging[0].merged_tree, base) if merging else base
        return Order(sorted(changes, key=lambda change: change not in merging), tip, {})
    clean = CleanChanges(scratch, surveyed, "merge", merging)
    plan = Planner(clean, find_pairs(workspace, clean)).plan()
    planned = [merging[position] for position in plan.land]
    landings = zip([base, *plan.tips], planned, plan.tips, strict=False)
    trees = {(under, change.planned_commit): scratch.tree_of(tip) for under, change, tip in landings}
    return Order(list(dict.fromkeys([*planned, *changes])), plan.tip, trees)


class Assembler:
    def __init__(
        self, run: Run, surveyed: Survey, method: Method, needs: Requirements, order: Order, *, for_ci: bool = False
    ) -> None:
        """What is put together `for_ci` lands as it is, so no pull request needs a new head for it."""
        self._run = run
        self._survey = surveyed
        self._base = surveyed.base
        self._method = method
        self._needs = needs
        self._planned_trees = order.trees
        self._scratch = run.workspace.scratch
        self._new_heads = None if for_ci else NewHeads(run.workspace, surveyed.base, method, needs, self._merge)
        # A batch is put together again after each change that is set aside, and keeps its beginning.
        self._known: dict[tuple[str, str], Step | State] = {}

    def batch(self, changes: Sequence[Change], after: Sequence[Step] = (), most: int | None = None) -> list[Step]:
        """By rules alone. A change that is left out gets the state that says why."""
        steps = list(after)
        waiting = {change.id: change for change in changes}
        placed = {step.change.id for step in steps}
        for change in changes:
            change.state = Queued()
        while len(steps) != (most or self._run.room) and (change_id := _next_to_place(waiting, placed)):
            change = waiting.pop(change_id)
            self._run.workspace.context.progress("Merging", len(changes) - len(waiting), len(changes))
            key = (steps[-1].joined if steps else self._base.sha, change_id)
            if key not in self._known:
                self._known[key] = self._step(change, steps, None, may_need_checks=False)
            step = self._known[key]
            if isinstance(step, Step):
                steps.append(step)
            else:
                change.state = step
            if isinstance(step, Step) or change.resolves_to_nothing:
                placed.add(change_id)
        for change in waiting.values():
            if change.parents:
                change.hold(after_parents(change.parents))
        return steps

    def alone(self, change: Change, job: AgentJob | None = None) -> Step | State:
        """On the base itself, whatever checks its new head would need."""
        return self._step(change, [], job, may_need_checks=True)

    def on_top(self, change: Change, earlier: Sequence[Step], job: AgentJob | RecordedWork | None) -> Step | State:
        """By rules or, for a conflict that they leave, by `job`."""
        step = self._step(change, earlier, None, may_need_checks=True)
        if job and isinstance(step, NeedsResolution) and not change.refusal:
            return self._step(change, earlier, job, may_need_checks=True)
        return step

    def _step(
        self, change: Change, earlier: Sequence[Step], job: AgentJob | RecordedWork | None, *, may_need_checks: bool
    ) -> Step | State:
        scratch, name = self._scratch, self._base.name
        under = earlier[-1].joined if earlier else self._base.sha
        onto = with_landed(scratch, under, change.progress.earlier)
        related = [step.change.head for step in earlier if not change.own_commits.isdisjoint(step.change.own_commits)]
        below = [*change.progress.earlier, *related]
        tree = self._merge(onto, change)
        if tree == scratch.tree_of(under):
            return Held([Reason(Need.SKIP, Cause.NOTHING_NEW, f"It adds nothing to {name}.")])
        obstacle = conflicts_with(self._base)
        if tree and self._clashes(change, earlier, tree, below):
            obstacle, tree = clashes_with(self._base), None  # from here on it is a conflict like any other
        elif tree and job:
            obstacle, tree = refused("It needs a repair."), None
        needs_push = False
        if new_heads := self._new_heads:
            needs_push = new_heads.needs_push(change, earlier, tree, has_work_below=bool(below))
            if needs_push and self._needs.new_head_needs_checks(change) and not may_need_checks:
                return Held([Reason(Need.WAIT, Cause.BEHIND, f"It needs {name} merged into it, and then its checks.")])
            if reasons := new_heads.why_not_rewritten(change, None if tree else obstacle, needs_push=needs_push):
                return Held(reasons)
        resolved = None
        if not tree:
            from merge_gate.landing.assemble.resolvers import resolve_change  # the rules are slow to load

            resolution = resolve_change(self._run, change, onto, job)
            if isinstance(resolution, State):
                return resolution
            if job and not resolution.files:  # it failed only beside a change that has not landed
                return self._step(change, earlier, None, may_need_checks=may_need_checks)
            resolved, tree = resolution, resolution.tree
        joined = scratch.commit(tree, onto, change.head)
        step = Step(change, onto, tree, joined, joined, resolved, below, needs_push)
        try:
            return replace(step, commit=self._commit(step, earlier[-1].commit if earlier else self._base.sha))
        except Refused as refusal:
            return Held([refused(str(refusal))], step.files)
        except GateError as error:  # a submodule's remote, which must not stop the others
            if self._run.request.names_one or error.code is not Code.REMOTE_UNREACHABLE:
                raise
            return Held([Reason(Need.ACT, Cause.NOT_JUDGED, f"{error.message} {error.suggestion}")], step.files)

    def _merge(self, onto: str, change: Change) -> str | None:
        """None for a conflict."""
        if onto == self._base.sha and not change.progress.earlier:
            return change.merged_tree if change.merges else None
        if planned := self._planned_trees.get((onto, change.head)):
            return planned
        merged = self._scratch.merge(change.head, onto, *self._survey.rules.options)
        return merged.tree if merged.is_clean else None

    def _clashes(self, change: Change, earlier: Sequence[Step], tree: str, below: Sequence[str]) -> Sequence[Clash]:
        if not earlier:
            return change.clashes
        return clashes_onto(self._run.workspace, change, earlier[-1].joined, tree, below)

    def _commit(self, step: Step, under: str) -> str:
        workspace, method, is_dry_run = self._run.workspace, self._method, self._run.options.dry_run
        has_submodules = any(each.new and each.new.type_name == "submodule" for each in step.change.diff)
        if has_submodules and (reason := why_submodules_block(workspace, under, step.joined)):
            raise Refused(reason)
        # GitHub makes the real one. But in a dry run, a later conflict's directive names this commit.
        if step.change.pull and not is_dry_run:
            return self._scratch.commit(step.tree, under, step.change.head)
        # A resolution exists only for the end result, and GitHub itself rebases a pull request.
        if method == "rebase" and (step.resolved or step.change.pull):
            method = "squash"
        return landing_commit(workspace, method, step, replace(self._base, sha=under), may_sign=not is_dry_run)


def _next_to_place(waiting: Mapping[str, Change], placed: set[str]) -> str | None:
    for change in waiting.values():
        if placed.issuperset(change.parents):
            return change.id
    # Branches that have merged each other are each other's parents, and either may go first.
    for change in waiting.values():
        parents = all_parents(change, waiting) - placed
        if parents <= waiting.keys() and all(change.id in all_parents(waiting[each], waiting) for each in parents):
            return change.id
    return None
