"""A change, and the one state that it is in. Every stage of the pipeline reads and writes this type."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from merge_gate.adapters.git.log import Commit
from merge_gate.adapters.git.output import FileChange, TreeMerge
from merge_gate.conflicts.judge import Judgement
from merge_gate.landing.assess.readiness import Readiness
from merge_gate.landing.reasons import Cause, Need, Reason, deciding, has_cause, not_its_turn
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Base, Clash, Work
from merge_gate.model.github import Pull
from merge_gate.model.validation import Validation
from merge_gate.repository.landed.progress import Progress
from merge_gate.repository.lineage import walk_from
from merge_gate.repository.open_changes import OpenChange, UnknownChange
from merge_gate.repository.target import Target

Status = Literal["landed", "ready", "waiting", "skipped", "blocked"]
_STATUS_OF: dict[Need, Status] = {Need.SKIP: "skipped", Need.ACT: "blocked", Need.WAIT: "waiting"}
# On our update of a head whose CI had failed, which it names.
RETRY_TRAILER = "Merge-gate-retry:"


@dataclass(frozen=True)
class State:
    reasons: Sequence[Reason] = ()
    # Each path that conflicted at its turn.
    files: Sequence[ResolvedFile] = ()
    validation: Validation | None = None

    @property
    def status(self) -> Status:
        return _STATUS_OF[deciding(self.reasons).need]


@dataclass(frozen=True)
class Held(State):
    """Something other than its code keeps it from landing."""


@dataclass(frozen=True)
class NeedsResolution(State):
    """It has a conflict that the rules leave."""


@dataclass(frozen=True)
class Queued(State):
    """Nothing is known against it."""

    reasons: Sequence[Reason] = (not_its_turn("Its turn has not come; a later run goes on."),)


@dataclass(frozen=True)
class Testing(State):
    """It lands once its tests end. Meanwhile no other pull request is brought up to date."""


@dataclass(frozen=True)
class Failed(State):
    """It failed a check, or the base does."""


class AgentEdits(NamedTuple):
    """The files that an agent wrote in one commit."""

    commit: str
    paths: Sequence[str]
    # Where that commit is a squash, the head that was merged for it.
    squashed_head: str | None = None


@dataclass(frozen=True)
class Landed(State):
    """It is on the base or, in a dry run, would be."""

    # None in a dry run.
    commit: str | None = None
    # False if it had landed before this run.
    is_new: bool = True
    # The tip that it was rebased onto.
    rebased_onto: str | None = None
    agent_edits: Sequence[AgentEdits] = ()
    # What was done after publishing.
    actions: Sequence[str] = ()

    @property
    def status(self) -> Status:
        return "landed" if self.commit else "ready"


@dataclass(eq=False)
class Change:
    # #N, the full ref name, or the worktree's path.
    id: str
    target: Target
    state: State = field(default_factory=Queued)
    # False for one that is not merged: it has not opted in, is closed, or has an error.
    is_judged: bool = True
    error: GateError | None = None
    # True for a head that gets no second try in this run.
    is_set_aside: bool = False

    # What history shows.
    own_commits: frozenset[str] = frozenset()
    commits: Mapping[str, Commit] = field(default_factory=dict)
    # Its head, without the merges of the base on top of it.
    last_own_commit: str = ""
    last_commit: Commit | None = None
    holds_base_tip: bool = False
    progress: Progress = field(default_factory=Progress)

    # Its merge into the base, which leaves out what has landed of it. The tree has markers if it does not merge.
    merge: TreeMerge = field(default_factory=lambda: TreeMerge("", True, {}, []))
    adds_nothing: bool = False
    # True if that merge stops, or plain git's does, which knows nothing of a squash.
    conflicts: bool = False
    # What is wrong in that merge, though git does not stop on it.
    clashes: Sequence[Clash] = ()
    # The commit that a plan merges, its ancestors, and its diff from the first of them, with folders.
    planned_commit: str = ""
    ancestors: Sequence[str] = ()
    diff: Sequence[FileChange] = ()

    # What assessing finds.
    readiness: Readiness = field(default_factory=Readiness)
    # True if this head broke a batch that the project's CI tested.
    has_failed_a_batch: bool = False
    # The ids of the changes whose commits it holds, and that must land first.
    parents: Sequence[str] = ()
    # Why its code may not run here, if it may not.
    refusal: str | None = None

    # What it is told in the end.
    judgement: Judgement | None = None
    directive: str | None = None

    @property
    def work(self) -> Work:
        return self.target.work

    @property
    def head(self) -> str:
        return self.target.work.commit

    @property
    def merges(self) -> bool:
        return self.merge.is_clean

    def is_in_a_stack_with(self, other: "Change") -> bool:
        return self.head in other.own_commits or other.head in self.own_commits

    def push_not_shown(self, branches: Mapping[str, str]) -> str | None:
        """Its branch's tip, if GitHub does not yet show that as its head. `branches` are the remote's tips."""
        tip = branches.get(self.target.own_branch or "")
        return None if tip == self.head else tip

    @property
    def needs_resolving(self) -> bool:
        return self.conflicts or bool(self.clashes)

    @property
    def has_only_a_clash(self) -> bool:
        """Git merges it, and its state's validation names a clash. That is known only after `tell`."""
        has_one = self.clashes or isinstance(self.state, NeedsResolution)
        is_its_own = not has_cause(self.state.reasons, Cause.BASE_FAILS)
        return bool(has_one and is_its_own and self.state.validation) and not self.conflicts

    @property
    def has_failed_ci(self) -> bool:
        return has_cause(self.readiness.in_the_way(conflicts=self.needs_resolving), Cause.CHECK_FAILED)

    @property
    def merged_tree(self) -> str:
        return self.merge.tree

    @property
    def pull(self) -> Pull | None:
        return self.target.pull

    def require_pull(self) -> Pull:
        """For code that only pull requests reach."""
        assert self.pull
        return self.pull

    @property
    def was_updated(self) -> bool:
        """Whether the base has been merged into it since its last own commit."""
        return self.head != self.last_own_commit

    @property
    def head_before_retry(self) -> str | None:
        """If its head is our update of one whose CI had failed."""
        commit = self.commits.get(self.head)
        return commit.parents[0] if commit and commit.parents and RETRY_TRAILER in commit.body else None

    @property
    def since_its_authors_push(self) -> list[Commit]:
        """The merges of the base on top of its last own commit, the newest first, and then that commit."""
        found = []
        commit = self.commits.get(self.head)
        while commit:
            found.append(commit)
            is_the_last = commit.sha == self.last_own_commit or not commit.parents
            commit = None if is_the_last else self.commits.get(commit.parents[0])
        return found

    @property
    def author(self) -> str | None:
        """Who opened the pull request, or else wrote the last commit."""
        if self.pull:
            return self.pull.author
        return self.last_commit.author if self.last_commit else None

    @property
    def is_queued(self) -> bool:
        return isinstance(self.state, Queued)

    @property
    def has_landed(self) -> bool:
        return isinstance(self.state, Landed)

    @property
    def has_landed_now(self) -> bool:
        return isinstance(self.state, Landed) and self.state.is_new

    @property
    def has_nothing_to_land(self) -> bool:
        if landing := self.progress.landing:
            return not landing.reverted_in
        return self.adds_nothing and not self.progress.undoes_work

    @property
    def resolves_to_nothing(self) -> bool:
        return has_cause(self.state.reasons, Cause.NOTHING_NEW)

    def hold(self, *reasons: Reason) -> None:
        self.state = Held(reasons)

    def set_aside(self, state: State) -> None:
        self.state = state
        self.is_set_aside = True

    def note_actions(self, actions: Sequence[str]) -> None:
        """What was done after it landed."""
        assert isinstance(self.state, Landed)
        self.state = replace(self.state, actions=[*self.state.actions, *actions])

    def could_not_judge(self, error: GateError) -> None:
        self.error = error
        self.is_judged = False
        if self.is_queued:
            need = Need.SKIP if error.code is Code.UNFINISHED_MERGE else Need.ACT
            self.hold(Reason(need, Cause.NOT_JUDGED, f"{error.message} {error.suggestion}"))


def commits_after(commits: Mapping[str, Commit], landed: Iterable[str]) -> dict[str, Commit]:
    """Those that none of `landed` holds, in the same order."""
    held = {sha for tip in landed for sha in walk_from(commits, tip)[0]}
    return {sha: commit for sha, commit in commits.items() if sha not in held}


def as_change(found: OpenChange | UnknownChange) -> Change:
    if isinstance(found, OpenChange):
        return Change(found.id, found.target)
    head = found.pull.head_sha if found.pull else ""
    change = Change(found.id, Target(Work(head, head), Base(found.base_name, ""), found.pull))
    change.could_not_judge(found.error)
    return change


def by_base(changes: Iterable[Change]) -> dict[Base, list[Change]]:
    """Those that are judged."""
    groups = defaultdict(list)
    for change in changes:
        if change.is_judged:
            groups[change.target.base].append(change)
    return groups
