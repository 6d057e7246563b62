"""What GitHub tells us, as plain values."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from merge_gate.model.urls import pull_ref

Method = Literal["merge", "squash", "rebase"]
# In the order in which one is chosen.
METHODS: tuple[Method, ...] = ("merge", "squash", "rebase")
BATCH_BRANCHES = "merge-gate/batch/"


@dataclass(frozen=True)
class Pull:
    number: int
    title: str
    base: str
    head_ref: str
    head_sha: str
    head_repo: str | None  # None once a fork is deleted
    is_fork: bool
    is_open: bool
    is_draft: bool
    labels: frozenset[str]
    merged_sha: str | None = None
    default_branch: str | None = None
    is_in_native_stack: bool = False
    # True in the run that gives it a new base, which no check has seen yet.
    is_just_retargeted: bool = False
    # Why what lands on its base would get no further, if that is the branch of a pull request that has ended.
    why_base_has_ended: str | None = None
    author: str | None = None
    updated_at: datetime | None = None
    # GitHub's `mergeable_state`, which a listing lacks.
    merge_state: str | None = None
    body: str = ""
    created_at: datetime | None = None

    @property
    def git_ref(self) -> str:
        return pull_ref(self.number)

    @property
    def meets_every_rule(self) -> bool:
        """As GitHub shows it. False also while GitHub has not worked that out."""
        return self.merge_state in ("clean", "unstable", "has_hooks")

    @property
    def is_a_batch(self) -> bool:
        """One that we opened, to have the project's CI test several others together."""
        return self.head_ref.startswith(BATCH_BRANCHES) and not self.is_fork


WORKFLOW_BOT = "github-actions[bot]"


class Comment(NamedTuple):
    id: int
    author: str
    body: str
    url: str


CiOutcome = Literal["passed", "failed", "pending", "neutral", "skipped"]


@dataclass(frozen=True)
class WorkflowRun:
    id: int
    workflow_id: int | None
    name: str
    event: str | None
    outcome: CiOutcome
    suite_id: int | None = None
    path: str | None = None
    awaits_approval: bool = False
    created_at: datetime | None = None
    branch: str | None = None
    # More than 1 once it has been run again. None where that was not read.
    attempt: int | None = None
    # When its latest attempt began.
    began_at: datetime | None = None

    @property
    def key(self) -> tuple[int | None, str | None]:
        """Runs with one key repeat each other."""
        return self.workflow_id, self.event

    @property
    def sequence(self) -> int:
        return self.id


@dataclass(frozen=True)
class CiResult:
    """A check run or a commit status."""

    name: str
    sequence: int
    outcome: CiOutcome
    is_status: bool = False
    app_id: int | None = None
    workflow: WorkflowRun | None = None
    is_running: bool = False
    url: str | None = None
    # When the commit that it tests was chosen, which a rerun does not change, and when this attempt began.
    started_at: datetime | None = None
    began_at: datetime | None = None
    was_cancelled: bool = False
    # What the check says of itself. It comes only from REST.
    summary: str = ""

    @property
    def is_a_job(self) -> bool:
        """Of GitHub Actions, and so not another App's check that has the same name."""
        return bool(self.workflow or (self.url and "/actions/runs/" in self.url))

    @property
    def spellings(self) -> list[str]:
        """What a person may call it: its name, or that as GitHub shows it, after its workflow's."""
        if not self.workflow:
            return [self.name]
        shown = f"{self.workflow.name} / {self.name}"
        return [self.name, shown, f"{shown} ({self.workflow.event})"]


class PostedStatus(NamedTuple):
    state: str
    description: str
    link: str | None


@dataclass(frozen=True)
class CiRuns:
    """Everything that has run on one commit, earlier attempts included."""

    results: tuple[CiResult, ...] = ()
    workflows: tuple[WorkflowRun, ...] = ()


class PullEvent(NamedTuple):
    """With the server's time, which no author can choose."""

    kind: str
    time: datetime | None
    actor: str | None = None
    label: str | None = None


class Review(NamedTuple):
    author: str
    state: str
    is_by_outsider: bool = False
    # The head that was reviewed.
    commit: str | None = None
    # False also where that is not known, as of a bot. An outsider is one who is known to lack write access.
    is_by_a_maintainer: bool = False


@dataclass(frozen=True)
class ReviewState:
    """What only GraphQL says of a pull request's review. Each is None where the server did not show it."""

    number: int | None = None
    # Each reviewer's last one.
    verdicts: tuple[Review, ...] | None = None
    # GitHub's `reviewDecision`. It is empty where GitHub gives none, which it may do though an owner must review.
    decision: str | None = None
    open_threads: int | None = None


class Push(NamedTuple):
    """To a branch, with the server's time."""

    commit: str
    time: datetime | None
    actor: str | None


class RequiredCheck(NamedTuple):
    name: str
    app_id: int | None = None


@dataclass(frozen=True)
class BaseRules:
    """What rulesets and branch protection demand of a pull request."""

    required_checks: tuple[RequiredCheck, ...] = ()
    is_strict: bool = False
    required_approvals: int = 0
    has_merge_queue: bool = False
    methods: frozenset[str] = frozenset(METHODS)
    requires_pull_request: bool = False
    dismisses_stale_approvals: bool = False
    requires_last_push_approval: bool = False
    requires_code_owners: bool = False
    requires_resolved_threads: bool = False
    requires_signatures: bool = False
    # The rules that only GitHub can judge, by its names for them.
    others: tuple[str, ...] = ()
    # True if the branch has classic protection, of which this token may read only the required checks.
    is_hidden: bool = False

    @property
    def requires_checks(self) -> bool:
        return bool(self.required_checks)

    @property
    def requires_up_to_date(self) -> bool:
        """GitHub applies the setting only together with a required check."""
        return self.is_strict and self.requires_checks

    @property
    def approvals_needed(self) -> int:
        return max(self.required_approvals, int(self.requires_last_push_approval))

    @property
    def may_concern_reviews(self) -> bool:
        is_said = self.approvals_needed or self.requires_code_owners or self.requires_resolved_threads
        return bool(is_said or self.others or self.is_hidden)

    def combined_with(self, other: "BaseRules") -> "BaseRules":
        return BaseRules(
            required_checks=self.required_checks + other.required_checks,
            is_strict=self.requires_up_to_date or other.requires_up_to_date,
            required_approvals=max(self.required_approvals, other.required_approvals),
            has_merge_queue=self.has_merge_queue or other.has_merge_queue,
            methods=self.methods & other.methods,
            requires_pull_request=self.requires_pull_request or other.requires_pull_request,
            dismisses_stale_approvals=self.dismisses_stale_approvals or other.dismisses_stale_approvals,
            requires_last_push_approval=self.requires_last_push_approval or other.requires_last_push_approval,
            requires_code_owners=self.requires_code_owners or other.requires_code_owners,
            requires_resolved_threads=self.requires_resolved_threads or other.requires_resolved_threads,
            requires_signatures=self.requires_signatures or other.requires_signatures,
            others=self.others + other.others,
            is_hidden=self.is_hidden or other.is_hidden,
        )


class RulesInForce(NamedTuple):
    """A base's rules, by whether GitHub itself holds this token to them."""

    on_a_push: BaseRules
    on_a_merge: BaseRules
    # Those that this token may get around, or of which that is not known. Only we can enforce them.
    bypassed: BaseRules


STATUS_CONTEXT = "merge-gate"
# The Action's default.
CONFLICT_LABEL = "merge-conflict"
