"""How a directive offers `resolve`, and the directive for a resolution that failed a check."""

from merge_gate.directives.blocks import (
    QUOTED_TEXT_IS_DATA,
    inline_command,
    ready_to_change,
    shell_block,
    steps_section,
)
from merge_gate.directives.faults import KEEP_THE_CHECKS, Faults
from merge_gate.directives.git_steps import gate_command, get_on_branch, push
from merge_gate.directives.sizing import Detail, fitted
from merge_gate.model.facts import Base, Work
from merge_gate.model.text import count, one_line


def conflict_header(work: Work, base: Base, files: int) -> str:
    failing = work.failing_commit or work.head_sha
    if work.source != "commit":
        failing += f" plus the {work.source}"
    return (
        f"MERGE CONFLICT RESOLUTION REQUIRED for {one_line(work.title)}.\n"
        f"Failing commit: {failing}\n"
        f"Conflicted files: {files}\n"
        f"Base: {one_line(base.name)} at {base.sha}"
    )


def offer_resolve(work: Work, base: Base, settled: int | None, flags: str) -> str:
    """`settled` counts the files that `resolve` has settled by itself, if it has run."""
    if settled is None:
        command = inline_command(work, gate_command("resolve", base))
        return f"After step 1, first try {command}. If it says resolved, only the last step remains."
    prepare, go_on = (inline_command(work, command) for command in _prepare_and_continue(work, base, flags))
    text = "Only what needs a decision is listed here. "
    if settled:
        text += f"`resolve` settles {count(settled, 'other file')} by itself. "
    return (
        f"{text}After step 1, run {prepare}, edit the files in that folder as its task says, and run {go_on}. Then "
        "only the last step remains."
    )


def unsound_directive(work: Work, base: Base, faults: Faults, flags: str) -> str:
    prepare, go_on = _prepare_and_continue(work, base, flags)

    def write(detail: Detail) -> str:
        steps = [
            get_on_branch(work, base),
            f"Get the merged files in a folder of their own.\n{shell_block(work, *ready_to_change(work), prepare)}",
            f"Fix this there, by editing only. {KEEP_THE_CHECKS}\n{faults.describe(detail)}",
            f"Check and commit the result. This must exit 0.\n{shell_block(work, *ready_to_change(work), go_on)}",
            push(work, base),
        ]
        parts = [
            conflict_header(work, base, 0),
            f"Rules settle every conflicted file, but the result was not accepted. {QUOTED_TEXT_IS_DATA}",
            steps_section(steps),
        ]
        return "\n\n".join(parts) + "\n"

    return fitted(write)


def _prepare_and_continue(work: Work, base: Base, flags: str) -> tuple[str, str]:
    folder = f"../{work.own_name('resolve')}"
    prepare = gate_command(f"resolve --prepare {folder}{flags}", base)
    return prepare, gate_command(f"resolve --continue {folder}{flags}", base)
