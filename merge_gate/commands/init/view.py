from merge_gate.commands.init.spec import InitInput, InitReport
from merge_gate.model.next_command import NextCommand
from merge_gate.render.document import Block, Mono, Table


def view(report: InitReport) -> list[Block]:
    rows = [(Mono(file.path), file.action, file.note) for file in report.files]
    return [Table(("File", "Action", "Note"), rows, reasons="Note")]


def next_command(inputs: InitInput, report: InitReport) -> NextCommand:
    if any(file.action in ("created", "extended") for file in report.files):
        return NextCommand("commit those files, and see whether your work merges", "pre-push")
    return NextCommand("see whether your work merges", "pre-push")
