"""Resolves one branch's conflicts with one base, and checks the result. It writes only to the scratch repository."""

from merge_gate.model.text import count
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace
from merge_gate.resolving.agent_runs import run_agent
from merge_gate.resolving.agent_trust import why_no_agent
from merge_gate.resolving.checking import Checked, check_tree
from merge_gate.resolving.merge import Merge, start_merge
from merge_gate.resolving.options import Options
from merge_gate.resolving.outcome import Blocked, Clean, Resolved, blocked, resolved_files
from merge_gate.resolving.rebasing import rebase_onto_resolution
from merge_gate.resolving.rule_work import RuleWork, apply_rules


def resolve_target(workspace: Workspace, target: Target, options: Options) -> Clean | Resolved | Blocked:
    """The target's base may be any commit, also one that only the scratch repository has."""
    merge = start_merge(workspace, target, options)
    if not merge.plain_conflicts:
        return Clean(merge.trial.merge.tree)
    return resolve_merge(merge)


def resolve_merge(merge: Merge) -> Resolved | Blocked:
    work = apply_rules(merge)
    checked = check_tree(merge, work.tree) if work.is_complete else None
    if checked and checked.has_passed:
        return resolved(merge, work, checked)
    command = merge.options.agent
    if not command or (checked and _is_the_bases_failure(checked)):
        return blocked(merge, work, checked, [])
    if refusal := why_no_agent(merge, work.tree):
        return blocked(merge, work, checked, [refusal])
    runs = run_agent(merge, work, command, checked)
    failures = [runs.failure] if runs.failure else []
    if not runs.checked.has_passed:
        gave_up = f"The agent's files did not pass, after {count(runs.count, 'attempt')}."
        return blocked(merge, work, runs.checked, [*failures, gave_up], runs.count)
    if runs.failure:
        merge.workspace.context.warn(f"The agent's files passed, though it did not end well. {runs.failure}")
    return resolved(merge, work, runs.checked, runs.count)


def resolved(merge: Merge, work: RuleWork, checked: Checked, agent_runs: int = 0) -> Resolved:
    assert checked.validation
    files = resolved_files(merge, work, by_agent=True)
    commit = _commit(merge, checked.tree)
    return Resolved(checked.tree, commit, files, checked.validation, agent_runs, checked.findings, checked.other_edits)


def _is_the_bases_failure(checked: Checked) -> bool:
    return bool(checked.validation and all(check.base_fails for check in checked.validation.failures))


def _commit(merge: Merge, tree: str) -> str:
    if merge.options.method == "rebase":
        return rebase_onto_resolution(merge, tree)
    work, base = merge.target.work, merge.target.base
    message = f"Merge {base.name} into {work.title}"
    return merge.workspace.committer.commit(tree, [work.head_sha, base.sha], message, may_sign=merge.options.may_sign)
