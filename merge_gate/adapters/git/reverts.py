"""Which commits stand reverted, by the line that `git revert` writes."""

import re
from collections.abc import Iterable
from typing import NamedTuple

DECLARATION = "This reverts commit"
KEPT_PARENT = "reversing\nchanges made to"
_DECLARED = re.compile(rf"{DECLARATION} ([0-9a-f]{{7,}})(?:(?: \(.*\))?, reversing\schanges made to ([0-9a-f]{{7,}}))?")


class Revert(NamedTuple):
    sha: str
    # As the message spells them: `git revert --reference` writes short ids.
    reverted: str
    # For a merge, the parent whose work stays. Empty where the message names none.
    kept_parent: str


class Reverts:
    def __init__(self, messages: Iterable[tuple[str, str]]) -> None:
        """Each commit's id and message, newest first."""
        self._declared = [Revert(sha, *named) for sha, body in messages for named in _DECLARED.findall(body)]

    def __bool__(self) -> bool:
        return bool(self._declared)

    def of(self, commit: str) -> str | None:
        """The revert of this commit that has not itself been reverted."""
        reverts = (each.sha for each in self._declared if commit.startswith(each.reverted) and each.sha != commit)
        return next((sha for sha in reverts if not self.of(sha)), None)

    def standing(self) -> list[Revert]:
        return [each for each in self._declared if not self.of(each.sha)]
