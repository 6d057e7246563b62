"""A stateful GitHub over a real bare repository, laid out as an Enterprise server is: git at /, REST at /api/v3."""

from tests.support.github.ci import Ci
from tests.support.github.commits import Commits
from tests.support.github.conversation import Conversation
from tests.support.github.graphql import GraphQl
from tests.support.github.merging import Merging
from tests.support.github.protection import Protection
from tests.support.github.pulls import FakePull, Pulls
from tests.support.github.routing import BAD_GATEWAY, BOT, FORBIDDEN, NOT_FOUND, TOKEN, rate_limited
from tests.support.github.rules import Rules

__all__ = ["BAD_GATEWAY", "BOT", "FORBIDDEN", "NOT_FOUND", "TOKEN", "FakeGitHub", "FakePull", "rate_limited"]


class FakeGitHub(Pulls, Merging, Commits, Conversation, Ci, Rules, Protection, GraphQl):
    pass
