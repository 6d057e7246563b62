from typing import Any

from merge_gate.commands.demo.spec import DemoReport
from merge_gate.core.document import Block, CodeBlock, Heading, Mono, Paragraph, Table
from merge_gate.core.reports import merge_view


def view(report: DemoReport) -> list[Block]:
    return [
        Paragraph("Two agents changed one function. PR #41 landed first, so the Action gives PR #42 this task:"),
        CodeBlock(report.task.task_directive or ""),
        Paragraph("A person reading the pull request sees this:"),
        *merge_view(report.task),
        Heading(f"The whole fleet. {report.scan['message']}"),
        Table(("Branch", "Verdict"), _fleet(report.scan)),
        Heading("Look around"),
        Paragraph(("The job summary: ", Mono(report.summary_path))),
        Paragraph(("A clone to try the directive in: ", Mono(report.checkout))),
    ]


def _fleet(scan: dict[str, Any]) -> list[tuple[str, str]]:
    (plan,) = scan["plans"]
    rows = [(name, f"lands, step {step}") for step, name in enumerate(plan["land"], 1)]
    rows += [(each["id"], f"waits: it collides with {', '.join(each['blockedBy'])}") for each in plan["wait"]]
    rows += [(each["id"], "conflicts with main") for each in scan["changes"] if each["status"] == "conflict"]
    return [(Mono(name.removeprefix("refs/heads/")), said.replace("refs/heads/", "")) for name, said in rows]
