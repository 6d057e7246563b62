"""Asks the remote what has really happened."""

from merge_gate.landing.states import Landing
from merge_gate.repository.remote_branches import is_on_base
from merge_gate.repository.workspace import Workspace


def published_commit(workspace: Workspace, landing: Landing) -> str | None:
    """The commit by which this landing's work is on the base, if it is."""
    if landing.merged_sha:
        return landing.merged_sha
    if landing.pull_request_number:
        pull = workspace.github.pull(landing.pull_request_number)
        return pull.merged_sha if pull.head_sha == landing.head_sha else None
    if landing.candidate_sha and landing.base and landing.base_sha:
        return (
            landing.candidate_sha
            if is_on_base(workspace, landing.candidate_sha, landing.base, landing.base_sha)
            else None
        )
    return None
