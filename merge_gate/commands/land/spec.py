from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from merge_gate.model.conflict import Note, ResolvedFile
from merge_gate.model.errors import BLOCKED, COULD_NOT_JUDGE, PASSED, Code
from merge_gate.model.event import Skipped, Workflow
from merge_gate.model.inputs import DeliveryInput, LandingInput, Pr, RepositoryInput, Revision, Words
from merge_gate.model.json_model import Model
from merge_gate.model.reports import FleetChange, matrix_rows
from merge_gate.model.result import ErrorInfo
from merge_gate.model.spec import GIT_ERRORS, GITHUB_ERRORS, Effect, Flag, Report, Spec
from merge_gate.model.validation import Validation


class LandInput(LandingInput, DeliveryInput, RepositoryInput):
    # `--help` begins with these.
    help_groups: ClassVar = {
        "what most people need": ("pr", "head", "all", "worktrees", "only_label", "test", "agent", "dry_run"),
        "more ways to say what lands": ("refs", "auto", "max", "batch_pr"),
        "how it lands": ("method", "attempts", "no_verify", "delete_branch", "label"),
        "what lets it land": ("require_check", "ignore_check", "require_fresh", "allow_untested", "allow_undone"),
    }

    pr: Pr = Field(default=None, description="Merge this pull request through the API, once its checks have passed.")
    head: Annotated[Revision | None, Flag("REF")] = Field(
        default=None, description="Merge this branch, commit or worktree, and push."
    )
    all: bool = Field(default=False, description="Land every change that is ready, resolving conflicts on the way.")
    refs: Annotated[Words, Flag("REF_OR_GLOB")] = Field(
        default=[], description="With all, take these refs in place of the open pull requests."
    )
    worktrees: bool = Field(default=False, description="With all, take every linked worktree whose work is finished.")
    only_label: Annotated[str | None, Flag("NAME")] = Field(
        default=None, description="With all, land only the pull requests that have this label."
    )
    agent: Annotated[str | None, Flag("CMD"), Effect()] = Field(
        default=None,
        description="Resolves what the rules leave, and repairs what fails a check. Default: the base's config.",
    )
    max: Annotated[Annotated[int, Field(ge=1)] | None, Flag("N")] = Field(
        default=None, description="With all, land no more than this many changes. For a batch, its size (20)."
    )
    batch_pr: bool = Field(
        default=False,
        description="With all, have the project's CI test the pull requests together, in a pull request of ours.",
    )

    @property
    def detects_commands(self) -> bool:
        return not self.batch_pr

    @model_validator(mode="after")
    def _one_route(self) -> Self:
        takes_pulls = not (self.refs or self.worktrees)
        if not self.all and (self.only_label or self.max or not takes_pulls):
            raise ValueError("`refs`, `worktrees`, `only_label` and `max` need `all`")
        if sum(map(bool, (self.pr, self.head, self.all))) != 1:
            raise ValueError("give one of `pr`, `head` and `all`, to say what lands")
        if self.batch_pr and not (self.all and takes_pulls):
            raise ValueError("`batch_pr` needs `all`, and is for pull requests, not for `refs` or `worktrees`")
        if self.only_label and not takes_pulls:
            raise ValueError("`only_label` is for pull requests, since refs and worktrees have no labels")
        if self.all and takes_pulls and not (self.only_label or self.auto):
            advice = "For local work, give `worktrees` or `refs`"
            raise ValueError(f"landing all pull requests needs an opt-in: give `only_label` or `auto`. {advice}")
        return self


