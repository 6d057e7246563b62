"""What both ways to read CI give, and GitHub's words for how a check ended."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.github import CiOutcome, CiRuns, PostedStatus, PullEvent, Review, ReviewState

OUTCOMES: dict[str | None, CiOutcome] = {
    "success": "passed",
    "pending": "pending",
    "neutral": "neutral",
    "skipped": "skipped",
}


@dataclass
class HeadsCi:
    """By commit. One that could not be read is absent."""

    runs: dict[str, CiRuns] = field(default_factory=dict)
    # None for a commit that has no status of ours.
    own_statuses: dict[str, PostedStatus | None] = field(default_factory=dict)
    # Only the query has these, where they cost no call. The events are the latest labels and forced pushes.
    review_states: dict[str, ReviewState] = field(default_factory=dict)
    events: dict[str, list[PullEvent]] = field(default_factory=dict)
    # Why some or all of it is missing.
    error: GitHubError | None = None

    @cached_property
    def reviews(self) -> dict[str, Sequence[Review]]:
        return {head: state.verdicts for head, state in self.review_states.items() if state.verdicts is not None}


def outcome_of(status: str, conclusion: str | None) -> CiOutcome:
    """REST spells both in lower case, and GraphQL in upper case."""
    if status.lower() != "completed":
        return "pending"
    return OUTCOMES.get(conclusion and conclusion.lower(), "failed")
