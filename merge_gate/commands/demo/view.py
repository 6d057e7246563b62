from merge_gate.commands.demo.spec import DemoReport
from merge_gate.core.document import Block, CodeBlock, Heading, Mono, Paragraph
from merge_gate.core.reports import merge_view


def view(report: DemoReport) -> list[Block]:
    return [
        Paragraph("Two agents changed one function. PR #41 landed first, so the Action gives PR #42 this task:"),
        CodeBlock(report.task.task_directive or ""),
        Paragraph("A person reading the pull request sees this:"),
        *merge_view(report.task),
        Heading("Look around"),
        Paragraph(("The job summary: ", Mono(report.summary_path))),
        Paragraph(("A clone to try the directive in: ", Mono(report.checkout))),
    ]
