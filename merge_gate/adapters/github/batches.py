"""The calls that open, find and close a pull request of our own."""

from merge_gate.adapters.github.client import WRITE_PULLS, GitHubClient
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.github import Pull


def open_pull(github: GitHubClient, branch: str, base: str, title: str, body: str) -> Pull:
    def create() -> Pull:
        return github.as_pull(github.repo.create_pull(base=base, head=branch, title=title, body=body))

    return github.write(f"open a pull request for {branch}", WRITE_PULLS, create, repeatable=False)


def edit_pull(github: GitHubClient, number: int, body: str | None, *, closes: bool) -> None:
    fields = {"body": body} if body else {}
    if closes:
        fields["state"] = "closed"
    try:
        github.send(f"{'close' if closes else 'edit'} PR #{number}", WRITE_PULLS, "PATCH", f"pulls/{number}", fields)
    except GitHubError as error:
        # One that has been merged meanwhile cannot be closed.
        if error.recoverable or not closes or github.pull(number).is_open:
            raise


def latest_pulls_from(github: GitHubClient, branch: str) -> list[Pull]:
    """In any state. A branch that is used again and again has had more than are worth reading."""
    query = {"state": "all", "head": branch, "sort": "created", "direction": "desc"}
    pulls = github.list_pulls(f"find the pull requests of {branch}", 100, **query)
    return [pull for pull in pulls if pull.head_ref == branch and not pull.is_fork]
