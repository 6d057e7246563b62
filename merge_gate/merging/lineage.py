"""Where each of many heads left the base, from one walk of their history."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from merge_gate.adapters.git.log import Commit, read_commits, read_graph
from merge_gate.adapters.git.scratch import Scratch


class Lineage(NamedTuple):
    # The commits that the base lacks.
    own: dict[str, Commit]
    # Empty if the histories are unrelated.
    ancestors: list[str]


def lineages(scratch: Scratch, base: str, heads: Collection[str]) -> dict[str, Lineage]:
    commits = read_commits(scratch, [*heads, f"^{base}"])
    walks = {head: _walk(commits, head) for head in heads}
    # A head that took in the base joins it at several commits, of which only the newest is an ancestor.
    joints = sorted({sha for _, boundary in walks.values() if len(boundary) > 1 for sha in boundary})
    bits = {sha: 1 << place for place, sha in enumerate(joints)}
    below = _joints_below(scratch, bits)
    found = {}
    for head, (own, boundary) in walks.items():
        newest = [sha for sha in boundary if not any(below.get(other, 0) & bits.get(sha, 0) for other in boundary)]
        # Of several, git's order says which comes first.
        found[head] = Lineage(own, scratch.merge_bases(head, base) if len(newest) > 1 else newest)
    return found


def _walk(commits: dict[str, Commit], head: str) -> tuple[dict[str, Commit], set[str]]:
    """The head's own commits, and the base's commits that they stand on."""
    own, boundary, stack = {}, set(), [head]
    while stack:
        if (sha := stack.pop()) not in commits:
            boundary.add(sha)
        elif sha not in own:
            own[sha] = commits[sha]
            stack += commits[sha].parents
    return own, boundary


def _joints_below(scratch: Scratch, joints: Mapping[str, int]) -> dict[str, int]:
    """For each commit, the bits of the joints among its ancestors."""
    if not joints:
        return {}
    stretch = [*joints, *(f"^{sha}" for sha in scratch.merge_bases(*joints))]
    below: dict[str, int] = {}
    for sha, _, parents in read_graph(scratch, stretch, "--topo-order", "--reverse"):
        below[sha] = 0
        for parent in parents:
            below[sha] |= below.get(parent, 0) | joints.get(parent, 0)
    return below
