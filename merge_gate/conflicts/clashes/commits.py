"""Names the commit that brought each side of a clash."""

import re
from collections.abc import Sequence
from dataclasses import replace

from merge_gate.adapters.git.log import read_changes, read_commits
from merge_gate.adapters.git.scratch import TRIAL_TIME, Scratch
from merge_gate.model.facts import Clash, Place

# Each takes two walks of history.
_MOST_CLASHES = 10


def with_commits(scratch: Scratch, clashes: Sequence[Clash]) -> list[Clash]:
    named = []
    for clash in clashes[:_MOST_CLASHES]:
        _, branch, base = clash.sides
        on_branch = _with_commit(scratch, clash.on_branch, [branch, f"^{base}"])
        on_base = _with_commit(scratch, clash.on_base, [base, f"^{branch}"])
        named.append(replace(clash, on_branch=on_branch, on_base=on_base))
    return [*named, *clashes[_MOST_CLASHES:]]


def _with_commit(scratch: Scratch, place: Place, stretch: Sequence[str]) -> Place:
    """The last that added its text or its file, or else the only one that changed the file."""
    from merge_gate.conflicts.causes import describe_commits  # which a merge without a clash does not wait for

    commits = read_commits(scratch, stretch)

    def that_changed_it(*options: str) -> list[str]:
        found = read_changes(scratch, stretch, [place.path], "--no-merges", "--full-history", "--no-renames", *options)
        return [sha for sha, _ in found if sha in commits and commits[sha].time != TRIAL_TIME]

    # Without its value, which may be a secret.
    text = re.split("[=\0]", place.text[:200])[0]
    found = that_changed_it(f"-S{text}" if text else "--diff-filter=A")[:1] or that_changed_it()
    return place._replace(commit=describe_commits(commits)[found[0]]) if len(found) == 1 else place
