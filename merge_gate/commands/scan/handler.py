from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from merge_gate.adapters.git.batches import workers
from merge_gate.checks.trust import why_not_run
from merge_gate.checks.validator import Validator
from merge_gate.commands.scan.spec import Collision, LandingPlan, ScanInput, ScannedChange, ScanReport, Waiting
from merge_gate.core.context import Context
from merge_gate.core.errors import GateError
from merge_gate.core.facts import Base, Pull
from merge_gate.core.result import describe_error
from merge_gate.core.text import count, some_of, valid_unicode
from merge_gate.delivery.rounds import tell_pulls
from merge_gate.fleet.changes import OpenChange, open_pulls, worktrees
from merge_gate.fleet.pairs import Lineup, Pairs, find_pairs
from merge_gate.fleet.plan import Planner
from merge_gate.fleet.refs import named_refs
from merge_gate.fleet.survey import Entrant, survey
from merge_gate.fleet.verify import Verified, verify
from merge_gate.merging.bases import resolve_base
from merge_gate.merging.judge import Judgement, judge
from merge_gate.merging.workspace import Workspace, open_workspace


@dataclass
class _Findings:
    """By change id."""

    pulls: dict[str, Pull]
    statuses: dict[str, str] = field(default_factory=dict)
    judgements: dict[str, Judgement] = field(default_factory=dict)
    errors: dict[str, GateError] = field(default_factory=dict)
    collisions: list[Collision] = field(default_factory=list)
    plans: list[LandingPlan] = field(default_factory=list)


def handle(inputs: ScanInput, context: Context) -> ScanReport:
    with open_workspace(inputs, context, for_pulls=not (inputs.refs or inputs.worktrees)) as workspace:
        if (inputs.build or inputs.test) and not inputs.verify:
            context.warn("Nothing was built or tested: that needs --verify.")
        if inputs.only_label and (inputs.refs or inputs.worktrees):
            context.warn("--only-label was ignored: refs and worktrees have no labels.")
        changes = _gather(workspace, inputs)
        found = _Findings(
            {change.id: change.pull for change in changes if change.pull},
            errors={change.id: change.error for change in changes if change.error},
        )
        by_base: dict[Base, list[Entrant]] = defaultdict(list)
        for change in changes:
            if change.base and change.work:
                by_base[change.base].append(Entrant(change.id, change.work))
        for base, entrants in by_base.items():
            _scan_base(workspace, inputs, base, entrants, found)
        judged = [
            (each.pull, found.judgements[each.id]) for each in changes if each.pull and each.id in found.judgements
        ]
        for_agents = tell_pulls(workspace, inputs, judged)
        scanned = [_scanned(change, found, for_agents, context) for change in changes]
        for change_id, error in found.errors.items():
            context.warn(f"Could not judge {change_id}. {error.message}")
        if inputs.exchange:
            _observe(workspace, inputs, found)
        return _report(scanned, found)


def _observe(workspace: Workspace, inputs: ScanInput, found: _Findings) -> None:
    from merge_gate.exchange.observing import collision_problem, conflict_problem, failure_problem, observe, subject_of

    judged = {valid_unicode(name): judgement for name, judgement in found.judgements.items()}
    problems = [conflict_problem(judgement) for judgement in judged.values()]
    for collision in found.collisions:
        pair = [judged[collision.a], judged[collision.b]]
        if all(each.work.source == "commit" for each in pair):
            subjects = [subject_of(each.work) for each in pair]
            problems.append(collision_problem(pair[0].base, collision.files, subjects, inputs.method))
    flags = workspace.context.redact(inputs.as_flags())
    for plan in found.plans:
        base = Base(plan.base, plan.base_sha)
        # A change that fails only after another has landed is not broken yet.
        alone = [
            (each.validation, judged[each.id].work) for each in plan.wait if each.validation and not each.blocked_by
        ]
        problems += [failure_problem(validation, work, base, flags) for validation, work in alone]
        problems += [failure_problem(plan.validation, None, base, flags)] if plan.validation else []
    observe(workspace, inputs, problems)


def _gather(workspace: Workspace, inputs: ScanInput) -> list[OpenChange]:
    if not (inputs.refs or inputs.worktrees):
        return open_pulls(workspace, inputs.only_label)
    base = resolve_base(workspace, inputs.base)
    return [
        *(named_refs(workspace, inputs.refs, base) if inputs.refs else ()),
        *(worktrees(workspace, base) if inputs.worktrees else ()),
    ]


