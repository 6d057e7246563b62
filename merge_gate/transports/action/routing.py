"""Chooses the command for a workflow run. Each spec says which occasions it claims, and what it takes from an event."""

from merge_gate.catalog import Command, command_for, find_command
from merge_gate.model.errors import invalid_input
from merge_gate.model.event import FromEvent, Occasion, Skipped
from merge_gate.transports.action.workflow import CurrentRun


def route(mode: str, run: CurrentRun) -> tuple[Command, FromEvent]:
    if mode.lower() == "auto":
        occasion = _occasion_of_inputs(run) or _occasion_of_event(run)
        command = command_for(occasion)
        return command, command.spec.occasions[occasion]
    command = find_command(mode)
    if not command.is_automated:
        raise invalid_input(f"mode: '{command.name}' is for a terminal, and does not run in the Action.")
    return command, command.spec.from_event


def _occasion_of_inputs(run: CurrentRun) -> Occasion | None:
    """What the workflow names, or left in its checkout, counts before its event."""
    if run.gives("session-id", "patch"):
        return Occasion.PATCH_GIVEN
    if run.gives("pr"):
        if run.given_pull_is_closed():
            raise Skipped("The pull request is closed.")
        return Occasion.PULL_GIVEN
    if run.has_unmerged_paths():
        return Occasion.UNMERGED_PATHS
    if run.gives("sha"):
        return Occasion.COMMIT_GIVEN
    if run.gives("refs"):
        return Occasion.REFS_GIVEN
    if run.gives("head"):
        return Occasion.HEAD_GIVEN
    return None


def _occasion_of_event(run: CurrentRun) -> Occasion:
    event = run.event
    if reason := event.nothing_to_judge():
        raise Skipped(reason)
    if event.get("pull_request") or event.may_belong_to_a_pull:
        return Occasion.PULL_EVENT
    if branch := event.pushed_branch:
        return Occasion.PUSH_TO_BASE if run.is_a_base(branch) else Occasion.PUSH_TO_BRANCH
    if event.name in ("schedule", "workflow_dispatch"):
        return Occasion.SCHEDULED_OR_MANUAL
    if event.name == "merge_group":
        return Occasion.MERGE_GROUP
    raise invalid_input(
        f"mode: auto does not know what to judge on the event '{event.name}'.", "Set `mode`, `pr` or `head`."
    )
