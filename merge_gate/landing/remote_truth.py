"""Asks the remote what has really happened."""

from merge_gate.core.errors import invalid_input
from merge_gate.core.facts import Base
from merge_gate.core.landings import Landing
from merge_gate.merging.ancestry import settle_history
from merge_gate.merging.bases import resolve_base
from merge_gate.merging.workspace import Workspace


def writable_base(workspace: Workspace, name: str | None) -> Base:
    """A branch of the remote, with a sound config."""
    workspace.require_remote("Writing to the base")
    base = resolve_base(workspace, name)
    if not base.remote:
        raise invalid_input(f"The base must be a branch, and {base.name} is a commit.")
    workspace.sound_config(base)
    return base


def present_tip(workspace: Workspace, branch: str) -> str | None:
    ref = f"refs/heads/{branch}"
    return workspace.require_remote("Looking at a branch").fetch([ref]).get(ref)


def is_on_base(workspace: Workspace, commit: str, base: str, built_on: str) -> bool:
    """`built_on` is an older commit of the base, as far back as we must be able to see."""
    tip, scratch = present_tip(workspace, base), workspace.scratch
    if (
        tip
        and scratch.shallow_commits()
        and (scratch.has_commit(built_on) or workspace.require_remote("This").fetch([built_on]))
    ):
        settle_history(workspace, [tip, built_on])
    return bool(tip and scratch.has_commit(commit) and scratch.is_ancestor(commit, tip))


def published_commit(workspace: Workspace, landing: Landing) -> str | None:
    """The commit by which this landing's work is on the base, if it is."""
    if landing.merged_sha:
        return landing.merged_sha
    if landing.pull_request_number:
        pull = workspace.hub.pull(landing.pull_request_number)
        return pull.merged_sha if pull.head_sha == landing.head_sha else None
    if landing.candidate_sha and landing.base and landing.base_sha:
        return (
            landing.candidate_sha
            if is_on_base(workspace, landing.candidate_sha, landing.base, landing.base_sha)
            else None
        )
    return None
