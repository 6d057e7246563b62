"""Looks up a pull request, where the verdict can do without it if need be."""

from merge_gate.core.errors import GateError
from merge_gate.core.facts import Pull
from merge_gate.merging.workspace import Workspace


def find_pull(workspace: Workspace, number: int | None, *, is_needed: bool) -> Pull | None:
    """None without a token. Unless the verdict needs it, a failed lookup only warns."""
    if not number or not workspace.context.github_token:
        return None
    try:
        return workspace.hub.pull(number)
    except GateError as error:
        if is_needed:
            raise
        workspace.context.warn(f"{error.message} {error.suggestion}")
        return None
