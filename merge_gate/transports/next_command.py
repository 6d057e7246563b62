"""Spells the command that ends a report on a terminal."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from merge_gate.catalog import Command, find_command
from merge_gate.model.context import Context
from merge_gate.model.inputs import ChecksInput, RepositoryInput, SourceInput
from merge_gate.model.next_command import NextCommand
from merge_gate.model.spec import Report
from merge_gate.model.text import shell_word
from merge_gate.render.document import Block, CodeBlock, Paragraph
from merge_gate.transports.flags import as_arguments

# These mean the same to every command. Others do not: `method`, for one, says how to resolve or how to land.
_SHARED_INPUTS = {
    *RepositoryInput.model_fields,
    *SourceInput.model_fields,
    *ChecksInput.model_fields,
    "pr",
    "refs",
    "worktrees",
    "only_label",
}


def next_command_view(command: Command, given: Mapping[str, Any], report: Report, context: Context) -> list[Block]:
    following = command.next_command(command.spec.input.model_validate(given), report)
    if not following:
        return []
    line = " ".join(map(shell_word, _words(following, command, given)))
    return [Paragraph(""), Paragraph(f"Next, {following.purpose}:"), CodeBlock(context.redact(line), "sh")]


def _words(following: NextCommand, command: Command, given: Mapping[str, Any]) -> list[str]:
    inherited = given.keys() - set(following.without)
    if following.name:
        command = find_command(following.name)
        inherited &= _SHARED_INPUTS & command.spec.input.model_fields.keys()
    kept = {name: value for name, value in given.items() if name in inherited}
    # A flag that takes a list would swallow the positional arguments that came after it.
    positionals = list(takewhile(lambda word: not word.startswith("-"), following.arguments))
    flags = following.arguments[len(positionals) :]
    return ["merge-gate", command.name, *positionals, *as_arguments(command, kept), *flags]
