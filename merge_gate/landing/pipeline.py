"""Lands one change or many, round by round, until nothing more can land.

Each round starts from what git and GitHub say then. So a base that has moved, a second run beside this one and a run
that was killed all need no more than another round.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from merge_gate.checks.registry import Validator
from merge_gate.checks.testers import LocalTesters
from merge_gate.landing.assess.assessing import assess
from merge_gate.landing.assess.pulls import ReadinessReader
from merge_gate.landing.assess.survey import Survey, survey
from merge_gate.landing.change import Change, Landed, by_base
from merge_gate.landing.gather.gathering import gather_to_land, other_changes
from merge_gate.landing.publish.branches import warn_if_no_workflow_follows
from merge_gate.landing.publish.follow_ups import finish
from merge_gate.landing.publish.records import RunRecords
from merge_gate.landing.publish.reverts import revert_what_broke
from merge_gate.landing.reasons import Cause, Need, Reason, has_cause, not_its_turn
from merge_gate.landing.rounds import take_a_round
from merge_gate.landing.run import Request, Run
from merge_gate.landing.tell import tell
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Base
from merge_gate.model.inputs import LandingInput
from merge_gate.model.text import some_of
from merge_gate.repository.pushing import Moved
from merge_gate.repository.workspace import Workspace

# How many rounds in a row may end in nothing, because the base or a head moved.
MOST_MOVES = 10


def land(workspace: Workspace, options: LandingInput, request: Request) -> Run:
    with ExitStack() as stack:
        records, testers = RunRecords(workspace, options, stack), LocalTesters(workspace, options)
        readiness = ReadinessReader(workspace, options, request.only_label)
        run = Run(workspace, options, request, records, testers, readiness)
        if options.delete_branch and workspace.has_no_remote:
            workspace.context.warn("There is no remote branch to delete. `merge-gate cleanup` removes the local one.")
        try:
            _take_rounds(run)
        except (GateError, KeyboardInterrupt) as error:
            for change_id in _recorded(run):
                run.records.close(change_id, str(error) or "It was interrupted.", may_have_published=True)
            if not isinstance(error, GateError) or error.code is Code.INTERRUPTED:
                raise
            if options.dry_run or not run.landed_now:
                raise
            _stop_early(run, error)
        _name_parents_that_stay_out(run)
        _finish(run)
    tell(run)
    return run


def _take_rounds(run: Run) -> None:
    moves = 0
    while moves < MOST_MOVES:
        landed_before = len(run.landed_now)
        try:
            if not (_look_and_land(run) or _revert_what_broke(run)):
                return
        except Moved:
            moves += 1
        if len(run.landed_now) > landed_before:
            moves = 0
        # The parts of a batch that has landed are still to be removed.
        is_done = all(change.has_landed for change in run.changes.values()) and not run.request.in_batches
        if is_done and not _revert_what_broke(run):
            return
    _hold_the_rest(
        run, not_its_turn(f"The base or a head moved during each of {MOST_MOVES} tries; a later run goes on.")
    )


def _look_and_land(run: Run) -> bool:
    """Whether something has changed, so that all must be looked at again."""
    changes = gather_to_land(run)
    if run.request.takes_all_pulls:
        run.workspace.github.ci.forget_fleet()
    were_open = {change.id for change in run.changes.values() if not change.has_landed}
    for change in changes:
        _replace_known(run, change)
    surveys = [_assess(run, base, group, changes) for base, group in by_base(changes).items()]
    for change in changes:
        if run.options.dry_run and change.has_landed and change.id in were_open:
            change.state = Landed(is_new=False)  # with another change, which has itself only been imagined to land
    if run.request.names_one and (error := changes[0].error if changes else None):
        raise error
    if run.request.in_batches:
        from merge_gate.landing.batches.rounds import take_batch_rounds

        return take_batch_rounds(run, surveys)
    has_changed = False
    for surveyed in surveys:
        has_changed |= take_a_round(run, surveyed, surveyed.changes)
    return has_changed


def _replace_known(run: Run, change: Change) -> None:
    """Replaces what the last round knew of this change. A head that was set aside stays so."""
    before = run.changes.get(change.id)
    if before and before.is_set_aside and before.head == change.head:
        change.set_aside(before.state)
        change.readiness = before.readiness
        change.refusal = before.refusal
    run.changes[change.id] = change


def _assess(run: Run, base: Base, group: Sequence[Change], gathered: Sequence[Change]) -> Survey:
    workspace, options, request = run.workspace, run.options, run.request
    others = partial(other_changes, workspace, request, gathered, group)
    workspace.sound_config(base)
    Validator(workspace, options, base).fetch_history()
    states = [(change.head, change.state) for change in run.changes.values()]
    merged_as = {head: state.commit for head, state in states if isinstance(state, Landed) and state.commit}
    surveyed = survey(workspace, base, group, merged_as)
    read = run.readiness.at_a_glance if request.takes_all_pulls else run.readiness.in_full
    assess(workspace, options, request, surveyed, read, others)
    return surveyed


def _revert_what_broke(run: Run) -> bool:
    """Whether a base was reverted. This comes last, since the rest of a batch may yet repair the base."""
    untried = [broken for broken in run.broken_bases.values() if broken.merged and not broken.was_tried]
    for broken in untried:
        broken.was_tried = True
        revert_what_broke(run, broken)
    return any(broken.revert for broken in untried)


def _stop_early(run: Run, error: GateError) -> None:
    """What has landed must still be reported."""
    run.error = error
    _hold_the_rest(run, Reason(Need.ACT, Cause.NOT_JUDGED, f"The run stopped early. {error.message}"))
    _revert_what_broke(run)


def _hold_the_rest(run: Run, reason: Reason) -> None:
    """Holds those that are still queued. None counts as judged, since the base has moved since it was."""
    for change in run.changes.values():
        change.is_judged = False
        if change.is_queued:
            change.hold(reason)


def _name_parents_that_stay_out(run: Run) -> None:
    """A parent that has not opted in gets no comment, so its child's must say that a maintainer has to act."""
    causes = (Cause.NOT_OPTED_IN, Cause.LABEL_OUTDATED, Cause.POLICY)
    left_out = {key for key, each in run.changes.items() if has_cause(each.state.reasons, *causes)}
    for change in run.changes.values():
        reasons = change.state.reasons
        parents = [name for reason in reasons if reason.cause is Cause.PARENT for name in reason.names]
        if change.pull and (names := tuple(name for name in parents if name in left_out)):
            text = f"Opt in or merge {some_of(names)}, which will not land otherwise."
            change.state = replace(
                change.state, reasons=[Reason(Need.WAIT, Cause.PARENT_NOT_OPTED_IN, text, names), *reasons]
            )


def _recorded(run: Run) -> list[str]:
    """A change that was named has a record whatever became of it."""
    return list(run.changes if run.request.names_one else run.records.open)


def _finish(run: Run) -> None:
    workspace = run.workspace
    if run.options.dry_run:
        return
    for change in run.changes.values():
        state = change.state
        # An earlier run may have been killed just after it published.
        if isinstance(state, Landed) and state.commit and not state.is_new:
            if run.request.names_one:
                run.records.begin(change.id, change.target, merged_sha=state.commit)
            record = run.records.open.get(change.id) or run.records.unrecorded(change.target)
            change.note_actions(finish(workspace, record, state.commit))
    for change_id in _recorded(run):
        reasons = run.changes[change_id].state.reasons
        run.records.close(change_id, " ".join(each.text for each in reasons), may_have_published=bool(run.error))
    if run.landed_now:
        warn_if_no_workflow_follows(workspace)
