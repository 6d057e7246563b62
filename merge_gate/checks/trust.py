"""Decides whether a branch's code may run here. No setting puts a fork's code beside a write token."""

from merge_gate.core.facts import Pull, Work
from merge_gate.merging.workspace import Workspace

# A fork's run gets no write token on the first, and a maintainer has approved what is in the second.
_SAFE_EVENTS = ("pull_request", "merge_group")
# Only someone with write access starts these.
_OWN_EVENTS = ("push", "schedule", "workflow_dispatch", "repository_dispatch")

FORK = (
    "This may be a fork's code, which runs only on pull_request and merge_group, or when a person names it with --head."
)


def why_not_run(
    workspace: Workspace, work: Work, pull: Pull | None, *, is_named: bool, is_pull_ref: bool = False
) -> str | None:
    """`is_named` says that the work came from `--head`."""
    context = workspace.context
    if not context.allows_effects:
        return "This caller may not run commands; `merge-gate mcp --allow-writes` may."
    if context.event_name in _SAFE_EVENTS or (is_named and context.event_name in (None, "workflow_dispatch")):
        return None
    if pull and (pull.is_fork or not is_named or work.head_sha == pull.head_sha):
        return FORK if pull.is_fork else None
    may_be_a_forks = is_named or is_pull_ref or work.pull_number or context.event_name not in (None, *_OWN_EVENTS)
    if not may_be_a_forks or work.head_sha == context.event_sha:
        return None
    # With no word from the API, only the tip of one of the repository's own branches is known to be its own.
    return None if workspace.remote and work.head_sha in workspace.remote.branches().values() else FORK
