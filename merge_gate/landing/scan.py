"""The pipeline as far as an order, and with checks as far as its proof. It publishes nothing."""

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

from merge_gate.adapters.git.batches import workers
from merge_gate.adapters.git.output import TreeMerge
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.ahead import ToJudge, batches_to_judge
from merge_gate.landing.assess.assessing import assess, keeping_it_out
from merge_gate.landing.assess.readiness import Readiness
from merge_gate.landing.assess.survey import survey
from merge_gate.landing.change import Change
from merge_gate.landing.planning.pairs import Clashing, CleanChanges, Pairs, find_pairs
from merge_gate.landing.planning.plan import Plan, Planner
from merge_gate.landing.reasons import Cause, has_cause
from merge_gate.landing.run import Request
from merge_gate.landing.tell import clash_failure, judge_change
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base, Clash
from merge_gate.model.inputs import ChecksInput, LandingInput
from merge_gate.model.validation import Validation
from merge_gate.repository.dependency_bots import dependency_bot
from merge_gate.repository.workspace import Workspace

# A change by its id, for what it has against the base, or two changes by their positions.
_ChangeOrPair = str | tuple[int, int]


@dataclass(frozen=True)
class BaseScan:
    """What a scan has found for one base."""

    clean: CleanChanges
    pairs: Pairs
    plan: Plan
    # Those whose conflicts and clashes the rules would settle.
    by_rule: Collection[_ChangeOrPair]
    # Of the plan's last tree.
    validation: Validation | None = None
    # True if tests were wanted and none could run on the plan.
    lacks_tests: bool = False

    @property
    def base(self) -> Base:
        return self.clean.survey.base

    @property
    def changes(self) -> list[Change]:
        """Those that could be judged."""
        return [change for change in self.clean.survey.changes if change.judgement]

    def needs_nobody(self, change: Change) -> bool:
        """For one that conflicts or clashes. A landing pushes no resolution to a fork's pull request, or to a bot's."""
        pull, last = change.pull, change.commits.get(change.head)
        author = last.author if last else None
        is_left_to_its_author = pull and (pull.is_fork or dependency_bot(pull.head_ref, pull.author, author))
        return change.id in self.by_rule and not is_left_to_its_author


def scan_base(
    workspace: Workspace,
    request: Request,
    changes: Sequence[Change],
    method: str,
    checks: ChecksInput | None,
    readiness: Mapping[str, Readiness],
    others: Callable[[], Sequence[Change]],
    *,
    is_shown: bool,
) -> BaseScan:
    """The changes have one base. `readiness` is by id. With `checks`, the plan is proven too.

    Unless a directive `is_shown`, nothing is searched for it.
    """
    base = changes[0].target.base
    validator = None
    if checks:
        # Imported here, so that a plain scan does not wait for the code that builds and tests.
        from merge_gate.checks.registry import Validator
        from merge_gate.landing.prove.plans import PlanProver

        validator = Validator(workspace, checks, base)
        validator.fetch_history()
    surveyed = survey(workspace, base, changes)
    workspace.config(base)  # read once, before the threads need it
    assess(workspace, LandingInput(), request, surveyed, lambda change: readiness[change.id], others)
    clean = CleanChanges(workspace.scratch, surveyed, method, surveyed.clean)
    pairs = find_pairs(workspace, clean)
    planner = Planner(clean, pairs)
    held = planner.waiting_for({position for position, change in enumerate(clean.changes) if _is_left_out(change)})
    # Each of these waits for git in turn, and then another can work.
    with workers() as pool:
        planning = pool.submit(planner.plan, held)
        clashing = pairs.clashing()
        settling = pool.submit(_by_rule, workspace, clean, pairs, clashing)
        _judge_all(workspace, pool, surveyed.changes, is_shown=is_shown)
        by_rule = settling.result()
        plan = planning.result()
    validation = None
    if checks:
        plan, validation = PlanProver(workspace, checks, clean, planner).prove(held)
    plan = replace(plan, wait=dict(sorted((held | plan.wait).items())))
    lacks_tests = bool(validator and validation and validator.lacks_tests(validation))
    return BaseScan(clean, pairs, plan, by_rule, validation, lacks_tests)


def _is_left_out(change: Change) -> bool:
    return bool(keeping_it_out(change) or change.clashes) or has_cause(change.state.reasons, Cause.PARENT)


def _by_rule(workspace: Workspace, clean: CleanChanges, pairs: Pairs, clashing: Clashing) -> set[_ChangeOrPair]:
    surveyed = clean.survey
    merges: dict[_ChangeOrPair, tuple[Change, str, TreeMerge]] = {}
    for change in surveyed.changes:
        if change.conflicts and not change.has_nothing_to_land:
            merges[change.id] = (change, surveyed.base.sha, change.merge)
    merges.update(pairs.merges.items())
    clashes: dict[_ChangeOrPair, tuple[Change, Sequence[Clash]]] = {}
    clashes.update((change.id, (change, change.clashes)) for change in surveyed.changes if change.clashes)
    for pair, (second, found) in clashing.items():
        clashes[pair] = (clean.changes[second], found)
    if not (merges or clashes):
        return set()
    # Imported here, so that a scan with no conflict does not wait for the rules.
    from merge_gate.landing.planning.by_rule import cleared_by_rule, settled_by_rule

    settled = set(compress(merges, settled_by_rule(workspace, surveyed, list(merges.values()))))
    settled |= clashes.keys() - merges.keys()
    return {key for key in settled if key not in clashes or cleared_by_rule(workspace, surveyed, *clashes[key])}


def _judge_all(workspace: Workspace, pool: Executor, changes: Sequence[Change], *, is_shown: bool) -> None:
    judge = partial(_judge, workspace, is_shown)
    done = 0
    to_judge = partial(_to_judge, workspace.scratch)
    conflicting_first = sorted(changes, key=lambda change: not to_judge(change))
    for batch in batches_to_judge(workspace, conflicting_first, to_judge, is_shown=is_shown):
        for _ in pool.map(judge, batch):
            done += 1
            workspace.context.progress("Explaining conflicts", done, len(changes))


def _to_judge(scratch: Scratch, change: Change) -> ToJudge | None:
    if not change.conflicts or change.has_nothing_to_land:
        return None
    base = change.target.base
    # Not `change.ancestors`, which after a squash are those of the planned commit.
    return ToJudge(change.work, base, scratch.last_merge_bases(change.head, base.sha)[0])


def _judge(workspace: Workspace, is_shown: bool, change: Change) -> None:
    try:
        change.judgement = judge_change(workspace, change, is_shown=is_shown)
        if failed := clash_failure(workspace, change):
            change.state = replace(change.state, validation=failed)
    except GateError as error:
        change.could_not_judge(error)
