"""In a fork's clone, `origin` may lag behind the repository that the work is meant for."""

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.model.facts import Base
from merge_gate.repository.workspace import Workspace

_UPSTREAM = "upstream"


def warn_if_upstream_is_ahead(workspace: Workspace, base: Base) -> None:
    checkout = workspace.checkout
    if not checkout or base.is_a_commit or workspace.inputs.remote != "origin":
        return
    if _UPSTREAM not in checkout.remote_names():
        return
    branch = base.name.removeprefix("origin/")
    tip = _upstream_tip(checkout, branch, may_ask=not workspace.inputs.no_fetch)
    if not tip or (workspace.scratch.has_commit(tip) and workspace.scratch.is_ancestor(tip, base.sha)):
        return
    workspace.context.warn(
        f"{_UPSTREAM}/{branch} has commits that the base, origin's {branch}, lacks. "
        f"If the work is to land there, give --remote {_UPSTREAM}."
    )


def _upstream_tip(checkout: Checkout, branch: str, *, may_ask: bool) -> str | None:
    ref = f"refs/heads/{branch}"
    if may_ask:
        listed = checkout.git.run("ls-remote", _UPSTREAM, ref, ok=None)
        if listed.status == 0:
            return next((line.split()[0] for line in listed.lines if line.endswith(f"\t{ref}")), None)
    return checkout.commit_of(f"refs/remotes/{_UPSTREAM}/{branch}")
