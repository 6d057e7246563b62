"""What CI says of some heads: from one paged GraphQL query for a whole fleet, or else from REST."""

from collections.abc import Sequence

from merge_gate.adapters.github.ci_answers import HeadsCi
from merge_gate.adapters.github.ci_query import read_by_query
from merge_gate.adapters.github.ci_rest import add_by_rest
from merge_gate.adapters.github.client import GitHubClient
from merge_gate.adapters.github.errors import GitHubError

# What a server answers that has no GraphQL, or only part of it.
_NOT_SERVED = (400, 404)


def read_ci(github: GitHubClient, heads: Sequence[str], base: str | None = None, *, in_full: bool = False) -> HeadsCi:
    """The heads are those of open pull requests, all for `base` if that is given.

    A landing asks `in_full`, and gets an error in place of a part. Only REST shows every attempt of a job.
    """
    if not in_full:
        found = read_by_query(github, base)
        if not (found.error and found.error.status in _NOT_SERVED):
            return found
    found = HeadsCi()
    try:
        for head in heads:
            add_by_rest(found, github, head)
    except GitHubError as error:
        if in_full:
            raise
        found.error = error
    return found
