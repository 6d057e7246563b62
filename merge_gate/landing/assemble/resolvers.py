"""Has `resolve` settle one change's conflicts with what will be under it."""

from dataclasses import replace

from merge_gate.landing.assess.assessing import against_the_policy
from merge_gate.landing.change import Change, Held, NeedsResolution, State
from merge_gate.landing.reasons import Cause, Need, Reason, clashes_with, conflicts_with, refused
from merge_gate.landing.run import Run
from merge_gate.repository.target import Target
from merge_gate.resolving.engine import Blocked, Resolved, resolve_merge
from merge_gate.resolving.merge import Options, start_merge


def resolve_change(run: Run, change: Change, onto: str, agent: str | None) -> Resolved | State:
    """With an agent, `onto` must have landed, so that nothing under the agent's work can be set aside."""
    workspace, base = run.workspace, change.target.base
    target = replace(change.target, base=replace(base, sha=onto))
    resolved = _by_agent(run, target, agent) if agent else _by_rules(run, target)
    if isinstance(resolved, State):
        return resolved
    if resolved.tree == workspace.scratch.tree_of(onto):
        text = f"Once its conflicts are resolved, it adds nothing to {base.name}."
        return Held([refused(text) if agent else Reason(Need.SKIP, Cause.NOTHING_NEW, text)], resolved.files)
    # An agent may have edited paths that the policy keeps for a person.
    if resolved.other_edits and run.options.auto and (reasons := against_the_policy(workspace, change, resolved.tree)):
        return Held(reasons)
    return resolved


def _by_rules(run: Run, target: Target) -> Resolved | State:
    """What they leave on top of a batch is not tried again once that batch is the base."""
    scratch = run.workspace.scratch
    head, base = target.work.commit, target.base.sha
    ancestors = scratch.last_merge_bases(head, base)
    key = (head, scratch.tree_of(base), *ancestors)
    resolved = run.left_by_rules.get(key) or _resolve(run, target, None)
    if isinstance(resolved, State):
        run.left_by_rules[key] = resolved
    return resolved


def _by_agent(run: Run, target: Target, agent: str) -> Resolved | State:
    """It works on one head only once, however often the base moves."""
    head, base = target.work.commit, target.base.sha
    if head not in run.agent_work:
        run.agent_work[head] = (base, _resolve(run, target, agent))
    under, resolved = run.agent_work[head]
    if under == base or isinstance(resolved, State):
        return resolved
    return _carried_over(run, target, under, resolved)


def _options(run: Run, agent: str | None) -> Options:
    """With no build or test, since the batch gets those as a whole."""
    options = run.options
    checks = options.model_copy(update={"checks": [name for name in options.checks if name not in ("build", "test")]})
    return Options(
        checks,
        agent=agent,
        attempts=options.attempts,
        is_named=bool(run.request.head),
        may_sign=False,
        is_edited=bool(agent),
    )


def _resolve(run: Run, target: Target, agent: str | None) -> Resolved | State:
    resolved = resolve_merge(start_merge(run.workspace, target, _options(run, agent)))
    run.agent_runs += resolved.agent_runs
    if isinstance(resolved, Blocked):
        obstacle = conflicts_with if resolved.merge.plain_conflicts else clashes_with
        return _left(obstacle(target.base), resolved)
    return resolved


def _carried_over(run: Run, target: Target, under: str, resolved: Resolved) -> Resolved | State:
    """The base moved while the agent worked. Both are taken as changes to the old tip, even if it was forced off."""
    scratch = run.workspace.scratch
    work = scratch.commit(resolved.tree, under)
    base = replace(target.base, sha=scratch.commit(scratch.tree_of(target.base.sha), under))
    branch = replace(target.work, commit=work, head_sha=work)
    merge = start_merge(run.workspace, Target(branch, base, target.pull), _options(run, None))
    if not merge.needs_resolving:
        return replace(resolved, tree=merge.trial.merge.tree)
    again = resolve_merge(merge)
    if isinstance(again, Blocked):
        text = f"{base.name} moved while the agent worked, and now conflicts with its resolution."
        return _left(Reason(Need.ACT, Cause.CONFLICT, text), again)
    return replace(resolved, tree=again.tree)


def _left(first: Reason, blocked: Blocked) -> NeedsResolution:
    reasons = [first, *(replace(first, text=text) for text in blocked.reasons)]
    # With no conflict to explain, the directive is made from the checks.
    return NeedsResolution(reasons, blocked.files, None if blocked.merge.plain_conflicts else blocked.validation)
