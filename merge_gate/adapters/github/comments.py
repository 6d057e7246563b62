"""The comments of many pull requests, from one GraphQL query for each hundred."""

from collections.abc import Sequence
from typing import Any

from merge_gate.adapters.github.client import PAGE_SIZE, GitHubClient
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.event import value_at
from merge_gate.model.github import Comment

_QUERY = """
query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { PULLS } }
fragment conversation on PullRequest {
  comments(first: 100) { totalCount nodes { fullDatabaseId body url author { __typename login } } }
}
"""


def comments_of(github: GitHubClient, numbers: Sequence[int]) -> dict[int, list[Comment]]:
    """By number, oldest first. One whose comments the server did not give in full is absent."""
    owner, _, name = github.slug.partition("/")
    found = {}
    for start in range(0, len(numbers), PAGE_SIZE):
        some = numbers[start : start + PAGE_SIZE]
        pulls = " ".join(f"pull{number}: pullRequest(number: {number}) {{ ...conversation }}" for number in some)
        query, variables = _QUERY.replace("PULLS", pulls), {"owner": owner, "name": name}
        try:
            answer = github.graphql_answer("read the pull requests' comments", query, variables, repeatable=False)
        except GitHubError:
            break  # REST still gives them, one call for each
        for number in some:
            listed = value_at(answer, f"data.repository.pull{number}.comments")
            nodes = [node for node in value_at(listed, "nodes") or () if value_at(node, "fullDatabaseId")]
            if len(nodes) == value_at(listed, "totalCount"):
                found[number] = [_comment(node) for node in nodes]
    return found


def _comment(node: dict[str, Any]) -> Comment:
    login = value_at(node, "author.login") or ""
    if value_at(node, "author.__typename") == "Bot":  # REST, and so all that we compare it with, has this ending
        login = login.removesuffix("[bot]") + "[bot]"
    return Comment(int(node["fullDatabaseId"]), login, node["body"], node["url"])
