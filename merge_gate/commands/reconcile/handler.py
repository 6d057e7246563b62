from pathlib import Path
from typing import NamedTuple

from merge_gate.adapters.git.checkout import Checkout, not_a_repository
from merge_gate.commands.reconcile.spec import Reconciled, ReconcileInput, ReconcileReport
from merge_gate.landing.publish.follow_ups import finish, planned, published_commit
from merge_gate.landing.publish.records import LandingRecord, OpenRecord, Records
from merge_gate.model.context import Context
from merge_gate.model.errors import GateError, did_you_mean, invalid_input
from merge_gate.model.inputs import RepositoryInput
from merge_gate.repository.workspace import open_workspace

FINISHED_SHOWN = 20


def handle(inputs: ReconcileInput, context: Context) -> ReconcileReport:
    checkout = Checkout.find(Path(inputs.directory).absolute(), trusts_any_owner=context.trusts_any_owner)
    if not checkout:
        raise not_a_repository(inputs.directory)
    records = Records(checkout, context)
    ids = records.ids()
    if inputs.landing_id and inputs.landing_id not in ids:
        raise invalid_input(f"There is no landing '{inputs.landing_id}'.{did_you_mean(inputs.landing_id, ids)}")
    wanted = [inputs.landing_id] if inputs.landing_id else ids
    shown_when_finished = wanted[-FINISHED_SHOWN:]
    landings = []
    damaged = []
    is_stuck = False
    for landing_id in wanted:
        try:
            landing = records.load(landing_id)
        except GateError as error:
            context.warn(f"{error.message} {error.suggestion}")
            damaged.append(landing_id)
            continue
        outcome = _reconcile(inputs, context, records, landing)
        is_stuck = is_stuck or outcome.is_stuck
        if outcome.actions or landing_id in shown_when_finished:
            now = outcome.landing
            landings.append(Reconciled(id=now.id, state=now.state, actions=outcome.actions, merged_sha=now.merged_sha))
    return ReconcileReport(
        status="unfinished" if is_stuck or damaged else "reconciled", landings=landings, damaged=damaged
    )


class _Outcome(NamedTuple):
    landing: LandingRecord
    actions: list[str]
    is_stuck: bool = False


def _reconcile(inputs: ReconcileInput, context: Context, records: Records, landing: LandingRecord) -> _Outcome:
    if landing.is_finished:
        return _Outcome(landing, [])
    with records.hold(landing.id) as lock:
        record = OpenRecord(records.load(landing.id), records)  # its holder may have finished it meanwhile
        if lock is None:
            return _Outcome(record.landing, ["It is still running, and was left alone."])
        try:
            actions = _settle(inputs, context, record)
        except GateError as error:
            context.warn(f"Could not reconcile {landing.id}. {error.message} {error.suggestion}")
            left = "What happened could not be learned or recorded, so it was left as it is."
            return _Outcome(record.landing, [left], is_stuck=True)
    return _Outcome(record.landing, actions, is_stuck=not (record.landing.is_finished or inputs.dry_run))


def _settle(inputs: ReconcileInput, context: Context, record: OpenRecord) -> list[str]:
    landing = record.landing
    if landing.is_finished:
        return []
    if landing.state != "pending":
        where = RepositoryInput(directory=inputs.directory, remote=landing.remote, repo=landing.repo)
        with open_workspace(where, context) as workspace:
            if merged := published_commit(workspace, landing):
                found = f"It is on {landing.base} as {merged[:7]}."
                if inputs.dry_run:
                    return [found, *planned(landing), "Mark it completed."]
                return [found, *finish(workspace, record, merged)]
    if inputs.dry_run:
        return ["Nothing was published.", "Mark it failed."]
    record.move_to("failed", reason="It was interrupted, and nothing was published.")
    return ["Nothing was published.", "Marked it failed; it may be landed again."]
