"""What a base's rules may ask of a pull request besides its checks: its review, who pushed it, and its signatures."""

from functools import partial
from typing import Any

from merge_gate.adapters.github.connection import PAGE_SIZE, READ_PULLS, Connection, time_in
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.event import value_at
from merge_gate.model.github import Pull, Push, Review, ReviewState

REVIEW_FRAGMENT = """
fragment review on PullRequest {
  number reviewDecision
  latestOpinionatedReviews(first: 50) {
    totalCount nodes { state authorCanPushToRepository author { __typename login } commit { oid } }
  }
  reviewThreads(last: 100) { totalCount nodes { isResolved } }
}
"""
QUERY = (
    """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { ...review } }
}
"""
    + REVIEW_FRAGMENT
)
# CONTRIBUTOR is among neither: GitHub also says that of a member whose membership is private.
_OUTSIDERS = ("NONE", "FIRST_TIMER", "FIRST_TIME_CONTRIBUTOR")
_MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")
# GitHub lists no more of a pull request's commits.
_MOST_COMMITS = 250


class Reviews:
    def __init__(self, github: Connection) -> None:
        self._github = github

    def of(self, number: int, *, afresh: bool = False) -> list[Review]:
        """Oldest first. They are read once a run."""
        action, path = f"read the reviews of PR #{number}", f"pulls/{number}/reviews"
        read = partial(self._github.listing_if_served, action, READ_PULLS, path)
        return list(map(_rest_review, self._github.once(("reviews", number), read, afresh=afresh)))

    def state_of(self, number: int) -> ReviewState | None:
        """None if the server does not answer the query."""
        try:
            answer = self._github.query(f"read the review of PR #{number}", QUERY, number=number)
        except GitHubError as error:
            if error.recoverable:
                raise
            return None
        if value_at(answer, "errors"):  # a field that was refused is null, which must not be read as "none"
            return ReviewState()
        node = value_at(answer, "data.repository.pullRequest")
        return review_state_in(node) if node else None

    def pushes_to(self, pull: Pull) -> list[Push]:
        """The latest to its branch, newest first. Empty where they cannot be read, as a private fork's may not be."""
        if not pull.head_repo:
            return []
        url = f"/repos/{pull.head_repo}/activity"
        query = {"ref": f"refs/heads/{pull.head_ref}", "per_page": PAGE_SIZE}
        try:
            _, listed = self._github.get(f"read the pushes to {pull.head_ref}", "contents: read", url, query)
        except GitHubError as error:
            if error.is_rate_limit or (error.is_transient and not pull.is_fork):  # a fork's trouble must stop no run
                raise
            return []
        return [Push(each["after"], time_in(each, "timestamp"), value_at(each, "actor.login")) for each in listed]

    def is_signed(self, number: int) -> bool | None:
        """Whether GitHub shows every one of its commits as verified. None if it does not show them all."""
        commits = self._github.listing_if_served(
            f"read the commits of PR #{number}", READ_PULLS, f"pulls/{number}/commits"
        )
        verified = {value_at(each, "commit.verification.verified") for each in commits}
        if False in verified:
            return False
        return True if verified == {True} and len(commits) < _MOST_COMMITS else None


def _rest_review(review: dict[str, Any]) -> Review:
    state = review["state"].upper().replace("REQUEST_CHANGES", "CHANGES_REQUESTED")  # Gitea's word for it
    association = None if value_at(review, "user.type") == "Bot" else review.get("author_association")
    return Review(
        author=value_at(review, "user.login") or "ghost",
        state="DISMISSED" if review.get("dismissed") else state,
        is_by_outsider=association in _OUTSIDERS,
        commit=review.get("commit_id"),
        is_by_a_maintainer=association in _MAINTAINERS,
    )


def review_state_in(node: dict[str, Any]) -> ReviewState:
    verdicts, threads = node.get("latestOpinionatedReviews"), node.get("reviewThreads")
    open_threads = sum(not each.get("isResolved") for each in value_at(threads, "nodes") or () if each)
    return ReviewState(
        number=node.get("number"),
        verdicts=tuple(map(_review, value_at(verdicts, "nodes"))) if _is_whole(verdicts) else None,
        decision=(node["reviewDecision"] or "") if "reviewDecision" in node else None,
        open_threads=open_threads if open_threads or _is_whole(threads) else None,
    )


def _is_whole(connection: Any) -> bool:
    nodes = value_at(connection, "nodes")
    return nodes is not None and all(nodes) and connection.get("totalCount", 0) <= len(nodes)


def _review(node: dict[str, Any]) -> Review:
    login, can_push = value_at(node, "author.login") or "ghost", node.get("authorCanPushToRepository")
    if value_at(node, "author.__typename") == "Bot":  # REST has the suffix, and an App is no collaborator
        login, can_push = f"{login}[bot]", None
    return Review(login, node["state"], can_push is False, value_at(node, "commit.oid"), can_push is True)
