from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout, not_a_repository
from merge_gate.commands.reconcile.spec import Reconciled, ReconcileInput, ReconcileReport
from merge_gate.core.context import Context
from merge_gate.core.errors import GateError, did_you_mean, invalid_input
from merge_gate.core.inputs import RepositoryInput
from merge_gate.core.landings import Landing
from merge_gate.landing.follow_ups import finish, planned
from merge_gate.landing.records import Journal, Records
from merge_gate.landing.remote_truth import published_commit
from merge_gate.merging.workspace import open_workspace

FINISHED_SHOWN = 20


def handle(inputs: ReconcileInput, context: Context) -> ReconcileReport:
    checkout = Checkout.find(Path(inputs.directory).absolute(), trusts_any_owner=context.trusts_any_owner)
    if not checkout:
        raise not_a_repository(inputs.directory)
    records = Records(checkout)
    ids = records.ids()
    if inputs.landing_id and inputs.landing_id not in ids:
        raise invalid_input(f"There is no landing '{inputs.landing_id}'.{did_you_mean(inputs.landing_id, ids)}")
    landings, damaged, is_stuck = [], [], False
    for landing_id in [inputs.landing_id] if inputs.landing_id else ids:
        try:
            landing = records.load(landing_id)
        except GateError as error:
            context.warn(f"{error.message} {error.suggestion}")
            damaged.append(landing_id)
            is_stuck = True
            continue
        actions: list[str] = []
        if not landing.is_finished:
            with records.hold(landing_id) as lock:
                journal = Journal(records.load(landing_id), records)  # its holder may have finished it meanwhile
                actions = (
                    ["It is still running, and was left alone."] if lock is None else _settle(inputs, context, journal)
                )
                landing = journal.landing
                is_stuck |= lock is not None and not (landing.is_finished or inputs.dry_run)
        if actions or inputs.landing_id or landing_id in ids[-FINISHED_SHOWN:]:
            landings.append(_reconciled(landing, actions))
    return ReconcileReport(status="unfinished" if is_stuck else "reconciled", landings=landings, damaged=damaged)


def _reconciled(landing: Landing, actions: list[str]) -> Reconciled:
    return Reconciled(id=landing.id, state=landing.state, actions=actions, merged_sha=landing.merged_sha)


def _settle(inputs: ReconcileInput, context: Context, journal: Journal) -> list[str]:
    landing = journal.landing
    if landing.is_finished:
        return []
    try:
        if landing.state != "pending":
            where = RepositoryInput(directory=inputs.directory, remote=landing.remote, repo=landing.repo)
            with open_workspace(where, context) as workspace:
                if merged := published_commit(workspace, landing):
                    found = f"It is on {landing.base} as {merged[:7]}."
                    if inputs.dry_run:
                        return [found, *planned(landing), "Mark it completed."]
                    return [found, *finish(workspace, journal, merged)]
        if not inputs.dry_run:
            journal.move_to("failed", reason="It was interrupted, and nothing was published.")
        return [
            "Nothing was published.",
            "Mark it failed." if inputs.dry_run else "Marked it failed; it may be landed again.",
        ]
    except GateError as error:
        context.warn(f"Could not reconcile {landing.id}. {error.message} {error.suggestion}")
        return ["What happened could not be learned or recorded, so it was left as it is."]
