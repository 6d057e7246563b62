"""What one run was asked for, and what it remembers from one round to the next. Nothing here outlives the run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

from merge_gate.landing.batches.batch import Batch, BatchState
from merge_gate.landing.change import Change, Landed, State
from merge_gate.landing.reasons import Cause, Need, Reason
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import Pull
from merge_gate.model.inputs import LandingInput
from merge_gate.model.validation import Validation
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace

if TYPE_CHECKING:
    from merge_gate.checks.testers import LocalTesters
    from merge_gate.landing.assemble.batch import RecordedWork, Step
    from merge_gate.landing.assess.pulls import ReadinessReader
    from merge_gate.landing.publish.records import RunRecords
    from merge_gate.resolving.engine import Resolved


@dataclass(frozen=True)
class Request:
    """Which changes to land. Without `pr`, `head`, `refs` and `worktrees`, those are the open pull requests."""

    pr: int | None = None
    head: str | None = None
    refs: Sequence[str] = ()
    worktrees: bool = False
    only_label: str | None = None
    agent: str | None = None
    most: int | None = None
    # Whether the project's CI tests them in batches, each with a pull request of its own.
    in_batches: bool = False
    # Asks a pull request whether the agent has lately failed on its head.
    read_agent_failure: Callable[[Target], GateError | None] = lambda target: None
    # And whether it has had its attempts on it, in an earlier run.
    agent_has_tried: Callable[[Target], bool] = lambda target: False
    # Says on a pull request, once, by which commit it has landed.
    tell_of_landing: Callable[[Pull, str], None] = lambda pull, commit: None

    @property
    def names_one(self) -> bool:
        return bool(self.pr or self.head)

    @property
    def takes_pulls(self) -> bool:
        return not (self.head or self.refs or self.worktrees)

    @property
    def takes_all_pulls(self) -> bool:
        return self.takes_pulls and not self.pr


@dataclass
class BrokenBase:
    """A base that fails, which is no one change's fault."""

    base: Base
    validation: Validation
    text: str
    # The changes that this run merged into it since it last passed, and its tip before them.
    merged: Sequence[Change] = ()
    start: str = ""
    # Whether a revert of them has been tried, and the commit that it made.
    was_tried: bool = False
    revert: str | None = None

    @classmethod
    def as_found(cls, base: Base, validation: Validation) -> Self:
        """One that was failing before this run."""
        text = f"The base, {base.name}, already fails at {base.sha[:7]}, so no change was blamed."
        return cls(base, validation, text)

    @property
    def reason(self) -> Reason:
        return Reason(Need.ACT, Cause.BASE_FAILS, self.text)


class SeenBatch(NamedTuple):
    head: str
    members: Sequence[int]
    state: BatchState


@dataclass
class Run:
    workspace: Workspace
    options: LandingInput
    request: Request
    records: "RunRecords"
    testers: "LocalTesters"
    readiness: "ReadinessReader"
    # By id. Those that this run has landed stand in the order in which they did.
    changes: dict[str, Change] = field(default_factory=dict)
    # By head, the commit that an agent resolved it against, and what came of that.
    agent_work: dict[str, tuple[str, "Resolved | State"]] = field(default_factory=dict)
    agent_runs: int = 0
    # What was resolved, the commit that was pushed to its pull request, and how.
    pushed_resolutions: list[tuple[Target, str, "Resolved"]] = field(default_factory=list)
    # The heads that the agent could not make land.
    done_with_the_agent: set[str] = field(default_factory=set)
    # Those among them on which it did work, and all of that was refused.
    used_its_attempts: set[str] = field(default_factory=set)
    # Each time that the agent ended badly and changed nothing, and such a failure that was remembered.
    agent_errors: list[GateError] = field(default_factory=list)
    remembered_agent_error: GateError | None = None
    # By head, the tree under it and their ancestors.
    left_by_rules: dict[tuple[str, ...], State] = field(default_factory=dict)
    # By name: where a dry run would have moved each base, and the bases that fail.
    imagined_bases: dict[str, Base] = field(default_factory=dict)
    broken_bases: dict[str, BrokenBase] = field(default_factory=dict)
    # By the base's name, a validation in which the tests that seemed to be there did not run.
    untested: dict[str, Validation] = field(default_factory=dict)
    # By head, why the tests that run for other changes do not vouch for it.
    untested_heads: dict[str, str] = field(default_factory=dict)
    # The bases that have shown only by refusing a merge that a branch must be up to date, as classic protection does.
    strict_bases: set[str] = field(default_factory=set)
    # False once GitHub has said that this token may run no failed job again.
    may_run_again: bool = True
    # By their pull request's number.
    batches: dict[int, SeenBatch] = field(default_factory=dict)
    # By head, an agent's work in the batches that this run has seen.
    work_in_batches: dict[str, "RecordedWork"] = field(default_factory=dict)
    # By the base's name, why a batch could not be opened or removed.
    refused_batches: dict[str, str] = field(default_factory=dict)
    # Of the last tip that was published.
    validation: Validation | None = None
    # An error that ended the run after something had landed.
    error: GateError | None = None
    # What else the report's message must say.
    remarks: list[str] = field(default_factory=list)

    @property
    def landed_now(self) -> list[Change]:
        return [change for change in self.changes.values() if change.has_landed_now]

    @property
    def room(self) -> int | None:
        """How many more changes may land. None for any number."""
        if self.request.most is None:
            return None
        return max(0, self.request.most - len(self.landed_now))

    @property
    def agent_error(self) -> GateError | None:
        return self.agent_errors[0] if self.agent_errors else self.remembered_agent_error

    def agent_for(self, base: Base) -> str | None:
        return self.request.agent or self.workspace.sound_config(base).resolve.agent

    def has_landed(self, change_id: str) -> bool:
        return change_id in self.changes and self.changes[change_id].has_landed

    def note_batch(self, batch: Batch, state: BatchState, members: Sequence[int] = ()) -> None:
        if batch.pull:
            numbers = members or [member.number for member in batch.members]
            self.batches[batch.pull.number] = SeenBatch(batch.head, numbers, state)

    def remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)

    def note_landed(self, change: Change, state: Landed) -> None:
        change.state = state
        self.changes[change.id] = self.changes.pop(change.id)

    def note_pushed(self, steps: Sequence["Step"], commits: Sequence[str], old_tip: str) -> None:
        """The base has moved to the last of `commits`, of which each step has one."""
        for before, step, commit in zip([old_tip, *commits], steps, commits, strict=False):
            parents = self.workspace.scratch.stored_parents(commit)
            edits = step.agent_edits(commit, squashed_head=None if len(parents) > 1 else step.change.head)
            rebased_onto = None if before in parents else before
            landed = Landed(files=step.record, commit=commit, rebased_onto=rebased_onto, agent_edits=edits)
            self.note_landed(step.change, landed)

    def imagine_landing(self, steps: Sequence["Step"], moved: Base) -> None:
        """For a dry run."""
        for step in steps:
            self.note_landed(step.change, Landed(files=step.record))
        # Later batches are tested, and so must not hold a fork's code that has not really landed.
        if not any(step.change.refusal for step in steps):
            self.imagined_bases[moved.name] = moved
