"""Chooses the command, and fills in from the event what the inputs leave open."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.github import connect
from merge_gate.catalog import find_command
from merge_gate.core.context import Context
from merge_gate.core.errors import GateError, invalid_input
from merge_gate.core.policy import is_long_lived
from merge_gate.transports.action.event import Event

if TYPE_CHECKING:
    from merge_gate.adapters.github.hub import Hub

ROUTING_INPUTS = ("session", "patch", "pr", "head", "sha", "repo", "refs", "since", "base")


@dataclass(frozen=True)
class Route:
    command: str
    from_event: dict[str, Any] = field(default_factory=dict)


class Skipped(Exception):
    """The event holds nothing to judge. The message says why."""


@dataclass
class Router:
    event: Event
    given: dict[str, str]
    directory: Path
    context: Context

    @cached_property
    def _checkout(self) -> Checkout | None:
        return Checkout.find(self.directory, trusts_any_owner=True)

    @cached_property
    def _hub(self) -> "Hub":
        return connect(self.context, self.given.get("repo") or self.context.repository)

    def route(self, mode: str) -> Route:
        if mode.lower() == "auto":
            return self._auto()
        command = find_command(mode)
        if not command.is_automated:
            raise invalid_input(f"mode: '{command.name}' is for a terminal, and does not run in the Action.")
        if (
            self.event.get("deleted")
            and not self.given.keys() & {"pr", "head", "sha"}
            and command.name in ("pre-push", "validate", "land")
        ):
            raise Skipped("The branch was deleted.")
        fills = {
            "pre-push": self._for_pre_push,
            "format-ci": self._for_format_ci,
            "scan": self._for_scan,
            "validate": self._for_validate,
            "land": self._for_land,
            "guard": self._for_guard,
        }
        return Route(command.name, fills.get(command.name, dict)())

    def _auto(self) -> Route:
        event = self.event
        if self.given.keys() & {"session", "patch"}:
            return Route("pre-push", {"base": event.get("pull_request.base.ref")})
        if "pr" in self.given and self._is_closed(self.given["pr"]):
            raise Skipped("The pull request is closed.")
        if "pr" in self.given or self._is_mid_merge():
            return Route("format-ci", self._for_format_ci())
        if "sha" in self.given:
            return Route("format-ci", self._for_format_ci() or {"base": event.get("repository.default_branch")})
        if "refs" in self.given:
            return Route("scan")
        if "head" in self.given:
            return Route("pre-push", self._for_pre_push())
        if reason := event.nothing_to_judge():
            raise Skipped(reason)
        if event.get("pull_request") or event.name in ("workflow_run", "issue_comment"):
            if not (pull := self._event_pull()):
                raise Skipped("No open pull request belongs to the run that triggered this one.")
            return Route("format-ci", pull)
        if branch := event.pushed_branch:
            if branch == event.get("repository.default_branch") or self._is_a_base(branch):
                return Route("scan", {"base": branch})
            target = self._branch_pull(branch)
            if "pr" not in target and "base" not in self.given and is_long_lived(branch):
                raise Skipped(f"{branch} is a long-lived branch, and has no pull request.")
            return Route("pre-push", target | {"head": self._pushed_revision(branch)})
        if event.name in ("schedule", "workflow_dispatch"):
            return Route("scan")
        if event.name == "merge_group":
            return Route("validate", self._for_validate() | {"checks": "markers,undone"})
        raise invalid_input(
            f"mode: auto does not know what to judge on the event '{event.name}'.", "Set `mode`, `pr` or `head`."
        )

    def _is_mid_merge(self) -> bool:
        return bool(self._checkout and self._checkout.unmerged())

    def _for_format_ci(self) -> dict[str, Any]:
        if "pr" in self.given:
            pull = {} if self.event.name == "workflow_run" else self._event_pull()
            return pull if self.given["pr"].lstrip("#") == str(pull.get("pr")) else {}
        try:
            branch = self.event.pushed_branch
            return self._branch_pull(branch) if branch else self._event_pull()
        except GateError as error:
            if not self._is_mid_merge():
                raise
            self.context.warn(f"{error.message} {error.suggestion}")  # the checkout alone gives the verdict
            return {}

    def _for_pre_push(self) -> dict[str, Any]:
        if self.given.keys() & {"session", "patch", "head"}:
            return {"base": self.event.get("pull_request.base.ref")}
        if (branch := self.event.pushed_branch) and "pr" not in self.given:
            return self._branch_pull(branch) | ({} if self._checkout else {"head": self.event.pushed_sha})
        pull = {} if "pr" in self.given else self._event_pull()
        head = pull.pop("sha", None)
        # The default checkout for these events is the base, or a stale test merge: not the work.
        return pull | ({"head": head} if head and not self._stands_on(head) else {})

    def _for_scan(self) -> dict[str, Any]:
        branch = self.event.pushed_branch
        return {"base": branch} if branch == self.event.get("repository.default_branch") else {}

    def _for_validate(self) -> dict[str, Any]:
        if head := self.event.get("merge_group.head_sha"):
            return {"head": head, "base": self.event.get("merge_group.base_sha")}
        filled = self._for_format_ci()
        # A push that has no pull request is judged in its checkout, with whatever earlier steps did there.
        if self.event.pushed_branch and "pr" not in self.given and (filled.get("pr") or not self._checkout):
            return filled | {"head": self.event.pushed_sha}
        return filled | {"head": filled.get("sha")}

    def _for_land(self) -> dict[str, Any]:
        if self.given.keys() & {"pr", "head"}:
            return {}
        if branch := self.event.pushed_branch:
            number = self._branch_pull(branch).get("pr")  # with its own base, its checks and its draft state
            return {"pr": number} if number else {"head": branch}
        if not (number := self._event_pull().get("pr")) and self.event.name in ("workflow_run", "issue_comment"):
            raise Skipped("No open pull request belongs to this event.")
        return {"pr": number}

    def _for_guard(self) -> dict[str, Any]:
        if self.event.name != "push":
            return {}
        if reason := self.event.nothing_to_judge():
            raise Skipped(reason)
        if set(before := self.event.get("before") or "") == {"0"} and "since" not in self.given:
            raise Skipped("This push made the branch, so there is nothing to compare it with.")
        return {"since": before, "base": self.event.pushed_branch}

    def _stands_on(self, sha: str) -> bool:
        return bool(self._checkout and self._checkout.stands_on(sha))

    def _pushed_revision(self, branch: str) -> str | None:
        """By name unless the checkout has another commit under it, so that the directive can say where to push."""
        sha = self.event.pushed_sha
        return sha if sha and self._checkout and self._checkout.commit_of(branch) != sha else branch

    def _event_pull(self) -> dict[str, Any]:
        event = self.event
        if number := event.get("pull_request.number"):
            return {"pr": number, "base": event.get("pull_request.base.ref"), "sha": event.get("pull_request.head.sha")}
        if event.get("issue.pull_request") is not None:
            return {"pr": event.get("issue.number")}
        return self._workflow_run_pull() if event.name == "workflow_run" else {}

    def _workflow_run_pull(self) -> dict[str, Any]:
        event = self.event
        heads = {event.get("workflow_run.head_sha"), event.get("workflow_run.head_commit.id")} - {None}
        for entry in event.get("workflow_run.pull_requests") or ():
            listed = Event("", entry, "", None)
            # The list also holds pull requests that other repositories have made of this branch.
            is_ours = listed.get("base.repo.id") in (None, event.get("repository.id") or listed.get("base.repo.id"))
            if is_ours and listed.get("head.sha") in heads:
                return {"pr": listed.get("number"), "base": listed.get("base.ref")}
        # A fork's run lists none.
        branch = (event.get("workflow_run.head_repository.full_name"), event.get("workflow_run.head_branch"))
        pulls = self._hub.open_pulls()
        matching = [pull for pull in pulls if pull.head_sha in heads]
        matching = matching or [pull for pull in pulls if (pull.head_repo, pull.head_ref) == branch]
        return {"pr": matching[0].number, "base": matching[0].base} if matching else {}

    def _is_closed(self, given: str) -> bool:
        number = given.lstrip("#")
        try:
            return bool(self.context.github_token and number.isdecimal()) and not self._hub.pull(int(number)).is_open
        except GateError:
            return False  # the command meets the same fault, and knows whether it can do without

    def _is_a_base(self, branch: str) -> bool:
        return bool(self.context.github_token and self._hub.open_pulls(base=branch))

    def _branch_pull(self, branch: str) -> dict[str, Any]:
        if self.context.github_token:
            for pull in self._hub.open_pulls(head=f"{self._hub.slug.partition('/')[0]}:{branch}"):
                if pull.head_ref == branch and not pull.is_fork:
                    return {"pr": pull.number, "base": pull.base}
        return {"base": self.event.get("repository.default_branch")}
