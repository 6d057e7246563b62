from merge_gate.commands.reconcile.spec import ReconcileReport
from merge_gate.core.document import Block, Heading, Mono, Table


def view(report: ReconcileReport) -> list[Block]:
    if not report.landings:
        return [Heading("There is no landing to reconcile", "good")]
    return [
        Table(
            ("Landing", "State", "Actions"),
            [(Mono(each.id), each.state, " ".join(each.actions)) for each in report.landings],
        )
    ]
