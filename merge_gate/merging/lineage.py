"""Where each of many heads left the base, from one walk of their history."""

from collections.abc import Collection
from typing import NamedTuple

from merge_gate.adapters.git.log import Commit, read_commits
from merge_gate.adapters.git.scratch import Scratch


class Lineage(NamedTuple):
    # The commits that the base lacks.
    own: dict[str, Commit]
    # Empty if the histories are unrelated.
    ancestors: list[str]


def lineages(scratch: Scratch, base: str, heads: Collection[str]) -> dict[str, Lineage]:
    commits, found = read_commits(scratch, [*heads, f"^{base}"]), {}
    for head in heads:
        own, boundary, stack = {}, set(), [head]
        while stack:
            if (sha := stack.pop()) not in commits:
                boundary.add(sha)
            elif sha not in own:
                own[sha] = commits[sha]
                stack += commits[sha].parents
        found[head] = Lineage(own, scratch.merge_bases(head, base) if len(boundary) > 1 else list(boundary))
    return found
