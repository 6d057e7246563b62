"""The event that started the workflow."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from merge_gate.core.errors import Code, GateError


@dataclass(frozen=True)
class Event:
    name: str
    payload: Any
    ref: str
    sha: str | None

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> Self:
        path = environment.get("GITHUB_EVENT_PATH")
        try:
            payload = json.loads(Path(path).read_bytes()) if path else {}
        except (OSError, ValueError) as error:
            message = f"Could not read the event in GITHUB_EVENT_PATH ({path}): {error}"
            raise GateError(Code.FILE_READ_FAILED, message, "A runner writes this file; run the job again.") from None
        name, ref = environment.get("GITHUB_EVENT_NAME", ""), environment.get("GITHUB_REF", "")
        return cls(name, payload, ref, environment.get("GITHUB_SHA"))

    def get(self, path: str) -> Any:
        """The value at a dotted path of the payload, or None."""
        value = self.payload
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    @property
    def pushed_branch(self) -> str | None:
        ref = str(self.get("ref") or self.ref)
        return ref.removeprefix("refs/heads/") if self.name == "push" and ref.startswith("refs/heads/") else None

    @property
    def pushed_sha(self) -> str | None:
        return self.get("after") or self.sha

    def nothing_to_judge(self) -> str | None:
        """Why this event holds no work, if it holds none."""
        if self.name == "push" and not self.pushed_branch:
            return "A tag was pushed."
        if self.name == "delete" or self.get("deleted") or set(self.get("after") or "") == {"0"}:
            return "The branch was deleted."
        if (self.pushed_branch or "").startswith("gh-readonly-queue/"):
            return "This is a merge queue's own branch."
        if self.name == "issue_comment" and self.get("issue.pull_request") is None:
            return "The comment is on an issue, not a pull request."
        if "closed" in (self.get("pull_request.state"), self.get("issue.state"), self.get("action")):
            return "The pull request is closed."
        return None
