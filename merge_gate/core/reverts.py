"""Which commits stand reverted, by the line that `git revert` writes."""

import re
from collections.abc import Iterable

DECLARATION = "This reverts commit"


class Reverts:
    def __init__(self, messages: Iterable[tuple[str, str]]) -> None:
        """Each commit's id and message, newest first. `git revert --reference` writes a short id."""
        self._declared = [
            (named, sha) for sha, body in messages for named in re.findall(f"{DECLARATION} ([0-9a-f]{{7,}})", body)
        ]

    def __bool__(self) -> bool:
        return bool(self._declared)

    def of(self, commit: str) -> str | None:
        """The revert of this commit that has not itself been reverted."""
        reverts = (sha for named, sha in self._declared if commit.startswith(named) and sha != commit)
        return next((sha for sha in reverts if not self.of(sha)), None)
