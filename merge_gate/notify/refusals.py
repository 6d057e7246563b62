"""Why no agent is to be woken for a broken pull request: it would be refused a start, or has had its tries."""

from merge_gate.landing.ci.failure import failing_on_base
from merge_gate.model.github import Pull
from merge_gate.notify.verdict import Verdict
from merge_gate.repository.attributes import merge_rules
from merge_gate.repository.dependency_bots import bot_of_head
from merge_gate.repository.workspace import Workspace


def why_wake_no_agent(workspace: Workspace, verdict: Verdict, pull: Pull, *, allows_forks: bool) -> str | None:
    if pull.is_fork and not allows_forks:
        return "It comes from a fork, whose text could steer an agent, and to which merge-gate never pushes."
    if bot := bot_of_head(workspace.scratch, verdict.head_sha, pull.head_ref, pull.author):
        return f"It is {bot.capitalize()}'s, which stops updating a branch that another has pushed to."
    if is_the_bases_failure(workspace, verdict):
        return f"{verdict.base.name} fails in the same way, and needs a repair first."
    return verdict.used_up or _why_not_regenerated(workspace, verdict)


def is_the_bases_failure(workspace: Workspace, verdict: Verdict) -> bool:
    if verdict.base_fails:
        return True
    return bool(verdict.red_checks) and failing_on_base(workspace, verdict.base).issuperset(verdict.red_checks)


def _why_not_regenerated(workspace: Workspace, verdict: Verdict) -> str | None:
    """A tool that is missing here is no reason, since the agent's job may have it."""
    if not (verdict.generated_paths and verdict.ancestor):
        return None
    from merge_gate.resolving.rule_work import why_never_regenerated  # the rules are slow to load

    touched = [change.path for change in workspace.scratch.changes(verdict.ancestor, verdict.head_sha)]
    settled = merge_rules(workspace.scratch, verdict.base.sha, verdict.generated_paths).union_paths
    for path in verdict.generated_paths:
        why = why_never_regenerated(workspace.config(verdict.base), path, touched)
        if why and path not in settled:
            return f"{path} is generated, and no agent may merge it by hand. {why}"
    return None
