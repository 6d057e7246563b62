"""Publishes to the base by a push: a whole batch of refs and worktrees, or a revert."""

from collections.abc import Sequence

from merge_gate.landing.assemble.batch import Step
from merge_gate.landing.change import Held
from merge_gate.landing.gather.gathering import gather_to_land
from merge_gate.landing.publish.follow_ups import finish
from merge_gate.landing.reasons import refused
from merge_gate.landing.run import Run
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import WORKFLOW_BOT
from merge_gate.model.validation import Validation
from merge_gate.repository.local_branches import move_branch
from merge_gate.repository.pushing import Moved, Push, Refused, push_commit, why_hook_may_not_run
from merge_gate.repository.workspace import Workspace


def push_batch(run: Run, base: Base, steps: Sequence[Step], validation: Validation) -> None:
    """Raises Moved."""
    workspace, tip = run.workspace, steps[-1].commit
    # Tests take a while, and an agent may have gone on in its worktree.
    now = {change.id: (change.head, change.target.base) for change in gather_to_land(run)}
    if any(now.get(step.change.id) != (step.change.head, base) for step in steps):
        raise Moved
    workspace.context.progress("Pushing", 0, 1)
    workspace.context.stop_if_cancelled()
    for step in steps:
        run.records.begin(step.change.id, step.change.target, candidate_sha=step.commit)
    try:
        publish_to_base(workspace, tip, base, runs_hook=not run.options.no_verify, lock=run.records.lock)
    except Refused as refusal:
        for step in steps:
            step.change.set_aside(Held([refused(str(refusal))], step.files, validation))
        return
    run.note_pushed(steps, [step.commit for step in steps], base.sha)
    for step in steps:
        step.change.note_actions(finish(workspace, run.records.of(step.change.id), step.commit))


def publish_to_base(workspace: Workspace, commit: str, base: Base, *, runs_hook: bool, lock: int | None = None) -> None:
    """Only while the base is still at `base.sha`. With no remote, the local branch moves. Raises Moved or Refused."""
    if workspace.has_no_remote:
        move_branch(workspace, base.name, commit, base.sha)
        return
    push_commit(workspace, Push(commit, base.name, base.sha, base.sha, runs_hook), lock)
    checkout = workspace.checkout
    if checkout and workspace.uses_own_remote and not workspace.context.trusts_any_owner:
        local = checkout.commit_of(f"refs/heads/{base.name}")
        if local and local != commit:
            workspace.context.warn(f"The local {base.name} is now behind {base.ref}. Run `git pull` on it.")


def hold_what_changes_the_hook(run: Run, base: Base, steps: Sequence[Step]) -> bool:
    """Whether there is any. The push would refuse the whole batch for it."""
    workspace = run.workspace
    if run.request.takes_pulls or run.options.no_verify:
        return False
    if not why_hook_may_not_run(workspace, base.sha, steps[-1].commit):
        return False
    for step in steps:
        if text := why_hook_may_not_run(workspace, step.onto, step.joined):
            step.refuse(text)
    return any(step.change.is_set_aside for step in steps)


def warn_if_no_workflow_follows(workspace: Workspace) -> None:
    context = workspace.context
    if workspace.has_no_remote:
        return
    try:
        is_workflows_own = bool(context.github_token and workspace.repo) and workspace.github.login == WORKFLOW_BOT
    except GateError:
        return  # only a hint is lost
    if is_workflows_own:
        context.warn(
            "This was published with the workflow's own token, which starts no workflow: no scan, guard or deploy "
            "follows. Give `github-token` an App's token."
        )
