"""Reads this workflow run from its event, its checkout and GitHub: which command it means, and what a spec asks."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.github import connect
from merge_gate.catalog import Command, command_for, find_command
from merge_gate.model.config import is_long_lived
from merge_gate.model.context import Context
from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.event import Event, EventSubject, FromEvent, Occasion, Skipped, Workflow, value_at
from merge_gate.model.github import BATCH_BRANCHES
from merge_gate.model.inputs import RepositoryInput, pull_number_in
from merge_gate.repository.bases import resolve_base
from merge_gate.repository.workspace import open_workspace
from merge_gate.transports.action.inputs import for_fields, input_name
from merge_gate.transports.call import parse_input

if TYPE_CHECKING:
    from merge_gate.adapters.github.client import GitHubClient


def read_event(environment: Mapping[str, str]) -> Event:
    payload = {}
    if path := environment.get("GITHUB_EVENT_PATH"):
        try:
            payload = json.loads(Path(path).read_bytes())
        except (OSError, ValueError) as error:
            message = f"Could not read the event in GITHUB_EVENT_PATH ({path}): {error}"
            raise GateError(Code.FILE_READ_FAILED, message, "A runner writes this file; run the job again.") from None
    return Event(
        name=environment.get("GITHUB_EVENT_NAME", ""),
        payload=payload,
        ref=environment.get("GITHUB_REF", ""),
        sha=environment.get("GITHUB_SHA"),
    )


@dataclass
class CurrentRun(Workflow):
    event: Event
    given: Mapping[str, str]
    directory: Path
    context: Context

    @cached_property
    def _checkout(self) -> Checkout | None:
        return Checkout.find(self.directory, trusts_any_owner=True)

    @cached_property
    def _github(self) -> "GitHubClient":
        return connect(self.context, self.given.get("repo") or self.context.repository)

    @property
    def has_checkout(self) -> bool:
        return self._checkout is not None

    def has_unmerged_paths(self) -> bool:
        return bool(self._checkout and self._checkout.unmerged())

    def stands_on(self, sha: str) -> bool:
        return bool(self._checkout and self._checkout.stands_on(sha))

    def pushed_revision(self, branch: str) -> str:
        sha = self.event.pushed_sha
        if sha and self._checkout and self._checkout.commit_of(branch) != sha:
            return sha
        return branch

    def is_a_base(self, branch: str) -> bool:
        if branch == self.event.default_branch:
            return True
        return bool(self.context.github_token and self._github.open_pulls(base=branch))

    def is_long_lived(self, branch: str) -> bool:
        if is_long_lived(branch):
            return True
        given = for_fields(RepositoryInput.model_fields, self.given) | {"directory": str(self.directory)}
        with open_workspace(parse_input(RepositoryInput, given, input_name), self.context) as workspace:
            base = resolve_base(workspace, self.event.default_branch)
            return is_long_lived(branch, workspace.config(base))

    def given_pull_is_closed(self) -> bool:
        number = pull_number_in(self.given["pr"])
        if not self.context.github_token or not number:
            return False
        try:
            return not self._github.pull(number).is_open
        except GateError:
            return False  # the command meets the same fault, and knows whether it can do without

    def is_about_a_batch(self) -> bool:
        """Whether the event is about one of our batches. A fork may give its branch any name."""
        event = self.event
        if event.get("issue.pull_request") is not None and self.context.github_token:
            return self._github.pull(event.get("issue.number")).is_a_batch
        branch = event.pushed_branch or event.get("pull_request.head.ref") or event.get("workflow_run.head_branch")
        repo = event.get("pull_request.head.repo.full_name") or event.get("workflow_run.head_repository.full_name")
        is_a_fork = bool(repo) and repo.lower() != (self.context.repository or "").lower()
        return str(branch).startswith(BATCH_BRANCHES) and not is_a_fork

    def subject(self) -> EventSubject:
        if self.gives("pr"):
            return self._given_pull()
        try:
            if branch := self.event.pushed_branch:
                return self.branch_pull(branch)
            return self.event_pull()
        except GateError as error:
            if not self.has_unmerged_paths():
                raise
            self.context.warn(f"{error.message} {error.suggestion}")  # the checkout alone gives the verdict
            return EventSubject()

    def branch_pull(self, branch: str) -> EventSubject:
        if self.context.github_token:
            for pull in self._github.open_pulls(head=branch):
                if pull.head_ref == branch and not pull.is_fork:
                    return EventSubject(pull.number, pull.base)
        return EventSubject(base=self.event.default_branch)

    def event_pull(self) -> EventSubject:
        event = self.event
        if number := event.get("pull_request.number"):
            return EventSubject(number, event.get("pull_request.base.ref"), event.get("pull_request.head.sha"))
        if event.get("issue.pull_request") is not None:
            return EventSubject(event.get("issue.number"))
        if event.name == "workflow_run":
            heads = {event.get("workflow_run.head_sha"), event.get("workflow_run.head_commit.id")} - {None}
            return self._pull_listed_by_run(heads) or self._open_pull_of_run(heads)
        return EventSubject()

    def _given_pull(self) -> EventSubject:
        if self.event.name == "workflow_run":
            return EventSubject()
        pull = self.event_pull()
        if pull_number_in(self.given["pr"]) != pull.pr:
            return EventSubject()
        return pull

    def _pull_listed_by_run(self, heads: set[str]) -> EventSubject | None:
        own_id = self.event.get("repository.id")
        for listed in self.event.get("workflow_run.pull_requests") or ():
            # The list also holds pull requests that other repositories have made of this branch.
            base_id = value_at(listed, "base.repo.id")
            if own_id and base_id and base_id != own_id:
                continue
            if value_at(listed, "head.sha") in heads:
                return EventSubject(value_at(listed, "number"), value_at(listed, "base.ref"))
        return None

    def _open_pull_of_run(self, heads: set[str]) -> EventSubject:
        """A fork's run lists no pull request."""
        repo = self.event.get("workflow_run.head_repository.full_name")
        branch = self.event.get("workflow_run.head_branch")
        pulls = self._github.open_pulls()
        by_commit = [pull for pull in pulls if pull.head_sha in heads]
        by_branch = [pull for pull in pulls if pull.head_repo == repo and pull.head_ref == branch]
        if matching := by_commit or by_branch:
            return EventSubject(matching[0].number, matching[0].base)
        return EventSubject()


def route(mode: str, run: CurrentRun) -> tuple[Command, FromEvent]:
    """Each spec says which occasions it claims, and what it takes from an event."""
    if mode.lower() == "auto":
        occasion = _occasion_of_inputs(run) or _occasion_of_event(run)
        command = command_for(occasion)
        return command, command.spec.occasions[occasion]
    command = find_command(mode)
    if not command.is_automated:
        raise invalid_input(f"mode: '{command.name}' is for a terminal, and does not run in the Action.")
    return command, command.spec.from_event


def skip_our_batch(command: Command, run: CurrentRun) -> None:
    """Only `land --all` acts on a batch. But a test of it, or a status that the base requires, goes on."""
    is_about_one = "pr" in command.spec.input.model_fields and not run.turns_on("all")
    only_judges = command.name in ("pre-push", "format-ci")
    is_a_check = command.name == "validate" or (only_judges and run.turns_on("commit-status"))
    if is_about_one and not is_a_check and run.is_about_a_batch():
        raise Skipped("This is one of merge-gate's own batches.")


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
