"""The calls that signing, an identity, a stack and a cleanup need."""

from collections.abc import Sequence
from urllib.parse import quote

from merge_gate.adapters.github.client import GitHubClient
from merge_gate.model.event import value_at
from merge_gate.model.github import Pull


def make_signed_commit(github: GitHubClient, message: str, tree: str, parents: Sequence[str]) -> str | None:
    """None if GitHub did not sign it. It signs only what an App commits without naming an author."""
    body = {"message": message, "tree": tree, "parents": list(parents)}
    answer = github.send("have a commit signed", "contents: write", "POST", "git/commits", body)
    return str(answer["sha"]) if value_at(answer, "verification.verified") is True else None


def account_id(github: GitHubClient, login: str) -> int | None:
    _, answer = github.get(f"look up {login}", "metadata: read", f"/users/{quote(login, safe='')}", {})
    number = value_at(answer, "id")
    return number if isinstance(number, int) else None


def pulls_from(github: GitHubClient, branch: str) -> list[Pull]:
    return github.pulls_from(branch)


def merged_pulls(github: GitHubClient, base: str, most: int) -> list[Pull]:
    """Those among the `most` closed ones that changed last."""
    action = "list the merged pull requests"
    closed = github.list_pulls(action, most, state="closed", base=base, sort="updated", direction="desc")
    return [pull for pull in closed if pull.merged_sha and pull.base == base]
