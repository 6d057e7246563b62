"""What came of each batch. Its pull request's description says that, to a person and to the next run."""

import json
import re
from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pydantic import AwareDatetime, ValidationError

from merge_gate.landing.batches.batch import Batch, BatchState, whole_branch
from merge_gate.model.clock import now
from merge_gate.model.github import Pull
from merge_gate.model.json_model import Model
from merge_gate.model.validation import BatchFailure
from merge_gate.render.document import Block, CodeBlock, Paragraph
from merge_gate.render.markdown import to_markdown

if TYPE_CHECKING:
    from merge_gate.adapters.github.client import GitHubClient

# One page of a listing.
REMEMBERED_BATCHES = 100
_STORED = re.compile(r"(?m)^<!-- merge-gate-batch (\{.*\}) -->")
_OPENING = "merge-gate opened this to have CI test these pull requests together. Do not push to it, or merge it."


class Hold(Model):
    """A batch's members wait, since the base's tip fails by itself."""

    tip: str
    heads: Sequence[str]
    # The checks that it fails.
    failed: Sequence[str] = ()
    # The cause may be flaky, or a service that is down, and end with no new commit. So a hold ends after a while, or
    # once the tip has passed another check than these.
    until: AwareDatetime
    passed: Sequence[str]

    def stands(self, passed_now: Set[str]) -> bool:
        return now() < self.until and passed_now <= set(self.passed)


class BatchOutcome(Model):
    version: Literal[1] = 1
    state: BatchState = "testing"
    # The pull requests' numbers.
    members: Sequence[int] = ()
    # For a person.
    why: str = ""
    # When its failed jobs were started again.
    repeated_at: AwareDatetime | None = None
    # When an error of GitHub's first kept a run from going on with it.
    first_error_at: AwareDatetime | None = None
    # The last own commit of each member that is to land by itself.
    alone: Sequence[str] = ()
    # What a person is to be told on the first of them.
    call: str | None = None
    # The head at which it did not come out the same when it was built again.
    differed_at: str | None = None
    # The head whose failure has still to repeat, and the one whose failure has.
    suspect: str | None = None
    culprit: str | None = None
    hold: Hold | None = None
    # The culprit's or the base's, with the job's log.
    failure: BatchFailure | None = None

    def updated_by(self, news: "BatchOutcome") -> "BatchOutcome":
        """By the fields that were given for it."""
        return self.model_copy(update={name: getattr(news, name) for name in news.model_fields_set})

    def as_description(self) -> str:
        """The reason may quote a check or a remote, whose words must neither mention anyone nor close an issue."""
        listed = "".join(f"- #{number}\n" for number in self.members) or "None: it tests the base alone.\n"
        blocks: list[Block] = [Paragraph(f"State: {self.state}."), CodeBlock(self.why)] if self.why else []
        stored = re.sub("[<>@#]", lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(self.to_json()))
        return f"<!-- merge-gate-batch {stored} -->\n{_OPENING}\n\n{listed}\n{to_markdown(blocks, 5000, '')}"


def read_outcome(pull: Pull) -> BatchOutcome | None:
    found = _STORED.match(pull.body)
    if not found or pull.is_fork:
        return None
    try:
        return BatchOutcome.model_validate_json(found[1])
    except ValidationError:
        return None


@dataclass
class History:
    """Of one base's finished batches, by the pull request's number."""

    outcomes: dict[int, BatchOutcome]

    def lands_alone(self, last_own_commit: str) -> bool:
        return any(last_own_commit in each.alone for each in self.outcomes.values())

    def calls_on(self, last_own_commit: str) -> dict[int, str]:
        """By the batch's number."""
        outcomes = self.outcomes.items()
        return {number: each.call for number, each in outcomes if each.call and last_own_commit in each.alone[:1]}

    def failure_of(self, head: str) -> BatchFailure | None:
        """If this head has broken a batch."""
        return next((each.failure for each in self.outcomes.values() if each.culprit == head), None)

    def has_differed_at(self, head: str) -> bool:
        return any(each.differed_at == head for each in self.outcomes.values())

    def that_suspects(self, head: str) -> int | None:
        return next((number for number, each in self.outcomes.items() if each.suspect == head), None)

    def on_failing_base(self, tip: str) -> list[BatchOutcome]:
        return [each for each in self.outcomes.values() if each.hold and each.hold.tip == tip and each.failure]


def members_of_open_batches(github: "GitHubClient") -> set[int]:
    """By the last listing of the open pull requests, and so with no call."""
    outcomes = filter(None, map(read_outcome, github.batches_as_last_listed))
    return {number for outcome in outcomes for number in outcome.members}


def read_history(github: "GitHubClient", base: str, *, afresh: bool = False) -> History:
    """Every whole batch has had the same branch, so one call lists them. It is made once a run."""

    def read() -> History:
        query = {"state": "closed", "head": whole_branch(base), "sort": "created", "direction": "desc"}
        closed = github.list_pulls(f"list the finished batches of {base}", REMEMBERED_BATCHES, **query)
        outcomes = {pull.number: read_outcome(pull) for pull in closed if pull.base == base}
        return History({number: outcome for number, outcome in outcomes.items() if outcome})

    return github.once(("batches", base), read, afresh=afresh)


def outcome_of(batch: Batch) -> BatchOutcome:
    stored = read_outcome(batch.pull) if batch.pull else None
    return stored or BatchOutcome(members=[member.number for member in batch.members])
