"""Finds the true ancestor, deepening a shallow history until it is certain."""

from collections.abc import Sequence

from merge_gate.adapters.git.log import read_commits_ignoring_dates
from merge_gate.model.errors import Code, GateError
from merge_gate.repository.workspace import Workspace

_DEPTHS = (50, 400, 3200)


def find_ancestor(workspace: Workspace, branch: str, base: str) -> str:
    known: str | None = workspace.scratch.answers.about("ancestor").get((branch, base))
    if known:
        return known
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
        ancestors, edges = _ancestors_and_edges(workspace, tips)
        if not edges:
            return ancestors
        if not remote:
            break
        if depth is None or not remote.deepen(edges, depth):
            remote.unshallow()
            break
    ancestors, edges = _ancestors_and_edges(workspace, tips)
    if edges:
        raise GateError(
            Code.HISTORY_INCOMPLETE,
            "The clone is shallow, and the history that decides the common ancestor could not be fetched.",
            "Allow fetching, or run `git fetch --unshallow` first.",
        )
    return ancestors


def _ancestors_and_edges(workspace: Workspace, tips: Sequence[str]) -> tuple[list[str], set[str]]:
    """The ancestors that can be seen, and the shallow edges above them, each of which may hide a nearer one."""
    scratch = workspace.scratch
    ancestors = scratch.merge_bases(*tips)
    shallow = scratch.shallow_commits()
    if not shallow:
        return ancestors, set()
    # Git merges several ancestors with each other first, which needs their own ancestor too.
    lowest = ancestors
    while len(lowest) > 1:
        lowest = scratch.merge_bases(*lowest)
    above = read_commits_ignoring_dates(scratch, [*tips, *(f"^{sha}" for sha in lowest)])
    edges = shallow.intersection(above)
    # A fetch with a depth also lists a first commit as an edge when it lies at exactly that depth.
    return ancestors, {edge for edge in edges if scratch.stored_parents(edge)}
