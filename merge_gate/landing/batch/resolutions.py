"""Has `resolve` settle one change's conflicts with what will be under it."""

from dataclasses import replace

from merge_gate.landing.batch.outcomes import Obstacle
from merge_gate.landing.batch.state import Run
from merge_gate.model.inputs import LandingInput
from merge_gate.repository.target import Target
from merge_gate.resolving.engine import resolve_target
from merge_gate.resolving.options import Options
from merge_gate.resolving.outcome import Blocked, Resolved


def without_commands(options: LandingInput) -> LandingInput:
    """The batch is built and tested as a whole."""
    return options.model_copy(update={"checks": [name for name in options.checks if name not in ("build", "test")]})


def by_rules(run: Run, target: Target) -> Resolved | Obstacle:
    """For a target that conflicts."""
    resolved = _resolve(run, target, None)
    if isinstance(resolved, Obstacle):
        return replace(resolved, is_for_an_agent=True)
    return resolved


def by_agent(run: Run, target: Target, agent: str) -> Resolved | Obstacle:
    """The target's base must have landed, so that nothing under the agent's work can be set aside. It runs once."""
    head, base = target.work.commit, target.base.sha
    if head not in run.agent_work:
        run.agent_work[head] = (base, _resolve(run, target, agent))
    under, resolved = run.agent_work[head]
    if under == base or isinstance(resolved, Obstacle):
        return resolved
    return _carried_over(run, target, under, resolved)


def _resolve(run: Run, target: Target, agent: str | None) -> Resolved | Obstacle:
    options = Options(without_commands(run.options), agent=agent, attempts=1, may_sign=False)
    resolved = resolve_target(run.workspace, target, options)
    assert isinstance(resolved, Resolved | Blocked), "the caller has seen it conflict"
    run.result.agent_runs += resolved.agent_runs
    if isinstance(resolved, Blocked):
        return Obstacle("blocked", [f"It conflicts with {target.base.name}.", *resolved.reasons], resolved.files)
    return resolved


def _carried_over(run: Run, target: Target, under: str, resolved: Resolved) -> Resolved | Obstacle:
    """The base moved while the agent worked. With `under` as the ancestor, a commit that it lost does not come back."""
    scratch = run.workspace.scratch
    work = scratch.commit(resolved.tree, under)
    base = replace(target.base, sha=scratch.commit(scratch.tree_of(target.base.sha), under))
    options = Options(without_commands(run.options), may_sign=False)
    branch = replace(target.work, commit=work, head_sha=work)
    again = resolve_target(run.workspace, Target(branch, base, target.pull), options)
    if isinstance(again, Blocked):
        reason = f"{base.name} moved while the agent worked, and now conflicts with its resolution."
        return Obstacle("blocked", [reason, *again.reasons], again.files)
    return replace(resolved, tree=again.tree)
