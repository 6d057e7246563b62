from typing import Any

from pydantic import Field

from merge_gate.model.conflict import ClashReport, Conflict
from merge_gate.model.event import Occasion, Skipped, Workflow
from merge_gate.model.inputs import DeliveryInput, Pr, SourceInput
from merge_gate.model.json_model import Model
from merge_gate.model.reports import MergeReport
from merge_gate.model.spec import GIT_ERRORS, GITHUB_ERRORS, SOURCE_ERRORS, Spec


class PrePushInput(DeliveryInput, SourceInput):
    strict: bool = Field(default=False, description="Also block on files that both sides changed and that merge.")
    siblings: bool = Field(
        default=False, description="Also name the other worktrees and open pull requests that this work collides with."
    )
    pr: Pr = Field(default=None, description="The pull request that this work belongs to; its base is the default.")


class Sibling(Model):
    id: str = Field(description="A worktree's path, or #N.")
    # What a table calls a worktree.
    branch: str | None = Field(default=None, exclude=True)
    files: list[str]
    by_rule: bool = Field(default=False, description="The rules would settle it, so nobody has to act.")
    clashes: list[ClashReport] = Field(default=[], description="What git would merge, and is wrong all the same.")


class PrePushReport(MergeReport):
    conflicts: list[Conflict]
    overlaps: list[str] = Field(description="Paths that both sides changed and that merge cleanly.")
    collisions: list[Sibling] | None = Field(default=None, description="Null unless siblings were asked for.")

    def all_conflicts(self) -> list[Conflict]:
        return self.conflicts


def _from_event(workflow: Workflow) -> dict[str, Any]:
    workflow.skip_if_branch_deleted()
    if workflow.gives("session-id", "patch", "head"):
        return _base_for_given_work(workflow)
    if workflow.gives("pr"):
        return {}
    if branch := workflow.event.pushed_branch:
        pull = workflow.branch_pull(branch)
        head = None if workflow.has_checkout else workflow.event.pushed_sha
        return {"pr": pull.pr, "base": pull.base, "head": head}
    pull = workflow.event_pull()
    # The default checkout for these events is the base, or a stale test merge: not the work.
    if pull.sha and not workflow.stands_on(pull.sha):
        return {"pr": pull.pr, "base": pull.base, "head": pull.sha}
    return {"pr": pull.pr, "base": pull.base}


def _base_for_given_work(workflow: Workflow) -> dict[str, Any]:
    return {"base": workflow.event.get("pull_request.base.ref")}


def _pushed_branch(workflow: Workflow) -> dict[str, Any]:
    branch = str(workflow.event.pushed_branch)
    pull = workflow.branch_pull(branch)
    if not pull.pr and not workflow.gives("base") and workflow.is_long_lived(branch):
        raise Skipped(f"{branch} is a long-lived branch, and has no pull request.")
    return {"pr": pull.pr, "base": pull.base, "head": workflow.pushed_revision(branch)}


SPEC = Spec(
    summary="Will this work merge into the base?",
    advice="Call this before you push or hand in work, and again after a fix. With no source it judges the working "
    "tree. If status is 'conflict', do what taskDirective says; siblings also names other open work that yours "
    "would collide with. If success is false it could not tell, which is not a pass.",
    example="merge-gate pre-push --base main",
    input=PrePushInput,
    report=PrePushReport,
    errors=GIT_ERRORS | GITHUB_ERRORS | SOURCE_ERRORS,
    from_event=_from_event,
    occasions={
        Occasion.PATCH_GIVEN: _base_for_given_work,
        Occasion.HEAD_GIVEN: _base_for_given_work,
        Occasion.PUSH_TO_BRANCH: _pushed_branch,
    },
)
