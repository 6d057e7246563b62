"""Whether a change lands as a merge, a squash or a rebase."""

from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import METHODS, Method
from merge_gate.model.inputs import LandingInput
from merge_gate.repository.workspace import Workspace


def landing_method(workspace: Workspace, options: LandingInput, base: Base, *, is_pull: bool) -> Method:
    """The flag's, else the config's, else the first that the repository allows."""
    if chosen := options.method or workspace.config(base).land.method:
        return chosen
    if not (workspace.repo and workspace.context.github_token and base.remote):
        return "merge"
    from merge_gate.adapters.github.rules import allowed_methods, base_rules

    try:
        allowed = allowed_methods(workspace.github) & base_rules(workspace.github, base.name).methods
    except GateError as error:
        if is_pull:
            raise
        # A push needs no API, and the remote refuses one that breaks its rules.
        workspace.context.warn(f"{error.message} So it lands as a merge; give --method to choose.")
        return "merge"
    return next((method for method in METHODS if method in allowed), "merge")
