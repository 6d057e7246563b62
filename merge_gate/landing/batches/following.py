"""Once CI has answered for the open batches of a base, lands the longest that has passed, or goes on searching."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.landing.assess.assessing import state_of_pull
from merge_gate.landing.batches.batch import Batch
from merge_gate.landing.batches.open_batches import OpenBatches
from merge_gate.landing.batches.outcomes import BatchOutcome, outcome_of
from merge_gate.landing.batches.publishing import BatchPublisher
from merge_gate.landing.batches.searching import Searcher
from merge_gate.landing.batches.verdicts import CiVerdict, Result
from merge_gate.landing.batches.ways import AFTER_A_REFUSAL, Way
from merge_gate.landing.reasons import Cause, has_cause
from merge_gate.model.clock import now
from merge_gate.repository.pushing import Moved, Refused


def follow(batches: OpenBatches, choose_way: Callable[[], Way]) -> bool:
    """Whether the base has moved, or is imagined to have. Raises Moved or Refused."""
    try:
        return _take_a_step(batches, choose_way)
    except GitHubError as error:
        # A later run tries again, but one call that always fails must not stop the queue for good.
        if not (error.is_transient and batches.all and _has_failed_for_too_long(batches)):
            raise
        batch = batches.all[-1]
        why = f"Batch {batch.name} has run out of time, and GitHub still fails. {error.message}"
        batches.give_up(batches.members_of(batch), why, tells_a_person=True)
        return False


def _has_failed_for_too_long(batches: OpenBatches) -> bool:
    """The first time, it notes when. The description is read again, since the failed call may have changed it."""
    workspace, batch = batches.run.workspace, batches.all[-1]
    pull = workspace.github.pull(batch.require_pull().number)
    if not pull.is_open:
        return False
    batch = replace(batch, pull=pull)
    if since := outcome_of(batch).first_error_at:
        return now() - since >= timedelta(minutes=workspace.config(batches.base).land.check_timeout)
    batches.note(batch, BatchOutcome(first_error_at=now()))
    return False


def _take_a_step(batches: OpenBatches, choose_way: Callable[[], Way]) -> bool:
    verdicts = _read_verdicts(batches)
    if not verdicts:
        return False
    passed = [batch for batch in verdicts if batch.members and verdicts[batch].result is Result.PASSED]
    of_the_whole = {batch: verdicts[batch] for batch in verdicts if batches.is_part_of_the_whole(batch)}
    of_a_suspect = {batch: verdicts[batch] for batch in verdicts if batch not in of_the_whole}
    # A suspect is judged before anything lands, since its result is about this tip.
    if of_a_suspect and of_a_suspect.keys().isdisjoint(passed):
        Searcher(batches, next(iter(of_a_suspect)), of_a_suspect).take_a_step()
    if passed and batches.all:
        longest = max(passed, key=lambda batch: len(batch.members))
        return _land(batches, longest, verdicts[longest], choose_way())
    if batches.whole:
        Searcher(batches, batches.whole, of_the_whole).take_a_step()
    return False


def _read_verdicts(batches: OpenBatches) -> dict[Batch, CiVerdict]:
    """Empty while one is pending that matters. Once a batch has passed, the shorter ones of its kind do not."""
    verdicts = {}
    for batch in sorted(batches.all, key=lambda each: (batches.is_part_of_the_whole(each), -len(each.members))):
        verdicts[batch] = batches.verdict_on(batch)
        if verdicts[batch].result is Result.PENDING:
            return {}
        if verdicts[batch].result is Result.PASSED and batch.members and batches.is_part_of_the_whole(batch):
            break
    return verdicts


def _land(batches: OpenBatches, batch: Batch, verdict: CiVerdict, way: Way) -> bool:
    base, members = batches.base, batches.members_of(batch)
    if batch.start != base.sha:
        batches.close_all(BatchOutcome(state="dropped", why=f"{base.name} has moved."))
        return False
    if not way.is_open:
        batches.give_up(members, f"Batch {batch.name} passed, and cannot land. {way.text}")
        return False
    steps = batches.believe(batch)
    if not steps:
        return False
    _read_members_afresh(batches, batch)
    if any(has_cause(change.state.reasons, Cause.CHECK_UNFINISHED) for change in members):
        return False
    if why := batches.why_out_of_date(batch):
        batches.close_all(BatchOutcome(state="dropped", why=why))
        return False
    try:
        BatchPublisher(batches.run, base).publish(batch, steps, way)
    except Refused as refusal:
        batches.give_up(members, f"Batch {batch.name} passed, and could not land. {refusal} {AFTER_A_REFUSAL}")
        return False
    batches.run.remark(f"Batch {batch.name} has passed. {verdict.why}")
    batches.close(batch, BatchOutcome(state="landed", why=verdict.why))
    return not batches.run.options.dry_run or base.name in batches.run.imagined_bases


def _read_members_afresh(batches: OpenBatches, batch: Batch) -> None:
    """Raises Moved."""
    run, workspace = batches.run, batches.run.workspace
    workspace.github.ci.forget_fleet()
    members = batches.members_of(batch)
    for change in members:
        if not run.readiness.refresh(change):
            raise Moved
        change.state = state_of_pull(change)
    tips = workspace.require_remote("Landing a batch").branches()
    if any(change.push_not_shown(tips) for change in members):
        raise Moved
