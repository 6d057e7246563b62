from merge_gate.commands.cleanup.spec import CleanupReport
from merge_gate.core.document import Block, CodeBlock, Heading, Mono, Paragraph, Table
from merge_gate.core.text import shell_word


def view(report: CleanupReport) -> list[Block]:
    rows = [
        (
            Mono(each.branch or each.head_sha[:12]),
            Mono(each.worktree or ""),
            "removed" if each.removed else each.verdict,
            each.reason,
        )
        for each in sorted(report.entries, key=lambda each: each.verdict == "keep")
    ]
    blocks: list[Block] = [Heading(report.message), Table(("Branch", "Worktree", "Verdict", "Reason"), rows)]
    if removed := [each for each in report.entries if each.removed]:
        commands = (f"git branch {shell_word(each.branch or 'restored')} {each.head_sha}" for each in removed)
        blocks += [Paragraph("To bring one back:"), CodeBlock("\n".join(commands), "sh")]
    return blocks
