"""What a run of `land --all` says of each change."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from merge_gate.conflicts.judge import Judgement
from merge_gate.model.github import Pull
from merge_gate.model.resolution import ResolvedFile
from merge_gate.model.validation import Validation
from merge_gate.repository.target import Target

Status = Literal["landed", "ready", "waiting", "skipped", "blocked"]


@dataclass(frozen=True)
class Obstacle:
    """Why a change does not land now."""

    status: Literal["waiting", "skipped", "blocked"]
    reasons: Sequence[str]
    files: Sequence[ResolvedFile] = ()
    # The checks that it failed, or that could not vouch for it.
    validation: Validation | None = None
    # True for a conflict that the rules left, and that no agent has had yet.
    is_for_an_agent: bool = False
    # True for a pull request that is up to date and waits only for its checks, so that no other is brought up to date.
    is_next: bool = False


@dataclass(frozen=True)
class Outcome:
    id: str
    status: Status
    base_name: str
    # None if its head could not be had. Unless it has landed, its base is the tip that the run left.
    target: Target | None
    pull: Pull | None = None
    reasons: Sequence[str] = ()
    files: Sequence[ResolvedFile] = ()
    merged_sha: str | None = None
    # False for a change that had landed before this run.
    has_landed_now: bool = False
    # Whether git stops when it merges it into that base. None if that was not tried, or no longer matters.
    conflicts: bool | None = None
    # That same merge, explained once the run has ended.
    judgement: Judgement | None = None
    validation: Validation | None = None
    directive: str | None = None
    actions: Sequence[str] = ()

    @property
    def is_done(self) -> bool:
        return self.status in ("landed", "ready")


@dataclass
class Result:
    # Those that this run landed come first, in their order.
    outcomes: list[Outcome] = field(default_factory=list)
    test_runs: int = 0
    agent_runs: int = 0
    # What is wrong with a base or with the run, and so with no one change.
    reasons: list[str] = field(default_factory=list)
    # What else the report's message must say.
    remarks: list[str] = field(default_factory=list)
    # Of the last tip that was published, or of a base that fails.
    validation: Validation | None = None
    # For a base that fails.
    directive: str | None = None

    @property
    def landed_pulls(self) -> list[Outcome]:
        """Those that this run has merged."""
        return [outcome for outcome in self.outcomes if outcome.pull and outcome.has_landed_now and outcome.merged_sha]