class LandReport(Report):
    status: Literal["landed", "ready", "blocked", "waiting"]
    message: str
    reasons: list[str] = Field(default=[], description="Why it has not landed.")
    merged_sha: str | None = None
    landing_id: str | None = None
    base_sha: str | None = None
    head_sha: str | None = None
    files: list[ResolvedFile] = Field(default=[], description="Each path that conflicted, or was resolved.")
    validation: Validation | None = None
    actions: list[str] = Field(default=[], description="What was done after publishing.")
    task_directive: str | None = Field(default=None, description="The task for an agent, if a check failed.")
    test_runs: int = 0
    agent_runs: int = 0
    agent_diff: str | None = Field(default=None, description="In a dry run, what the agent wrote.")
    show_command: str | None = Field(default=None, description="Shows the agent's edits, landed or pushed.")
    revert_command: str | None = Field(default=None, description="Reverts what this run has landed.")

    @property
    def exit_code(self) -> int:
        return BLOCKED if self.reasons else PASSED

    @property
    def step_may_pass(self) -> bool:
        return bool(self.conflict_files())

    def conflict_files(self) -> list[str]:
        return self.validation.conflicted_paths if self.validation else []

    def notes(self) -> list[Note]:
        return self.validation.notes() if self.validation else []


class LandedChange(FleetChange):
    status: Literal["landed", "ready", "waiting", "skipped", "blocked"]
    pull_request_number: int | None = None
    base: str
    head_sha: str | None = None
    merged_sha: str | None = None
    reasons: list[str] = Field(default=[], description="Why it has not landed.")
    files: list[ResolvedFile] = Field(default=[], description="Each path that conflicted, or was resolved.")
    validation: Validation | None = Field(default=None, description="The checks that set it aside.")
    actions: list[str] = Field(default=[], description="What was done after publishing.")
    task_directive: str | None = Field(default=None, description="If it is blocked, the task that clears the way.")
    directive_id: str | None = None


class BatchOfPulls(Model):
    pull_request_number: int
    head_sha: str
    members: list[int] = Field(description="The pull requests in it, in order. Empty where it tests the base alone.")
    state: Literal["testing", "landed", "failed", "dropped"]


class LandAllReport(LandReport):
    """With `all`, `changes` has each change, and the other keys are about the base."""

    changes: list[LandedChange] = Field(default=[], description="Only with `all`. What it landed is first, in order.")
    batches: list[BatchOfPulls] = Field(default=[], description="With `batchPr`, those that are open or just ended.")
    error: ErrorInfo | None = Field(default=None, description="AGENT_FAILED, if the agent failed for some change.")

    @property
    def exit_code(self) -> int:
        if self.error:
            return COULD_NOT_JUDGE
        return BLOCKED if self.status == "blocked" else PASSED

    @property
    def step_may_pass(self) -> bool:
        """A blocked change is other work than the run's own. A base or an agent that fails is not."""
        return not (self.reasons or self.error)

    def conflict_files(self) -> list[str]:
        blocked = [change for change in self.changes if change.status == "blocked"]
        return [file.file_path for change in blocked for file in change.files if not file.resolved_by]

    def notes(self) -> list[Note]:
        return []  # the lines are in other commits than the one that the workflow ran on

    def jobs(self) -> list[dict[str, Any]]:
        return matrix_rows(
            (change.pull_request_number, change.head_sha, change.base, "conflict" if change.files else "failed")
            for change in self.changes
            if change.needs_agent
        )


def _from_event(workflow: Workflow) -> dict[str, Any]:
    if workflow.turns_on("all"):
        return {}
    workflow.skip_if_branch_deleted()
    if workflow.gives("pr", "head"):
        return {}
    if branch := workflow.event.pushed_branch:
        # A pull request brings its own base, its checks and its draft state.
        if number := workflow.branch_pull(branch).pr:
            return {"pr": number}
        return {"head": branch}
    number = workflow.event_pull().pr
    if not number and workflow.event.may_belong_to_a_pull:
        raise Skipped("No open pull request belongs to this event.")
    return {"pr": number}


SPEC = Spec(
    summary="Merge, validate the merged result, and publish it only if it passed.",
    advice="Call this only when you are asked to land work; it changes the base for everyone. If status is 'blocked', "
    "fix each of the reasons and call it again. Never set allowUntested or allowUndone just to get past one. "
    "With `all` it lands every change that is ready; each one that is blocked has its own taskDirective.",
    example="merge-gate land --pr 42 --method squash --delete-branch",
    input=LandInput,
    report=LandAllReport,
    errors=GIT_ERRORS | GITHUB_ERRORS | {Code.INVALID_CONFIG, Code.TESTS_NOT_RUN, Code.AGENT_FAILED},
    from_event=_from_event,
)
