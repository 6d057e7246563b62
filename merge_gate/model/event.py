"""The event that started a workflow."""

from dataclasses import dataclass
from typing import Any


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
