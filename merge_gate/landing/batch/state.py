"""What one run was asked for, and what it remembers from one batch to the next. Nothing here outlives the run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from merge_gate.landing.batch.outcomes import Obstacle, Outcome, Result
from merge_gate.landing.batch.testing import Tester
from merge_gate.landing.readiness import PullFacts
from merge_gate.model.facts import Base
from merge_gate.model.inputs import LandingInput
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace
from merge_gate.resolving.outcome import Resolved


@dataclass(frozen=True)
class Request:
    refs: Sequence[str] = ()
    worktrees: bool = False
    only_label: str | None = None
    agent: str | None = None
    most: int | None = None

    @property
    def takes_pulls(self) -> bool:
        return not (self.refs or self.worktrees)


@dataclass
class Run:
    workspace: Workspace
    options: LandingInput
    request: Request
    tester: Tester
    result: Result = field(default_factory=Result)
    # By id, the latest word on each change.
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    # By id and head, the changes that get no second try in this run.
    set_aside: dict[tuple[str, str], Obstacle] = field(default_factory=dict)
    # By head, the commit that an agent resolved it against and what came of that.
    agent_work: dict[str, tuple[str, Resolved | Obstacle]] = field(default_factory=dict)
    # By number, head and base, so that a pull request is read once however many batches there are.
    pull_facts: dict[tuple[int, str, str], PullFacts] = field(default_factory=dict)
    # By name, where a dry run would have moved each base.
    imagined_bases: dict[str, Base] = field(default_factory=dict)

    @property
    def landed_now(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes.values() if outcome.has_landed_now]

    @property
    def room(self) -> int | None:
        """How many more changes may land. None for any number."""
        if self.request.most is None:
            return None
        return self.request.most - len(self.landed_now)

    def is_done(self, change_id: str) -> bool:
        return change_id in self.outcomes and self.outcomes[change_id].is_done

    def record(self, outcome: Outcome) -> None:
        if outcome.has_landed_now:
            self.outcomes.pop(outcome.id, None)  # so that they stand in the order in which they landed
        self.outcomes[outcome.id] = outcome

    def hold(self, change_id: str, target: Target, obstacle: Obstacle, *, conflicts: bool | None) -> None:
        outcome = Outcome(
            change_id,
            obstacle.status,
            target.base.name,
            target,
            target.pull,
            obstacle.reasons,
            obstacle.files,
            conflicts=conflicts,
            validation=obstacle.validation,
        )
        self.record(outcome)
