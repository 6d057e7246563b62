"""Decides which of one base's changes may land, and puts them in the plan's order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from merge_gate.adapters.git.log import read_graph
from merge_gate.checks.registry import Validator
from merge_gate.checks.trust import why_not_run
from merge_gate.landing.batch.gathering import Gathered, why_left_alone
from merge_gate.landing.batch.history import Histories
from merge_gate.landing.batch.outcomes import Obstacle, Outcome
from merge_gate.landing.batch.pull_readiness import demands_on, is_next, obstacle_in, read_readiness
from merge_gate.landing.batch.state import Run
from merge_gate.landing.planning.pairs import CleanChanges, find_pairs
from merge_gate.landing.planning.plan import Planner
from merge_gate.landing.planning.survey import Survey, SurveyedChange, survey
from merge_gate.landing.policy import why_not_unattended
from merge_gate.landing.readiness import Readiness, reasons_in_the_pull
from merge_gate.model.facts import Base
from merge_gate.repository.open_changes import OpenChange
from merge_gate.repository.target import Target

NOT_YET = Obstacle("waiting", ["Its turn has not come; a later run goes on."])


@dataclass(frozen=True)
class Candidate:
    change: SurveyedChange
    readiness: Readiness
    # The ids of the changes that must land before it.
    parents: Sequence[str]
    # Its commits that the base has taken in by a squash.
    squashed: Sequence[str]
    # Its head, without the merges on top of it.
    last_own_commit: str
    # Why its code may not run here, if it may not.
    refusal: str | None

    @property
    def id(self) -> str:
        return self.change.id

    @property
    def head(self) -> str:
        return self.change.head

    @property
    def target(self) -> Target:
        return self.change.target


@dataclass(frozen=True)
class Admitted:
    survey: Survey
    # The plan first, and then the others, oldest first.
    candidates: Sequence[Candidate]
    # The plan's last commit, and the tree that it got for each commit and head.
    planned_tip: str
    planned_trees: Mapping[tuple[str, str], str]
    # The id of a pull request that is up to date and waits for its checks.
    next_id: str | None


def admit(run: Run, base: Base, gathered: Sequence[Gathered]) -> Admitted:
    """Records an outcome for each change. A candidate's is NOT_YET."""
    workspace = run.workspace
    Validator(workspace, run.options, base).fetch_history()
    judged = {each.id: each for each in gathered if each.is_judged}
    surveyed = survey(workspace, base, [OpenChange(each.id, each.target) for each in judged.values()])
    for each in gathered:
        if error := surveyed.errors.get(each.id):
            run.hold(each.id, each.target, Obstacle("blocked", [error.message, error.suggestion]), conflicts=None)
        elif each.obstacle and not each.is_judged:
            run.hold(each.id, each.target, each.obstacle, conflicts=None)
    admission = _Admission(run, surveyed, gathered)
    candidates = []
    next_id = None
    for done, change in enumerate(admission.with_new_work()):
        workspace.context.progress("Judging readiness", done, len(surveyed.changes))
        verdict = admission.judge(change, judged[change.id].obstacle)
        if isinstance(verdict, Candidate):
            candidates.append(verdict)
            verdict = NOT_YET
        run.hold(change.id, change.target, verdict, conflicts=not change.merges)
        if verdict.is_next and not next_id:
            next_id = change.id
    return replace(_in_plan_order(run, surveyed, candidates), next_id=next_id)


