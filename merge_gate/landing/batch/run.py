"""Lands every change that is ready, batch by batch, until nothing more can land.

Each round starts from what git and GitHub say then. So a base that has moved, a second run beside this one and a run
that was killed all need no more than another round.
"""

from collections import defaultdict
from dataclasses import replace

from merge_gate.adapters.git.batches import workers
from merge_gate.landing.batch.admission import NOT_YET, admit
from merge_gate.landing.batch.explaining import explained
from merge_gate.landing.batch.gathering import Gathered, gather
from merge_gate.landing.batch.outcomes import Obstacle, Result
from merge_gate.landing.batch.state import Request, Run
from merge_gate.landing.batch.testing import Tester
from merge_gate.landing.batch.to_the_base import delete_landed_branches
from merge_gate.landing.batch.turn import TestsDidNotRun, Turn
from merge_gate.landing.publishing import warn_if_no_workflow_follows
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Base
from merge_gate.model.inputs import LandingInput
from merge_gate.repository.pushing import Moved
from merge_gate.repository.workspace import Workspace


def land_all(workspace: Workspace, options: LandingInput, request: Request) -> Result:
    run = Run(workspace, options, request, Tester(workspace, options))
    try:
        _take_rounds(run)
    except GateError as error:
        if error.code is Code.INTERRUPTED or options.dry_run or not run.landed_now:
            raise
        # What has landed must still be reported.
        reason = f"The run stopped early. {error.message} {error.suggestion}"
        run.result.reasons.append(reason)
        _end_the_wait(run, Obstacle("blocked", [reason]))
    if not options.dry_run:
        if options.delete_branch and not request.takes_pulls:
            delete_landed_branches(run)
        if run.landed_now:
            warn_if_no_workflow_follows(workspace)
    in_order = sorted(run.outcomes.values(), key=lambda outcome: not outcome.has_landed_now)
    with workers() as pool:
        outcomes = list(pool.map(lambda outcome: explained(run, outcome), in_order))
    return replace(run.result, outcomes=outcomes, test_runs=run.tester.runs)


def _take_rounds(run: Run) -> None:
    moves = 0
    while moves < run.options.attempts:
        done_before = _count_done(run)
        try:
            if not _take_a_round(run):
                return
        except TestsDidNotRun:
            continue
        except Moved:
            moves += 1
        if _count_done(run) == len(run.outcomes):
            return
        if _count_done(run) > done_before:
            moves = 0
    reason = f"The base or a head moved during each of {run.options.attempts} attempts; a later run goes on."
    _end_the_wait(run, Obstacle("waiting", [reason]))


def _take_a_round(run: Run) -> bool:
    """Whether anything was published."""
    by_base: dict[Base, list[Gathered]] = defaultdict(list)
    for change in gather(run):
        by_base[change.target.base].append(change)
    all_admitted = [admit(run, base, changes) for base, changes in by_base.items()]
    has_published = False
    for admitted in all_admitted:
        if admitted.candidates and run.room != 0:
            has_published |= Turn(run, admitted).take()
    return has_published


def _count_done(run: Run) -> int:
    return sum(outcome.is_done for outcome in run.outcomes.values())


def _end_the_wait(run: Run, obstacle: Obstacle) -> None:
    """For the changes whose turn never came. The base that they were judged against is no longer the tip."""
    for outcome in list(run.outcomes.values()):
        if not outcome.is_done:
            outcome = replace(outcome, conflicts=None)
        if outcome.reasons == NOT_YET.reasons:
            outcome = replace(outcome, status=obstacle.status, reasons=obstacle.reasons)
        run.outcomes[outcome.id] = outcome
