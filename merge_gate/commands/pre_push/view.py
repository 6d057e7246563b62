from merge_gate.commands.pre_push.spec import PrePushReport
from merge_gate.core.document import Block, Mono, Paragraph
from merge_gate.core.reports import directive_view, merge_view
from merge_gate.core.text import count, some_of


def view(report: PrePushReport) -> list[Block]:
    blocks = merge_view(report)
    if report.overlaps and not report.conflicts:
        said = f"Both sides changed {count(len(report.overlaps), 'file')} that git merges by itself: "
        blocks.append(Paragraph((said, Mono(some_of(report.overlaps, 10)))))
    return blocks + directive_view(report.task_directive)
