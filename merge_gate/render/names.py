"""What a person calls a change, where a report has its id: #N, a full ref name or a worktree's path."""

import os
import re
from collections import Counter
from collections.abc import Mapping

from merge_gate.model.reports import short_name


def name_of(change_id: str, branch: str | None) -> str:
    """A worktree goes by its branch or, if it has none, by its folder."""
    if os.path.isabs(change_id):
        return branch or os.path.basename(change_id)
    return short_name(change_id)


def short_path(path: str) -> str:
    """From the current folder, if that is shorter."""
    try:
        return min(path, os.path.relpath(path), key=len)
    except FileNotFoundError:  # `cleanup` has just removed the current folder
        return path


class Names:
    """Of the changes in one report. A worktree whose name another change has too keeps its path."""

    def __init__(self, branches: Mapping[str, str | None]) -> None:
        """`branches` has each change's id, and its branch if that is known."""
        names = {change_id: name_of(change_id, branch) for change_id, branch in branches.items()}
        uses = Counter(names.values())
        self._names = {}
        for change_id, name in names.items():
            is_ambiguous = os.path.isabs(change_id) and uses[name] > 1
            if name != change_id and not is_ambiguous:
                self._names[change_id] = name
        ids = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._command_or_id = re.compile(rf"`[^`]*`|(?<![^\s(])(?:{ids})(?=\)?[.,:;]?(?!\S))")

    def of(self, change_id: str) -> str:
        return self._names.get(change_id) or short_name(change_id)

    def within(self, sentence: str) -> str:
        """With a name for each id. A command between backticks stays fit to paste."""
        return self._command_or_id.sub(lambda found: self._names.get(found[0], found[0]), sentence)
