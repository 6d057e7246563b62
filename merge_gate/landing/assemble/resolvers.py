"""Has `resolve` settle one change's conflicts with what will be under it, or repair its failure there."""

import re
from dataclasses import replace

from merge_gate.checks.recipes import STEPS
from merge_gate.landing.assemble.batch import AgentJob, RecordedWork
from merge_gate.landing.assess.assessing import against_the_policy
from merge_gate.landing.change import Change, Failed, Held, NeedsResolution, State
from merge_gate.landing.reasons import Cause, Need, Reason, clashes_with, conflicts_with, refused
from merge_gate.landing.run import Run
from merge_gate.model.errors import GateError
from merge_gate.repository.target import Target
from merge_gate.resolving.engine import Blocked, Resolved, resolve_merge, untouched
from merge_gate.resolving.merge import Merge, Options, start_merge
from merge_gate.resolving.recorded import resolve_as_recorded
from merge_gate.resolving.remembered import recall_agent_failure, remember_agent_failure


def resolve_change(run: Run, change: Change, onto: str, job: AgentJob | RecordedWork | None) -> Resolved | State:
    """With an agent, `onto` must have landed or passed its checks here, since its work is lost if `onto` is."""
    workspace, base = run.workspace, change.target.base
    target = replace(change.target, base=replace(base, sha=onto))
    if isinstance(job, RecordedWork):
        resolved = _as_recorded(run, target, job)
    else:
        resolved = _by_agent(run, target, job) if job else _by_rules(run, target)
    if isinstance(resolved, State):
        return resolved
    if resolved.tree == workspace.scratch.tree_of(onto):
        text = f"Once its conflicts are resolved, it adds nothing to {base.name}."
        return Held([refused(text) if job else Reason(Need.SKIP, Cause.NOTHING_NEW, text)], resolved.files)
    # An agent or a generator may have edited paths that the policy keeps for a person.
    if run.options.auto and (reasons := against_the_policy(workspace, change, resolved.tree)):
        return Held(reasons)
    return resolved


def _by_rules(run: Run, target: Target) -> Resolved | State:
    """A conflict that the rules leave is remembered by tree, so it is not tried again when its batch has landed."""
    scratch = run.workspace.scratch
    head, base = target.work.commit, target.base.sha
    ancestors = scratch.last_merge_bases(head, base)
    key = (head, scratch.tree_of(base), *ancestors)
    resolved = run.left_by_rules.get(key) or _outcome(
        resolve_merge(start_merge(run.workspace, target, _options(run, None)))
    )
    if isinstance(resolved, State):
        run.left_by_rules[key] = resolved
    return resolved


def _as_recorded(run: Run, target: Target, work: RecordedWork) -> Resolved | State:
    changed = {change.path for change in run.workspace.scratch.changes(work.under, target.base.sha)}
    if not changed.isdisjoint(file.file_path for file in work.files):
        return NeedsResolution([Reason(Need.ACT, Cause.CONFLICT, "The files that its agent resolved have changed.")])
    merge = start_merge(run.workspace, target, replace(_options(run, None), is_edited=True))
    return _outcome(resolve_as_recorded(merge, work.commit, work.files))


def _by_agent(run: Run, target: Target, job: AgentJob) -> Resolved | State:
    """It works on one head only once, however often the base moves."""
    head, base = target.work.commit, target.base.sha
    if head not in run.agent_work:
        run.agent_work[head] = (base, _start_agent(run, start_merge(run.workspace, target, _options(run, job))))
    under, resolved = run.agent_work[head]
    if under == base or isinstance(resolved, State):
        return resolved
    return _carried_over(run, target, under, resolved)


def _options(run: Run, job: AgentJob | None) -> Options:
    """What the rules settle is built and tested later, with its whole batch."""
    checks = run.options
    options = Options(checks, is_named=bool(run.request.head), may_sign=False)
    if job:
        return replace(options, agent=job.command, attempts=job.attempts, failed_ci=job.failed_ci)
    checks = checks.model_copy(update={"checks": [name for name in checks.checks if name not in STEPS]})
    return replace(options, checks=checks, is_edited=False)


def _start_agent(run: Run, merge: Merge) -> Resolved | State:
    # Asked before any test runs, since only the agent could help this change.
    if error := recall_agent_failure(merge) or run.request.read_agent_failure(merge.target):
        run.remembered_agent_error = error
        return _held_for(error, merge)
    if _fails_for_every_change(run):
        last = run.agent_errors[-1]
        error = GateError(last.code, f"The agent was not started, having failed twice. {last.message}", last.suggestion)
        remember_agent_failure(merge, error)
        return _held_for(error, merge)
    resolved = resolve_merge(merge)
    run.agent_runs += resolved.agent_runs
    if isinstance(resolved, Blocked) and resolved.error:
        run.agent_errors.append(resolved.error)
        return _held_for(resolved.error, merge)
    if isinstance(resolved, Blocked) and resolved.validation and resolved.validation.base_fails:
        return Failed(_not_resolved(resolved).reasons, resolved.files, resolved.validation)
    if isinstance(resolved, Blocked) and resolved.agent_runs:
        run.used_its_attempts.add(merge.target.work.commit)
    return _outcome(resolved)


def _fails_for_every_change(run: Run) -> bool:
    """One failure may be about its change. Two alike, from an agent that has done nothing else, are about the agent."""
    if len(run.agent_errors) < 2 or run.agent_runs > len(run.agent_errors):
        return False
    # The first sentence names the change, and a word with a digit may be a time or a request's id.
    said = [re.sub(r"\S*\d\S*", "", error.message.partition(". ")[2]) for error in run.agent_errors[-2:]]
    return said[0] == said[1]


def _held_for(error: GateError, merge: Merge) -> Held:
    texts = [f"{error.code}: {error.message}", error.suggestion]
    return Held([Reason(Need.ACT, Cause.AGENT_FAILED, text) for text in texts], untouched(merge, error.message).files)


def _outcome(resolved: Resolved | Blocked) -> Resolved | State:
    return _not_resolved(resolved) if isinstance(resolved, Blocked) else resolved


def _not_resolved(blocked: Blocked) -> NeedsResolution:
    merge = blocked.merge
    if merge.plain_conflicts:
        return _left(conflicts_with(merge.target.base), blocked)
    if merge.clashes:
        return _left(clashes_with(merge.target.base), blocked)
    return _left(Reason(Need.ACT, Cause.NOT_REPAIRED, "It was not repaired."), blocked)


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
    return replace(resolved, tree=again.tree, files=[*resolved.files, *again.files])


def _left(first: Reason, blocked: Blocked) -> NeedsResolution:
    reasons = [first, *(replace(first, text=text) for text in blocked.reasons)]
    # With no conflict to explain, the directive is made from the checks.
    return NeedsResolution(reasons, blocked.files, None if blocked.merge.plain_conflicts else blocked.validation)
