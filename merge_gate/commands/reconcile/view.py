from merge_gate.commands.reconcile.spec import ReconcileInput, ReconcileReport
from merge_gate.model.next_command import CLEAN_UP, FOR_REAL, TRY_AGAIN, NextCommand
from merge_gate.render.document import Block, Heading, Mono, Table


def view(report: ReconcileReport) -> list[Block]:
    rows = [(Mono(each.id), each.state, " ".join(each.actions)) for each in report.landings]
    damaged = [(Mono(landing_id), "damaged", "Its record cannot be read.") for landing_id in report.damaged]
    if not (rows or damaged):
        return [Heading("There is no landing to reconcile", "good")]
    return [Table(("Landing", "State", "Actions"), [*rows, *damaged], reasons="Actions")]


def next_command(inputs: ReconcileInput, report: ReconcileReport) -> NextCommand:
    if inputs.dry_run and report.landings:
        return FOR_REAL
    if report.status == "unfinished":
        return TRY_AGAIN
    return CLEAN_UP
