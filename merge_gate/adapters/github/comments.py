"""The comments on pull requests."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from github.IssueComment import IssueComment

from merge_gate.adapters.github.calls import call
from merge_gate.adapters.github.connection import PAGE_SIZE, READ_PULLS, WRITE_PULLS, Connection
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.event import value_at
from merge_gate.model.github import Comment

_QUERY = """
query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { PULLS } }
fragment conversation on PullRequest {
  comments(first: 100) { totalCount nodes { fullDatabaseId body url author { __typename login } } }
}
"""


class Comments:
    """Each list has the oldest first."""

    def __init__(self, github: Connection) -> None:
        self._github = github

    def on(self, number: int) -> list[Comment]:
        listed = self._github.repo.get_issue(number).get_comments
        return call(f"read the comments of PR #{number}", READ_PULLS, lambda: list(map(_rest_comment, listed())))

    def on_each(self, numbers: Sequence[int]) -> dict[int, list[Comment]]:
        """By one query for each hundred. One whose comments the server did not give in full is absent."""
        found = {}
        for start in range(0, len(numbers), PAGE_SIZE):
            some = numbers[start : start + PAGE_SIZE]
            pulls = " ".join(f"pull{number}: pullRequest(number: {number}) {{ ...conversation }}" for number in some)
            query = _QUERY.replace("PULLS", pulls)
            try:
                answer = self._github.query("read the pull requests' comments", query, repeatable=False)
            except GitHubError:
                break  # REST still gives them, one call for each
            for number in some:
                listed = value_at(answer, f"data.repository.pull{number}.comments")
                nodes = [node for node in value_at(listed, "nodes") or () if value_at(node, "fullDatabaseId")]
                if len(nodes) == value_at(listed, "totalCount"):
                    found[number] = [_comment(node) for node in nodes]
        return found

    def recent(self, most: int) -> dict[int, list[Comment]]:
        """The repository's most recently written ones, by the number that each is on."""

        def read() -> dict[int, list[Comment]]:
            listed = islice(self._github.repo.get_issues_comments(sort="updated", direction="desc"), most)
            by_number: dict[int, list[Comment]] = {}
            for comment in sorted(map(_rest_comment, listed)):
                by_number.setdefault(int(urlsplit(comment.url).path.rpartition("/")[2]), []).append(comment)
            return by_number

        return call(f"read the recent comments of {self._github.slug}", READ_PULLS, read)

    def create(self, number: int, body: str) -> Comment:
        create = partial(self._github.repo.get_issue(number).create_comment, body)
        action = f"comment on PR #{number}"
        return self._github.write(action, WRITE_PULLS, lambda: _rest_comment(create()), repeatable=False)

    def edit(self, number: int, comment_id: int, body: str) -> None:
        action = f"edit our comment on PR #{number}"
        self._github.send(action, WRITE_PULLS, "PATCH", f"issues/comments/{comment_id}", {"body": body})

    def delete(self, number: int, comment_id: int) -> None:
        self._github.delete(f"delete our second comment on PR #{number}", f"issues/comments/{comment_id}")


def _rest_comment(comment: IssueComment) -> Comment:
    return Comment(comment.id, comment.user.login if comment.user else "", comment.body or "", comment.html_url)


def _comment(node: dict[str, Any]) -> Comment:
    login = value_at(node, "author.login") or ""
    if value_at(node, "author.__typename") == "Bot":  # REST, and so all that we compare it with, has this ending
        login = login.removesuffix("[bot]") + "[bot]"
    return Comment(int(node["fullDatabaseId"]), login, node["body"], node["url"])
