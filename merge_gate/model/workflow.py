"""What a command's spec may ask about the workflow run that started the Action."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from merge_gate.model.event import Event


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
    @property
    def event(self) -> "Event": ...

    @property
    def has_checkout(self) -> bool: ...

    def gives(self, *inputs: str) -> bool:
        """Whether the workflow sets any of these inputs, named as in action.yml."""

    def turns_on(self, name: str) -> bool:
        """Whether the workflow sets this input to true."""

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
        """Raises `Skipped` if the event deleted its branch and no input names other work."""


# Gives a command's inputs by field name, or raises `Skipped`. None means unset, and the workflow's own inputs win.
FromEvent = Callable[[Workflow], Mapping[str, Any]]


def nothing_from_event(workflow: Workflow) -> dict[str, Any]:
    return {}
