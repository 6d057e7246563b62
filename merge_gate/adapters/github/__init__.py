"""GitHub's API, through PyGithub."""

from typing import TYPE_CHECKING

from merge_gate.model.context import Context
from merge_gate.model.errors import invalid_input

if TYPE_CHECKING:
    from merge_gate.adapters.github.client import GitHubClient


def connect(context: Context, repo: str | None) -> "GitHubClient":
    """PyGithub takes longer to import than a local run takes in all, so only this imports it."""
    if not repo:
        raise invalid_input("The GitHub repository is not known.", "Give --repo OWNER/NAME, or set GITHUB_REPOSITORY.")
    from merge_gate.adapters.github.client import GitHubClient

    return GitHubClient(context, repo)
