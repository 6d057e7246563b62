"""The calls that landing needs: the merge, an update, a rerun, and the pull requests of a commit or a branch."""

from collections.abc import Sequence
from urllib.parse import quote

from merge_gate.adapters.github.calls import call
from merge_gate.adapters.github.client import PAGE_SIZE, READ_PULLS, WRITE_PULLS, GitHubClient
from merge_gate.model.event import value_at
from merge_gate.model.github import Pull


def merge_pull(github: GitHubClient, number: int, head_sha: str, method: str, message: str | None) -> str | None:
    """The commit that landed, where the answer names it. Without `message`, GitHub writes one."""
    body = {"sha": head_sha, "merge_method": method}
    if message:
        title, _, rest = message.partition("\n")
        body |= {"commit_title": title, "commit_message": rest.strip()}
    answer = github.send(
        f"merge PR #{number}", "contents: write", "PUT", f"pulls/{number}/merge", body, repeatable=False
    )
    return answer.get("sha") if isinstance(answer, dict) and answer.get("merged") else None


def run_failed_jobs_again(github: GitHubClient, run_id: int) -> None:
    """On the commit that they tested the first time. The run must have ended."""
    path = f"actions/runs/{run_id}/rerun-failed-jobs"
    github.send(f"run the failed jobs of run {run_id} again", "actions: write", "POST", path, {}, repeatable=False)


def update_branch(github: GitHubClient, number: int, head_sha: str) -> None:
    """GitHub merges the base into it a moment later, if that is still its head. It signs the commit."""
    action, body = f"bring PR #{number} up to date", {"expected_head_sha": head_sha}
    github.send(action, WRITE_PULLS, "PUT", f"pulls/{number}/update-branch", body, repeatable=False)


def make_signed_commit(github: GitHubClient, message: str, tree: str, parents: Sequence[str]) -> str | None:
    """None if GitHub did not sign it. It signs only what an App commits without naming an author."""
    body = {"message": message, "tree": tree, "parents": list(parents)}
    answer = github.send("have a commit signed", "contents: write", "POST", "git/commits", body)
    return str(answer["sha"]) if value_at(answer, "verification.verified") is True else None


def account_id(github: GitHubClient, login: str) -> int | None:
    url = f"/users/{quote(login, safe='')}"
    _, answer = call(
        f"look up {login}", "metadata: read", lambda: github.repo.requester.requestJsonAndCheck("GET", url)
    )
    number = value_at(answer, "id")
    return number if isinstance(number, int) else None


def pulls_from(github: GitHubClient, branch: str) -> list[Pull]:
    """The pull requests, in any state, whose head is this branch of the repository itself."""
    pulls = github.list_pulls(f"find the pull requests of {branch}", state="all", head=branch)
    return [pull for pull in pulls if _is_from(pull, branch)]


def open_pulls_using(github: GitHubClient, branch: str) -> list[Pull]:
    """Those that deleting the branch would close: it is their base or their head. A batch is to go with its base."""
    pulls = github.list_pulls(f"list the pull requests of {github.slug}", PAGE_SIZE, state="open")
    if len(pulls) == PAGE_SIZE:  # there may be many more, so ask for just these
        pulls = github.open_pulls(base=branch) + github.open_pulls(head=branch)
    using = {pull.number: pull for pull in pulls if pull.base == branch or _is_from(pull, branch)}
    return [using[number] for number in sorted(using) if not using[number].is_a_batch]


def _is_from(pull: Pull, branch: str) -> bool:
    return pull.head_ref == branch and not pull.is_fork


def pull_that_brought(github: GitHubClient, sha: str, base: str) -> Pull | None:
    commit = github.repo.get_commit(sha)
    pulls = call(
        f"find the pull request of {sha[:7]}", READ_PULLS, lambda: list(map(github.as_pull, commit.get_pulls()))
    )
    return next((pull for pull in pulls if pull.merged_sha and pull.base == base), None)


def merged_pulls(github: GitHubClient, base: str, most: int) -> list[Pull]:
    """Those among the `most` closed ones that changed last."""
    action = "list the merged pull requests"
    closed = github.list_pulls(action, most, state="closed", base=base, sort="updated", direction="desc")
    return [pull for pull in closed if pull.merged_sha and pull.base == base]
