from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from merge_gate.model.config import LOWER_CASE
from merge_gate.model.conflict import Note, ResolvedFile
from merge_gate.model.errors import Code
from merge_gate.model.event import Skipped, Workflow
from merge_gate.model.inputs import (
    DEFAULT_ATTEMPTS,
    Attempts,
    DryRun,
    Pr,
    RepositoryInput,
    Revision,
    UserPath,
    WritingInput,
)
from merge_gate.model.spec import GIT_ERRORS, GITHUB_ERRORS, Effect, Flag, Report, Spec
from merge_gate.model.validation import Finding, Validation, notes_of


class ResolveInput(WritingInput, RepositoryInput):
    pr: Pr = Field(default=None, description="The pull request, as it is on the remote.")
    head: Annotated[Revision | None, Flag("REF")] = Field(
        default=None, description="The branch, or an id that scan prints. Default: the current branch."
    )
    method: Annotated[Literal["merge", "rebase"], LOWER_CASE, Flag("merge|rebase")] = Field(
        default="merge", description="Make a merge commit, or replay the branch's commits onto the base."
    )
    agent: Annotated[str | None, Flag("CMD"), Effect()] = Field(
        default=None,
        description="Edits what the rules leave, in a throwaway checkout, with its task on stdin. It is stopped at "
        "the timeout too. Default: the base's config.",
    )
    attempts: Attempts = DEFAULT_ATTEMPTS
    branch: Annotated[Revision | None, Flag("NEW"), Effect()] = Field(
        default=None, description="Write the result to this new local branch. Default: the local branch moves."
    )
    push: Annotated[bool, Effect()] = Field(
        default=False, description="Push the result to the remote's branch, unless that has moved."
    )
    prepare: Annotated[UserPath | None, Flag("DIR"), Effect()] = Field(
        default=None, description="Leave the agent's checkout in this new folder, and stop."
    )
    continue_: Annotated[UserPath | None, Field(alias="continue"), Flag("DIR"), Effect()] = Field(
        default=None, description="Read the files of a prepared folder back, and go on."
    )
    no_verify: bool = Field(default=False, description="Skip the checkout's own pre-push hook.")
    dry_run: DryRun = False

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        self._require_at_most_one("pr", "head")
        self._require_at_most_one("branch", "push")
        self._require_at_most_one("agent", "prepare", "continue_")
        if self.pr and not (self.branch or self.push or self.prepare or self.dry_run):
            raise ValueError(
                "`pr` needs one of `branch`, `push`, `prepare` and `dry_run`, to say where the result goes"
            )
        return self


class ResolveReport(Report):
    status: Literal["resolved", "clean", "prepared", "blocked"]
    message: str
    reasons: list[str] = Field(default=[], description="Why it is blocked.")
    commit_sha: str | None = Field(default=None, description="The commit that was written; null in a dry run.")
    tree_sha: str | None = Field(default=None, description="The result's tree, also in a dry run.")
    base_sha: str
    head_sha: str
    files: list[ResolvedFile] = Field(default=[], description="Each path that conflicted, or that the agent changed.")
    other_edits: list[str] = Field(default=[], description="The paths that the agent changed beside its conflicts.")
    findings: list[Finding] = Field(default=[], description="What was found in the agent's files.")
    agent_runs: int = 0
    show_command: str | None = Field(default=None, description="Shows the agent's edits in the merge that was written.")
    validation: Validation | None = None
    task_file: str | None = Field(default=None, description="Where a prepared folder has the agent's task.")
    task_directive: str | None = Field(
        default=None, description="If blocked, the task for what is left. If prepared, the agent's task."
    )

    def conflict_files(self) -> list[str]:
        """A prepared folder is a step done, however many files wait in it."""
        if self.status != "blocked":
            return []
        return [file.file_path for file in self.files if not file.resolved_by]

    def notes(self) -> list[Note]:
        return notes_of("resolve", self.findings) + (self.validation.notes() if self.validation else [])


def _from_event(workflow: Workflow) -> dict[str, Any]:
    workflow.skip_if_branch_deleted()
    if workflow.gives("pr", "head"):
        return {}
    if branch := workflow.event.pushed_branch:
        if number := workflow.branch_pull(branch).pr:
            return {"pr": number}
        return {"head": workflow.pushed_revision(branch)}
    subject = workflow.event_pull()
    if not subject.pr and workflow.event.may_belong_to_a_pull:
        raise Skipped("No open pull request belongs to this event.")
    return {"pr": subject.pr, "base": subject.base}


SPEC = Spec(
    summary="Merge the base into the branch, settle each conflict by rule or by an agent, check it, then write it.",
    advice="Call this first when your branch conflicts, with your work committed. If status is 'blocked' by files "
    "that are left, call it with `prepare`, edit the files in that folder as taskDirective says, and call it with "
    "`continue`. It writes all or nothing, and pushes only with `push`.",
    example="merge-gate resolve --pr 42 --agent 'my-agent --edit' --push",
    input=ResolveInput,
    report=ResolveReport,
    errors=GIT_ERRORS
    | GITHUB_ERRORS
    | {Code.INVALID_CONFIG, Code.TESTS_NOT_RUN, Code.AGENT_FAILED, Code.FILE_READ_FAILED},
    from_event=_from_event,
)
