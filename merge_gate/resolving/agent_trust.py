"""Decides whether an agent may be given this work. It holds the user's keys, and obeys the files that it finds."""

import posixpath
import re

from merge_gate.adapters.git.plain_checkout import LINK
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import list_files
from merge_gate.model.text import some_of
from merge_gate.resolving.merge import Merge

# Files and folders, at any depth, from which an agent takes instructions, hooks, servers or settings.
_CONFIGURATION = re.compile(
    r"""(^|/)(
        (agents|agents\.override|claude|claude\.local|gemini|copilot-instructions)\.md
      | \.(agents|claude|codex|gemini|cursor|windsurf|opencode|clinerules|cursorrules|windsurfrules)
      | \.(mcp|claude)\.json | opencode\.jsonc? | \.vscode/mcp\.json | \.aider[^/]* | \.env | \.ripgreprc
      | \.github/(agents|copilot|hooks|instructions|prompts|skills|mcp\.json)
    )($|/)""",
    re.IGNORECASE | re.VERBOSE,
)


def why_no_agent(merge: Merge, tree: str) -> str | None:
    """`tree` is what the agent would get."""
    if _may_be_a_forks(merge):
        return "No agent is started on a fork's pull request, whose text could steer it."
    if merge.why_code_may_not_run:
        return f"No agent was started. {merge.why_code_may_not_run}"
    if changed := _changed_configuration(merge.workspace.scratch, merge.target.base.sha, tree):
        return (
            f"No agent was started, since the branch changes agent configuration ({some_of(changed)}), which could "
            "run commands with the agent's keys."
        )
    return None


def _may_be_a_forks(merge: Merge) -> bool:
    work, pull = merge.target.work, merge.target.pull
    if pull:
        return pull.is_fork
    return bool(work.pull_number) and work.head_sha not in merge.workspace.own_tips


def _changed_configuration(scratch: Scratch, base: str, tree: str) -> list[str]:
    changed = [change.path for change in scratch.changes(base, tree)]
    targets = _link_targets(scratch, tree)
    return [
        path
        for path in changed
        if _CONFIGURATION.search(path) or any(f"{path}/".startswith(f"{target}/") for target in targets)
    ]


def _link_targets(scratch: Scratch, tree: str) -> list[str]:
    """Configuration is often a link to a file or folder that several agents share."""
    files = list_files(scratch, tree).items()
    links = {path: entry.sha for path, entry in files if entry.mode == LINK and _CONFIGURATION.search(path)}
    blobs = scratch.read_blobs(links.values())
    return [
        posixpath.normpath(posixpath.join(posixpath.dirname(path), blobs[sha].decode(errors="surrogateescape")))
        for path, sha in links.items()
    ]
