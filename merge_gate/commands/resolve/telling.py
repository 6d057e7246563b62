"""Which outcomes of `resolve --pr --push` are said on the pull request, and which of them need a person."""

from collections.abc import Iterator
from contextlib import contextmanager

from merge_gate.commands.resolve.spec import ResolveInput, ResolveReport
from merge_gate.model.errors import Code, GateError
from merge_gate.model.github import CONFLICT_LABEL
from merge_gate.notify.comment_state import PauseKind
from merge_gate.notify.resolutions import standing_failure, tell_of_no_push, tell_of_nothing_to_repair
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace
from merge_gate.resolving.merge import chosen_agent

_PAUSES: dict[Code, PauseKind] = {
    Code.AGENT_FAILED: "agent_failed",
    Code.TESTS_NOT_RUN: "refused",
    Code.INVALID_CONFIG: "refused",
}


@contextmanager
def telling_of_errors(workspace: Workspace, target: Target) -> Iterator[None]:
    try:
        yield
    except GateError as error:
        # To say it again would make the pause longer.
        is_told = error.code is Code.AGENT_FAILED and standing_failure(workspace, target, CONFLICT_LABEL)
        if error.code is not Code.INTERRUPTED and not is_told:
            tell_of_no_push(workspace, target, [error.message, error.suggestion], _PAUSES.get(error.code))
        raise


def tell_unless_pushed(workspace: Workspace, inputs: ResolveInput, target: Target, report: ResolveReport) -> None:
    has_an_agent = bool(inputs.prepare or chosen_agent(workspace, target.base, inputs.agent))
    if report.status == "clean":
        tell_of_nothing_to_repair(workspace, target, report.message, had_an_agent=has_an_agent)
    if report.status != "blocked":
        return
    was_refused_a_start = has_an_agent and not (report.agent_runs or inputs.continue_)
    base_fails = report.validation and report.validation.base_fails
    # With no task left, it was the push that failed.
    if was_refused_a_start or base_fails or not report.task_directive:
        tell_of_no_push(workspace, target, report.reasons, "refused")
    else:
        tell_of_no_push(workspace, target, report.reasons)
