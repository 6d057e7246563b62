"""Gives each surveyed change its state. One that is left `Queued` may be put into a batch."""

from collections.abc import Callable, Sequence

from merge_gate.landing.assess.landed import state_by_history
from merge_gate.landing.assess.local import LocalWork
from merge_gate.landing.assess.parents import all_parents, find_parents
from merge_gate.landing.assess.policy import demands_of, reasons_in_the_pull, why_not_unattended
from merge_gate.landing.assess.readiness import Readiness
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.change import Change, Held, Queued, State, Testing
from merge_gate.landing.reasons import Cause, Need, Reason, after_parents
from merge_gate.landing.run import Request, Run
from merge_gate.model.inputs import LandingInput
from merge_gate.repository.workspace import Workspace


def assess(
    workspace: Workspace,
    options: LandingInput,
    request: Request,
    surveyed: Survey,
    readiness_of: Callable[[Change], Readiness],
    others: Callable[[], Sequence[Change]],
) -> None:
    """`others` gives the open changes that were not surveyed, whose commits these may hold."""
    checkout = LocalWork(workspace, request, surveyed)
    checkout.warn_of_what_is_left_out()
    for done, change in enumerate(surveyed.changes):
        workspace.context.progress("Judging readiness", done, len(surveyed.changes))
        unwanted = _why_unwanted(workspace, options, checkout, change)
        if change.is_set_aside and not change.has_nothing_to_land:
            continue
        undoes_work = change.progress.undoes_work and not options.allow_undone
        if change.has_nothing_to_land or (not unwanted and (change.progress.landing or undoes_work)):
            change.state = state_by_history(workspace, change)
        elif unwanted:
            change.hold(*unwanted)
        elif not options.allow_undone and (outdated := checkout.why_outdated(change)):
            change.hold(outdated)
        elif change.is_queued and change.pull:
            change.readiness = readiness_of(change)
            change.state = state_of_pull(change)
    everyone = find_parents(workspace, surveyed, others, of_others_too=bool(request.pr))
    for change in surveyed.changes:
        if options.allow_undone:  # a parent that has landed is only ever waited for because it was reverted
            change.parents = [parent for parent in change.parents if not everyone[parent].progress.landing]
        parents = all_parents(change, everyone)
        if change.is_queued and any(keeping_it_out(everyone[parent]) for parent in parents):
            change.hold(after_parents(change.parents))
        elif change.is_queued and change.id in parents and request.pr:
            # They have merged each other. The others are not in this run, and each would wait for this one.
            rest = [everyone[parent] for parent in parents - {change.id}]
            all_wait_for_it = all(change.id in all_parents(each, everyone) for each in rest)
            if all_wait_for_it and not any(readiness_of(each).in_the_way(conflicts=False) for each in rest):
                change.parents = []


def keeping_it_out(change: Change) -> list[Reason]:
    """The reasons that neither time nor a new base clears."""
    causes = (
        Cause.CHECK_FAILED,
        Cause.CHECK_TIMED_OUT,
        Cause.CHANGES_REQUESTED,
        Cause.APPROVAL_OUTDATED,
        Cause.REVERTED,
    )
    return [reason for reason in change.state.reasons if reason.need is Need.SKIP or reason.cause in causes]


def state_of_pull(change: Change) -> State:
    readiness = change.readiness
    reasons = readiness.in_the_way(conflicts=change.needs_resolving)
    if not reasons:
        return Queued()
    is_next = readiness.waits_only_for_checks(holds_base_tip=change.holds_base_tip, was_updated=change.was_updated)
    if is_next and not change.needs_resolving:
        return Testing(reasons)
    return Held(reasons)


def confirm(run: Run, change: Change) -> bool:
    """Reads in full what may have been only glanced at. If it is not ready after all, its state says why."""
    if not run.request.takes_all_pulls:
        return True
    change.readiness = run.readiness.in_full(change)
    state = state_of_pull(change)
    if not isinstance(state, Queued):
        change.state = state
    return isinstance(state, Queued)


def against_the_policy(workspace: Workspace, change: Change, tree: str) -> list[Reason]:
    """`tree` is what the change makes of its base."""
    base = change.target.base
    paths = {each.path for each in workspace.scratch.changes(base.sha, tree)}
    if not change.merges:  # a conflict can leave the base's version of a file in the merged tree
        paths.update(each.path for each in change.diff if not each.is_folder)
    text = why_not_unattended(workspace.sound_config(base).land.rule, change.target.own_branch, base.name, paths)
    return [Reason(Need.SKIP, Cause.POLICY, text)] if text else []


def _why_unwanted(workspace: Workspace, options: LandingInput, checkout: LocalWork, change: Change) -> Sequence[Reason]:
    """What needs no API call to see."""
    if change.pull:
        reasons = reasons_in_the_pull(change.pull, demands_of(options, workspace.config(change.target.base).land))
    else:
        reasons = checkout.why_left_alone(change)
    if options.auto and not (reasons or change.has_nothing_to_land):
        return against_the_policy(workspace, change, change.merged_tree)
    return reasons
