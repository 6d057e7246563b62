"""Reads a commit's status."""

from typing import TYPE_CHECKING

from merge_gate.model.github import PostedStatus

if TYPE_CHECKING:
    from merge_gate.adapters.github.client import GitHubClient


def latest_status(github: "GitHubClient", sha: str, context: str) -> PostedStatus | None:
    from merge_gate.adapters.github.calls import call  # it imports PyGithub, which a local run must not pay for

    def find() -> PostedStatus | None:
        for status in github.repo.get_commit(sha).get_statuses():  # newest first
            if status.context.lower() == context:
                return PostedStatus(status.state, status.description or "", status.target_url)
        return None

    return call(f"read the statuses of {sha[:7]}", "statuses: read", find)
