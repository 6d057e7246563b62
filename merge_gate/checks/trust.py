"""Decides whether a branch's code may run here. No setting puts a fork's code beside a write token."""

import re

from merge_gate.core.facts import Pull, Work
from merge_gate.merging.workspace import Workspace

# A fork's own run gets no write token on the first, and a maintainer has approved what is in the second.
_SAFE_EVENTS = ("pull_request", "merge_group")
# Only someone with write access starts these.
_OWN_EVENTS = ("push", "schedule", "workflow_dispatch", "repository_dispatch")

FORK = (
    "This may be a fork's code, which runs only on its own pull_request and merge_group events, or when a person "
    "names it with --head."
)


def why_not_run(
    workspace: Workspace, work: Work, pull: Pull | None, *, is_named: bool = False, found_as: str | None = None
) -> str | None:
    """`is_named` says that the work came from `--head`. `found_as` is its name, if we came across it among others."""
    context = workspace.context
    if not context.allows_effects:
        return "This caller may not run commands; `merge-gate mcp --allow-writes` may."
    is_the_events = not found_as and work.pull_number in (None, context.event_pull_number)
    if context.event_name in _SAFE_EVENTS and is_the_events:
        return None
    if is_named and context.event_name in (None, "workflow_dispatch"):
        return None
    if pull and (pull.is_fork or not is_named or work.head_sha == pull.head_sha):
        return FORK if pull.is_fork else None
    if context.event_name:
        may_be_a_forks = bool(is_named or found_as or work.pull_number or context.event_name not in _OWN_EVENTS)
    else:
        may_be_a_forks = bool(work.pull_number or re.search(r"^refs/(.*/)?(pull|pr)/", found_as or ""))
    # With no word from the API, only the tip of one of the repository's own branches is known to be its own.
    return None if not may_be_a_forks or work.head_sha in (context.event_sha, *workspace.own_tips) else FORK
