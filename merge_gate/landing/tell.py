"""Gives each change that is left its judgement and, if someone must act, a directive."""

from dataclasses import replace
from functools import partial

from merge_gate.adapters.git.batches import workers
from merge_gate.conflicts.clashes.commits import with_commits
from merge_gate.conflicts.judge import Judgement, explain, run_trial
from merge_gate.directives.faults import Faults
from merge_gate.directives.repair import broken_base_directive, obstacle_directive, repair_directive
from merge_gate.landing.change import Change, NeedsResolution
from merge_gate.landing.reasons import Cause, Need, Reason, has_cause
from merge_gate.landing.run import BrokenBase, Run
from merge_gate.model.errors import GateError
from merge_gate.model.inputs import DeliveryInput
from merge_gate.model.validation import Validation
from merge_gate.repository.landed.copies import with_landed
from merge_gate.repository.workspace import Workspace


def tell(run: Run) -> None:
    left = [change for change in run.changes.values() if not change.has_landed]
    with workers() as pool:
        list(pool.map(partial(_tell, run), left))


def judge_change(workspace: Workspace, change: Change, *, is_shown: bool = True) -> Judgement:
    """Its merge into the base, with all that an agent needs if that conflicts. Its clashes get their commits."""
    work, base = change.work, change.target.base
    change.clashes = with_commits(workspace.scratch, change.clashes)
    if not change.conflicts or change.has_nothing_to_land:
        return Judgement(work, base)
    refusal = Faults((), change.state.validation) or None
    trial, conflicts = run_trial(workspace, work, base)
    if not conflicts:  # plain git would merge it, and undo what the base did since its squash
        landed = with_landed(workspace.scratch, base.sha, change.progress.earlier)
        trial, conflicts = run_trial(workspace, work, replace(base, sha=landed))
    return explain(workspace, work, base, trial, conflicts, refusal=refusal, is_shown=is_shown)


def clash_failure(workspace: Workspace, change: Change) -> Validation | None:
    """What `validate` would say of a change that git merges, and that has a clash."""
    if change.conflicts or not change.clashes:
        return None
    from merge_gate.checks.clashes import failed_for_clashes

    return failed_for_clashes(workspace, change.clashes, change.target.base)


def directive_for_base(run: Run, broken: BrokenBase) -> str:
    return broken_base_directive(broken.validation, broken.base, None, broken.revert, run.options.as_flags())


def _tell(run: Run, change: Change) -> None:
    has_no_merge = has_cause(change.state.reasons, Cause.NOTHING_NEW, Cause.REVERTED) and not change.state.files
    is_blocked = change.state.status == "blocked"
    is_posted = bool(change.pull) and isinstance(run.options, DeliveryInput) and run.options.posts_directives
    is_shown = is_blocked or run.request.names_one or is_posted
    # A pull request also gets a label and a status, which need the judgement and not its directive.
    if change.is_judged and not has_no_merge and (is_shown or change.pull):
        try:
            change.judgement = judge_change(run.workspace, change, is_shown=is_shown)
        except GateError as error:
            run.workspace.context.warn(f"The conflict of {change.id} could not be explained. {error.message}")
    if not is_blocked:
        return
    if change.judgement and not has_cause(change.state.reasons, Cause.FAILED, Cause.BASE_FAILS):
        _name_the_clashes(run, change)
    change.directive = _directive(run, change)


def _name_the_clashes(run: Run, change: Change) -> None:
    """Also where something else stopped it first. A clash is often why its own checks failed."""
    if failed := clash_failure(run.workspace, change):
        state = change.state
        reasons = list(state.reasons)
        if not isinstance(state, NeedsResolution):
            reasons += [Reason(Need.ACT, Cause.CONFLICT, each.message) for each in failed.checks[0].findings[:3]]
        change.state = replace(state, reasons=reasons, validation=failed)


def _directive(run: Run, change: Change) -> str:
    state, base = change.state, change.target.base
    if has_cause(state.reasons, Cause.BASE_FAILS) and base.name in run.broken_bases:
        return directive_for_base(run, run.broken_bases[base.name])
    if change.judgement and change.judgement.directive:
        return change.judgement.directive
    if state.validation and state.validation.failures:
        return repair_directive(state.validation, change.work, base, run.options.as_flags())
    return obstacle_directive(change.id, base.name, [reason.text for reason in state.reasons])
