from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from merge_gate.model.config import LOWER_CASE
from merge_gate.model.errors import Code
from merge_gate.model.inputs import ChecksInput, DryRun, RepositoryInput, UserPath
from merge_gate.model.json_model import Model
from merge_gate.model.spec import GIT_ERRORS, Effect, Flag, Report, Spec
from merge_gate.task_queue.problems import Priority


class TasksInput(ChecksInput, RepositoryInput):
    action: Annotated[Literal["triage", "list", "take", "reject"], LOWER_CASE, Flag("ACTION", positional=True)] = Field(
        default="list", description="triage, list, take or reject."
    )
    id: Annotated[str | None, Flag("ID", positional=True)] = Field(
        default=None, description="For take and reject: the issue's id, or its file's path."
    )
    exchange: Annotated[UserPath | None, Flag("DIR")] = Field(
        default=None, description="The exchange's folder, from the checkout's root. Default: .jules/exchange."
    )
    run: Annotated[str | None, Flag("CMD"), Effect()] = Field(
        default=None, description="For take: pipe the prompt to this command, and remove the issue only if it succeeds."
    )
    reason: Annotated[str | None, Flag("TEXT"), Effect()] = Field(default=None, description="For reject: why.")
    dry_run: DryRun = False

    @model_validator(mode="after")
    def _fits_the_action(self) -> Self:
        needs_id = self.action in ("take", "reject")
        if needs_id and not self.id:
            raise ValueError(f"{self.action} needs an id")
        if self.id and not needs_id:
            raise ValueError(f"{self.action} takes no id")
        if bool(self.reason) != (self.action == "reject"):
            raise ValueError("reject needs a `reason`, and nothing else takes one")
        if self.run and self.action != "take":
            raise ValueError("only take accepts `run`")
        return self


class Task(Model):
    id: str
    priority: Priority
    title: str
    path: str
    requires_deep_analysis: bool


class TasksReport(Report):
    status: Literal["listed", "triaged", "taken", "rejected"]
    message: str
    tasks: list[Task] = Field(default=[], description="The open issues, most urgent first.")
    created: list[str] = []
    updated: list[str] = []
    closed: list[str] = []
    task: Task | None = Field(default=None, description="The one that was taken or rejected.")
    branch: str | None = Field(default=None, description="The branch to do it on.")
    prompt: str | None = None
    log: str | None = Field(default=None, description="The end of the output of `run`.")
    feedback_path: str | None = None


SPEC = Spec(
    summary="The agents' file queue: turn events into issues, list them, take one or reject one.",
    advice="Call this with action 'list' to find work. 'take' claims one issue and removes it from the queue: do what "
    "its prompt says, on its branch. 'reject' is for an issue that is wrong, not for one that is hard.",
    example="merge-gate tasks take 3f2a1c9d04be --run my-agent",
    input=TasksInput,
    report=TasksReport,
    errors=GIT_ERRORS | {Code.COMMAND_FAILED},
)
