"""Decides whether a branch's code may run here. No setting puts a fork's code beside a write token."""

import re

from merge_gate.model.context import Context
from merge_gate.model.facts import Work
from merge_gate.model.github import Pull
from merge_gate.repository.workspace import Workspace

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
        return "This caller may not run commands; `merge-gate mcp --allow-tests` or `--allow-writes` may."
    is_the_events_own = not found_as and work.pull_number in (None, context.event_pull_number)
    if context.event_name in _SAFE_EVENTS and is_the_events_own:
        return None
    if is_named and context.event_name in (None, "workflow_dispatch"):
        return None
    if pull and pull.is_fork:
        return FORK
    if pull and (not is_named or work.head_sha == pull.head_sha):
        return None
    if not _may_be_a_forks(context, work, found_as, is_named=is_named):
        return None
    # With no word from the API, only the tip of one of the repository's own branches is known to be its own.
    is_own = work.head_sha == context.event_sha or work.head_sha in workspace.own_tips
    return None if is_own else FORK


def _may_be_a_forks(context: Context, work: Work, found_as: str | None, *, is_named: bool) -> bool:
    if work.pull_number:
        return True
    if context.event_name:
        return is_named or bool(found_as) or context.event_name not in _OWN_EVENTS
    return bool(found_as and re.search(r"^refs/(.*/)?(pull|pr)/", found_as))