class _Admission:
    def __init__(self, run: Run, surveyed: Survey, gathered: Sequence[Gathered]) -> None:
        self._run = run
        self._survey = surveyed
        self._histories = Histories(run.workspace, surveyed, {each.id: each.head for each in gathered})
        self._withdrawn = why_left_alone(run.workspace, {each.id: each.target for each in surveyed.changes})
        # The ids of those that have nothing left to land, and so need not be waited for.
        self._settled: set[str] = set()

    def with_new_work(self) -> list[SurveyedChange]:
        """Records the others."""
        changes = []
        for change in self._survey.changes:
            nothing = self._histories.nothing_new(change)
            if not nothing:
                changes.append(change)
            elif self._histories.was_reverted(change):
                obstacle = self._unwanted(change) or Obstacle("blocked", nothing.reasons)
                self._run.hold(change.id, change.target, obstacle, conflicts=None)
            else:
                self._settled.add(change.id)
                outcome = Outcome(change.id, "skipped", self._survey.base.name, change.target, change.target.pull)
                if nothing.landed_in:
                    outcome = replace(outcome, status="landed", merged_sha=nothing.landed_in)
                self._run.record(replace(outcome, reasons=nothing.reasons))
        return changes

    def judge(self, change: SurveyedChange, known: Obstacle | None) -> Candidate | Obstacle:
        run, histories, target = self._run, self._histories, change.target
        if obstacle := known or self._unwanted(change) or run.set_aside.get((change.id, change.head)):
            return obstacle
        readiness = Readiness()
        last_own_commit = histories.last_own_commit(change.head)
        if target.pull:
            readiness = read_readiness(run, target, holds_base_tip=change.history.ancestors[0] == target.base.sha)
            if obstacle := obstacle_in(readiness, conflicts=not change.merges):
                was_updated = last_own_commit != change.head
                return replace(obstacle, is_next=change.merges and is_next(readiness, was_updated=was_updated))
        parents = [each for each in histories.parents_of(change) if each not in self._settled]
        squashed = histories.squashed_below(change, self._landed_in)
        refusal = why_not_run(run.workspace, change.work, target.pull, found_as=change.id)
        return Candidate(change, readiness, parents, squashed, last_own_commit, refusal)

    @cached_property
    def _landed_in(self) -> dict[str, str | None]:
        done = [each for each in self._run.outcomes.values() if each.is_done or each.id in self._settled]
        return {each.target.work.head_sha: each.merged_sha for each in done if each.target}

    def _unwanted(self, change: SurveyedChange) -> Obstacle | None:
        """What needs no API call to see."""
        run, target, base = self._run, change.target, self._survey.base
        if target.pull:
            reasons = reasons_in_the_pull(target.pull, demands_on(run, base))
            if obstacle := obstacle_in(Readiness(reasons), conflicts=False):
                return obstacle
        if change.id in self._withdrawn:
            return Obstacle("skipped", [self._withdrawn[change.id]])
        if run.options.auto:
            return against_the_policy(run, target, change.merged_tree, also=_own_paths(change))
        return None


def against_the_policy(run: Run, target: Target, tree: str, also: Sequence[str] = ()) -> Obstacle | None:
    """`tree` is what the change makes of the target's base."""
    workspace, base = run.workspace, target.base
    paths = {*also, *(change.path for change in workspace.scratch.changes(base.sha, tree))}
    reason = why_not_unattended(workspace.sound_config(base).land.rule, target.own_branch, base.name, paths)
    return Obstacle("skipped", [reason]) if reason else None


def _own_paths(change: SurveyedChange) -> list[str]:
    """A conflict can leave the base's version of a file in the merged tree."""
    if change.merges:
        return []
    return [each.path for each in change.history.diff if not each.is_folder]


def _in_plan_order(run: Run, surveyed: Survey, candidates: Sequence[Candidate]) -> Admitted:
    """Planned as merges whatever the method, since a squash of a stacked change leaves out its parent's commits."""
    workspace, base = run.workspace, surveyed.base
    plain = [each for each in candidates if each.change.merges and not each.squashed]
    if not plain:
        return Admitted(surveyed, candidates, base.sha, {}, None)
    clean = CleanChanges(workspace.scratch, surveyed, "merge", [each.change for each in plain])
    plan = Planner(clean, find_pairs(workspace, clean)).plan()
    planned = [plain[position] for position in plan.land]
    ids = {each.id for each in planned}
    tree_of = {node.sha: node.tree for node in read_graph(workspace.scratch, plan.tips, "--no-walk")}
    landings = zip([base.sha, *plan.tips], planned, plan.tips, strict=False)
    trees = {(under, each.head): tree_of[tip] for under, each, tip in landings}
    return Admitted(surveyed, [*planned, *(each for each in candidates if each.id not in ids)], plan.tip, trees, None)
