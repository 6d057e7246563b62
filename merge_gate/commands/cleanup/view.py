from merge_gate.commands.cleanup.spec import CleanupInput, CleanupReport
from merge_gate.model.next_command import NextCommand
from merge_gate.model.text import shell_word
from merge_gate.render.document import Block, CodeBlock, Heading, Mono, Paragraph, Table
from merge_gate.render.names import short_path


def view(report: CleanupReport) -> list[Block]:
    rows = [
        (
            Mono(each.branch or each.head_sha[:12]),
            Mono(short_path(each.worktree) if each.worktree else ""),
            "removed" if each.removed else each.verdict,
            each.reason,
        )
        for each in sorted(report.entries, key=lambda each: each.verdict == "keep")
    ]
    blocks: list[Block] = [Heading(report.message)]
    if rows:
        blocks.append(Table(("Branch", "Worktree", "Verdict", "Reason"), rows, reasons="Reason"))
    if removed := [each for each in report.entries if each.removed]:
        commands = (f"git branch {shell_word(each.branch or 'restored')} {each.head_sha}" for each in removed)
        blocks += [Paragraph("To bring one back:"), CodeBlock("\n".join(commands), "sh")]
    return blocks


def next_command(inputs: CleanupInput, report: CleanupReport) -> NextCommand:
    if any(entry.verdict == "merged" and not entry.removed for entry in report.entries):
        return NextCommand("remove what is merged", arguments=["--apply"], without=["apply", "dry_run"])
    return NextCommand("see how the rest can land", "scan", ["--worktrees"])
