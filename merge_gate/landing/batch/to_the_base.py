"""Publishes a batch of refs and worktrees, in one push."""

from collections.abc import Sequence
from dataclasses import replace

from merge_gate.landing.batch.gathering import gather
from merge_gate.landing.batch.outcomes import Obstacle, Outcome
from merge_gate.landing.batch.state import Run
from merge_gate.landing.batch.steps import Step
from merge_gate.landing.follow_ups import finish
from merge_gate.landing.left_out import warn_if_base_needs_pull
from merge_gate.landing.publishing import publish_to_base
from merge_gate.landing.records import OpenRecord, new_landing
from merge_gate.model.facts import Base
from merge_gate.repository.pushing import Moved, Refused


def landed_outcome(step: Step, merged_sha: str | None) -> Outcome:
    """With no commit, that of a dry run."""
    target = step.candidate.target
    return Outcome(
        step.candidate.id,
        "landed" if merged_sha else "ready",
        target.base.name,
        target,
        target.pull,
        files=step.files,
        merged_sha=merged_sha,
        has_landed_now=True,
    )


def push_batch(run: Run, base: Base, steps: Sequence[Step]) -> None:
    """Raises Moved."""
    workspace, tip = run.workspace, steps[-1].tip.commit
    # Tests take a while, and an agent may have gone on in its worktree.
    heads = {each.id: each.head for each in gather(run) if not each.obstacle}
    if any(heads.get(step.candidate.id) != step.candidate.head for step in steps):
        raise Moved
    workspace.context.progress("Pushing", 0, 1)
    try:
        publish_to_base(workspace, tip, base, runs_hook=not run.options.no_verify)
    except Refused as refusal:
        for step in steps:
            run.set_aside[step.candidate.id, step.candidate.head] = Obstacle("blocked", [str(refusal)], step.files)
        return
    for step in steps:
        run.record(landed_outcome(step, step.tip.commit))
    warn_if_base_needs_pull(workspace, base, tip)


def delete_landed_branches(run: Run) -> None:
    """Also those that landed before, since a run may have been killed just after its push."""
    workspace = run.workspace
    if workspace.has_no_remote:
        workspace.context.warn("There is no remote branch to delete. `merge-gate cleanup` removes the local ones.")
        return
    for outcome in list(run.outcomes.values()):
        if not (outcome.target and outcome.merged_sha):
            continue
        target = outcome.target
        landing = new_landing(
            state="in_progress",
            remote=workspace.inputs.remote,
            delete_branch=True,
            base=target.base.name,
            base_sha=target.base.sha,
            branch=target.own_branch,
            head_sha=target.work.head_sha,
        )
        actions = finish(workspace, OpenRecord(landing), outcome.merged_sha)
        run.outcomes[outcome.id] = replace(outcome, actions=actions)
