"""Finds the true ancestor, deepening a shallow history until it is certain."""

from collections.abc import Sequence

from merge_gate.core.errors import Code, GateError
from merge_gate.merging.workspace import Workspace

_DEPTHS = (50, 400, 3200)


def find_ancestor(workspace: Workspace, branch: str, base: str) -> str:
    if ancestors := settle_history(workspace, [branch, base]):
        return ancestors[0]
    raise unrelated(branch, base)


def unrelated(branch: str, base: str) -> GateError:
    return GateError(
        Code.UNRELATED_HISTORIES,
        f"The branch ({branch[:7]}) and the base ({base[:7]}) have unrelated histories: they share no commit.",
        "Check that --base and --remote name what this work started from.",
    )


def settle_history(workspace: Workspace, tips: Sequence[str]) -> list[str]:
    """The best common ancestors of all `tips`, once no missing history could change the answer."""
    remote = workspace.remote
    for depth in (*_DEPTHS, None):
        ancestors, edges = _ancestors_and_doubts(workspace, tips)
        if not edges:
            return ancestors
        if not remote:
            break
        if depth is None or not remote.deepen(edges, depth):
            remote.unshallow()
            ancestors, edges = _ancestors_and_doubts(workspace, tips)
            if not edges:
                return ancestors
            break
    raise GateError(
        Code.HISTORY_INCOMPLETE,
        "The clone is shallow, and the history that decides the common ancestor could not be fetched.",
        "Allow fetching, or run `git fetch --unshallow` first.",
    )


def _ancestors_and_doubts(workspace: Workspace, tips: Sequence[str]) -> tuple[list[str], set[str]]:
    """A shallow edge above the ancestor may hide a path to a nearer one. Several ancestors need their own."""
    scratch = workspace.scratch
    ancestors = lowest = scratch.merge_bases(*tips)
    if not (shallow := scratch.shallow_commits()):
        return ancestors, set()
    while len(lowest) > 1:
        lowest = scratch.merge_bases(*lowest)
    edges = shallow.intersection(scratch.commits(*tips, *(f"^{sha}" for sha in lowest)))
    # A fetch with a depth also lists a first commit as an edge when it lies at exactly that depth.
    return ancestors, {edge for edge in edges if scratch.names_a_parent(edge)}
