"""The event that started a workflow, and what a command's spec may ask about that run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol


def value_at(payload: Any, path: str) -> Any:
    """The value at a dotted path, or None."""
    for key in path.split("."):
        if not isinstance(payload, dict):
            return None
        payload = payload.get(key)
    return payload


def _is_null_id(sha: str | None) -> bool:
    return sha is not None and set(sha) == {"0"}


@dataclass(frozen=True)
class Event:
    name: str
    payload: Any
    ref: str
    sha: str | None

    def get(self, path: str) -> Any:
        return value_at(self.payload, path)

    @property
    def default_branch(self) -> str | None:
        branch: str | None = self.get("repository.default_branch")
        return branch

    @property
    def pushed_branch(self) -> str | None:
        ref = str(self.get("ref") or self.ref)
        if self.name != "push" or not ref.startswith("refs/heads/"):
            return None
        return ref.removeprefix("refs/heads/")

    @property
    def pushed_sha(self) -> str | None:
        return self.get("after") or self.sha

    @property
    def created_branch(self) -> bool:
        return _is_null_id(self.get("before"))

    @property
    def may_belong_to_a_pull(self) -> bool:
        """True for the events that start on the default branch, whichever pull request they are about."""
        return self.name in ("workflow_run", "issue_comment")

    def nothing_to_judge(self) -> str | None:
        """Why this event holds no work, if it holds none."""
        branch = self.pushed_branch
        if self.name == "push" and not branch:
            return "A tag was pushed."
        if self.name == "delete" or self.get("deleted") or _is_null_id(self.get("after")):
            return "The branch was deleted."
        if branch and branch.startswith("gh-readonly-queue/"):
            return "This is a merge queue's own branch."
        if self.name == "issue_comment" and self.get("issue.pull_request") is None:
            return "The comment is on an issue, not a pull request."
        if "closed" in (self.get("pull_request.state"), self.get("issue.state"), self.get("action")):
            return "The pull request is closed."
        return None


class Occasion(Enum):
    """What `mode: auto` sees. One command's spec claims each."""

    PATCH_GIVEN = auto()
    PULL_GIVEN = auto()
    UNMERGED_PATHS = auto()
    COMMIT_GIVEN = auto()
    REFS_GIVEN = auto()
    HEAD_GIVEN = auto()
    PULL_EVENT = auto()
    PUSH_TO_BASE = auto()
    PUSH_TO_BRANCH = auto()
    SCHEDULED_OR_MANUAL = auto()
    MERGE_GROUP = auto()


class Skipped(Exception):
    """The event holds nothing to judge. The message says why."""


class EventSubject(NamedTuple):
    """As much as an event tells of the work that it is about."""

    pr: int | None = None
    base: str | None = None
    sha: str | None = None


class Workflow(Protocol):
    event: Event
    # The text of every input that is set, by its name in action.yml.
    given: Mapping[str, str]

    @property
    def has_checkout(self) -> bool: ...

    def gives(self, *inputs: str) -> bool:
        return any(name in self.given for name in inputs)

    def turns_on(self, name: str) -> bool:
        return self.given.get(name, "").lower() in ("true", "t", "yes", "y", "on", "1")

    def subject(self) -> EventSubject:
        """Of a push or of a pull request's event. Empty if the `pr` input names another pull request."""

    def event_pull(self) -> EventSubject:
        """The pull request that the event names or, for a `workflow_run`, belongs to."""

    def branch_pull(self, branch: str) -> EventSubject:
        """The branch's open pull request. With none, the base is the default branch."""

    def is_long_lived(self, branch: str) -> bool:
        """By its name, or by the config on the default branch."""

    def stands_on(self, sha: str) -> bool:
        """Whether the checkout holds this commit as its work."""

    def pushed_revision(self, branch: str) -> str:
        """By name unless the checkout has another commit under it, so that a directive can say where to push."""

    def skip_if_branch_deleted(self) -> None:
        """Unless an input names other work."""
        if self.event.get("deleted") and not self.gives("pr", "head", "sha"):
            raise Skipped("The branch was deleted.")


# Gives a command's inputs by field name, or raises `Skipped`. None means unset, and the workflow's own inputs win.
FromEvent = Callable[[Workflow], Mapping[str, Any]]


def nothing_from_event(workflow: Workflow) -> dict[str, Any]:
    return {}
