from merge_gate.commands.init.spec import InitReport
from merge_gate.core.document import Block, Mono, Table


def view(report: InitReport) -> list[Block]:
    return [Table(("File", "Action", "Note"), [(Mono(file.path), file.action, file.note) for file in report.files])]