def _scan_base(workspace: Workspace, inputs: ScanInput, base: Base, entrants: list[Entrant], found: _Findings) -> None:
    surveyed, progress = survey(workspace, base, entrants), workspace.context.progress
    workspace.config(base)  # read once, before the threads need it
    entrants.sort(key=lambda each: (each.work.pull_number or 0, each.time, each.id))
    for entrant in entrants:
        if entrant.error:
            found.errors[entrant.id] = entrant.error
        else:
            found.statuses[entrant.id] = surveyed.status(entrant)
            found.judgements[entrant.id] = Judgement(entrant.work, base)
    clean, broken = (
        [each for each in entrants if found.statuses.get(each.id) == status] for status in ("clean", "conflict")
    )
    lineup = Lineup(workspace.scratch, surveyed, inputs.method, clean)
    pairs = find_pairs(workspace, lineup)
    with workers() as pool:  # a plan is proven one merge after another, which leaves the other cores free
        planner = Planner(lineup, pairs)
        planning = pool.submit(planner.plan)
        explaining = [pool.submit(judge, workspace, each.work, base, ancestor=each.ancestors[0]) for each in broken]
        for done, (entrant, explained) in enumerate(zip(broken, explaining, strict=True), 1):
            try:
                found.judgements[entrant.id] = explained.result()
            except GateError as error:
                found.errors[entrant.id] = error
                del found.judgements[entrant.id]
            progress("Explaining conflicts", done, len(broken))
        verified = Verified(planning.result())
    if inputs.verify:
        refusals = {
            position: why
            for position, each in enumerate(clean)
            if (why := why_not_run(workspace, each.work, found.pulls.get(each.id), found_as=each.id))
        }
        verified = verify(lineup, planner, Validator(workspace, inputs, base), refusals)
    names = [valid_unicode(each.id) for each in clean]
    found.collisions += _collisions(pairs, names)
    found.plans.append(_landing_plan(base, verified, names))


def _landing_plan(base: Base, verified: Verified, names: Sequence[str]) -> LandingPlan:
    waiting = [
        Waiting(id=names[each], blocked_by=[names[other] for other in others], validation=verified.rejected.get(each))
        for each, others in verified.plan.wait.items()
    ]
    land = [names[each] for each in verified.plan.land]
    return LandingPlan(base=base.name, base_sha=base.sha, land=land, wait=waiting, validation=verified.validation)


def _collisions(pairs: Pairs, names: Sequence[str]) -> list[Collision]:
    files: dict[tuple[int, int], set[str]] = defaultdict(set)
    for pair, paths in pairs.conflicts.items():
        files[min(pair), max(pair)].update(map(valid_unicode, paths))
    return [Collision(a=names[one], b=names[other], files=sorted(files[one, other])) for one, other in sorted(files)]


def _scanned(change: OpenChange, found: _Findings, for_agents: set[int], context: Context) -> ScannedChange:
    pull, judgement, error = change.pull, found.judgements.get(change.id), found.errors.get(change.id)
    return ScannedChange.model_validate(
        {
            "id": valid_unicode(change.id),
            "pull_request_number": pull and pull.number,
            "title": pull and pull.title,
            "base": change.base_name,
            "head_sha": change.work.head_sha if change.work else pull and pull.head_sha,
            "status": "unknown" if error else found.statuses[change.id],
            "conflicts": judgement.conflicts if judgement else [],
            "task_directive": judgement and judgement.directive,
            "directive_id": judgement and judgement.directive_id,
            "error": error and describe_error(error, context),
            "needs_agent": bool(pull and pull.number in for_agents),
        }
    )


def _report(changes: list[ScannedChange], found: _Findings) -> ScanReport:
    totals = Counter(change.status for change in changes)
    lands, waits = sum(len(plan.land) for plan in found.plans), sum(len(plan.wait) for plan in found.plans)
    message = f"{count(len(changes), 'change')}: {lands} can land, {waits} must wait, {totals['conflict']} in conflict"
    message += f", {totals['landed']} landed already." if totals["landed"] else "."
    if any(plan.validation and plan.validation.failures for plan in found.plans):
        message += " The base was already failing, so the plan is not verified."
    elif any(plan.validation and plan.validation.status_of("test") != "passed" for plan in found.plans):
        message += " No test ran, so the plan is not verified."
    if unknown := [change.id for change in changes if change.status == "unknown"]:
        message += f" Could not judge {some_of(unknown, 50)}."
    return ScanReport(
        status="conflict" if totals["conflict"] else "unknown" if unknown else "clean",
        message=message,
        changes=changes,
        collisions=found.collisions,
        plans=found.plans,
    )
