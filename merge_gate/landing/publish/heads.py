"""Gives a pull request a new head: one that we push, or GitHub's own merge of the base into it."""

import time
from collections.abc import Sequence
from dataclasses import replace

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.landing.assemble.batch import Step
from merge_gate.landing.assemble.new_heads import how_to_update, is_rewritten
from merge_gate.landing.change import Change
from merge_gate.landing.run import Run
from merge_gate.model.facts import Base
from merge_gate.model.github import Method
from merge_gate.model.inputs import ChecksInput
from merge_gate.model.record import with_record
from merge_gate.repository.bases import present_tip
from merge_gate.repository.landed.copies import with_landed
from merge_gate.repository.pushing import Moved, Refused
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace
from merge_gate.resolving.writing import remote_branch


def push_new_head(run: Run, step: Step, tip: Base, method: Method, trailer: str = "") -> Target:
    """`tip` is the real one, which has the tree that the step was merged into. Raises Moved or Refused."""
    workspace, change = run.workspace, step.change
    target = replace(change.target, base=tip)
    rewrites = is_rewritten(workspace, change, method, is_resolved=bool(step.resolved or step.below))
    branch = remote_branch(workspace, target, runs_hook=not run.options.no_verify, rewrites=rewrites)
    if rewrites:
        commit = _rebased(workspace, step, target)
    else:
        message = with_record(f"Merge {tip.name} into {branch.name}\n\n{trailer}".strip(), step.files)
        commit = workspace.committer.commit(step.tree, [change.work.head_sha, tip.sha], message)
    try:
        commit = branch.signed(workspace, commit)
        branch.write(workspace, commit)
    except Refused:
        if present_tip(workspace, branch.name) != change.work.head_sha:
            raise Moved from None
        raise
    if step.resolved:
        run.pushed_resolutions.append((target, commit, step.resolved))
    return _with_head(target, commit)


def have_github_update(workspace: Workspace, change: Change, pauses: Sequence[float]) -> Target | None:
    """None if GitHub took the request, but has not made the commit yet. Raises Moved or Refused."""
    failure = None
    for place, pause in enumerate(pauses):
        if place == 0 or failure:
            failure = _ask_for_an_update(workspace, change)
        time.sleep(pause)
        head = present_head(workspace, change)
        if head and head != change.head:
            return _with_head(change.target, head)
    if failure:
        raise Refused(f"{how_to_update(workspace, change)} {failure.message}")
    return None


def _ask_for_an_update(workspace: Workspace, change: Change) -> GitHubError | None:
    """Gives a server's error, which may pass. Raises Moved or Refused."""
    try:
        workspace.github.update_branch(change.require_pull().number, change.head)
    except GitHubError as error:
        if error.is_transient:
            return error
        if error.status not in (403, 404, 405, 409, 422) or error.is_rate_limit:
            raise
        if present_head(workspace, change) != change.head:
            raise Moved from None
        raise Refused(f"{how_to_update(workspace, change)} {error.message}") from None
    return None


def present_head(workspace: Workspace, change: Change) -> str | None:
    """The API can lag behind git."""
    ref = change.require_pull().git_ref
    return workspace.require_remote("Landing a pull request").look_again([ref]).get(ref)


def _rebased(workspace: Workspace, step: Step, target: Target) -> str:
    from merge_gate.resolving.merge import Options, start_merge  # the rules are slow to load
    from merge_gate.resolving.rebasing import rebase_onto_resolution

    merge = start_merge(workspace, target, Options(ChecksInput(checks=["markers"]), "rebase"))
    if step.below:
        merge = replace(merge, landed_up_to=with_landed(workspace.scratch, target.base.sha, step.below))
    return rebase_onto_resolution(merge, step.tree, step.files)


def _with_head(target: Target, commit: str) -> Target:
    assert target.pull
    work = replace(target.work, commit=commit, head_sha=commit)
    return Target(work, target.base, replace(target.pull, head_sha=commit))
