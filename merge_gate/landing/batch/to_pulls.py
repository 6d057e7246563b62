"""Publishes a batch of pull requests through the API, one after another, and pushes new heads to them."""

from collections.abc import Sequence
from dataclasses import replace

from merge_gate.directives.repair import broken_base_directive
from merge_gate.landing.api_merge import merge_by_api, pull_squash_message
from merge_gate.landing.batch.outcomes import Obstacle
from merge_gate.landing.batch.pull_readiness import obstacle_in, read_readiness
from merge_gate.landing.batch.state import Run
from merge_gate.landing.batch.steps import Step
from merge_gate.landing.batch.terms import Terms
from merge_gate.landing.batch.to_the_base import landed_outcome
from merge_gate.landing.follow_ups import finish
from merge_gate.landing.records import new_landing, start_record
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Base
from merge_gate.model.text import count
from merge_gate.repository.pushing import Moved, Refused
from merge_gate.repository.remote_branches import present_tip
from merge_gate.repository.target import Target
from merge_gate.resolving.writing import remote_branch


def merge_batch(run: Run, terms: Terms, steps: Sequence[Step]) -> None:
    """It stops at the first that is refused, since the others were tested on top of it. Raises Moved."""
    workspace, base = run.workspace, terms.base
    tip = base
    merged = 0
    try:
        for step in steps:
            workspace.context.progress("Landing", merged, len(steps))
            if present_tip(workspace, base.name) != tip.sha:
                raise Moved
            if merged and workspace.scratch.tree_of(tip.sha) != steps[merged - 1].tip.tree:
                raise Moved
            commit = _land(run, terms, step, tip)
            if not commit:
                break
            tip = replace(base, sha=commit)
            merged += 1
    except (Moved, GateError) as error:
        if merged and not (isinstance(error, GateError) and error.code is Code.INTERRUPTED):
            _test_what_is_left(run, terms, _stopped(merged, len(steps)))
        raise
    if 0 < merged < len(steps):
        _test_what_is_left(run, terms, _stopped(merged, len(steps)))
    elif merged and not _is_what_was_tested(run, tip, steps[-1]):
        _test_what_is_left(run, terms, f"{base.name} moved just before the last merge.")


def push_new_head(run: Run, step: Step, base: Base) -> Target:
    """`base` is the real tip, which has the tree that the step was merged into. Raises Moved or Refused."""
    workspace, target = run.workspace, replace(step.candidate.target, base=base)
    work, branch = target.work, remote_branch(workspace, target, runs_hook=not run.options.no_verify)
    message = f"Merge {base.name} into {branch.name}"
    commit = workspace.committer.commit(step.tip.tree, [work.head_sha, base.sha], message)
    try:
        branch.write(workspace, commit)
    except Refused:
        if present_tip(workspace, branch.name) != work.head_sha:
            raise Moved from None
        raise
    assert target.pull
    return Target(replace(work, commit=commit, head_sha=commit), base, replace(target.pull, head_sha=commit))


def require_still_ready(run: Run, terms: Terms, step: Step, base: Base) -> None:
    """Tests take a while. Meanwhile it may have been put on hold, or a check may have failed. Raises Moved."""
    candidate = step.candidate
    assert candidate.target.pull
    pull = run.workspace.github.pull(candidate.target.pull.number)
    if pull.base != base.name:
        raise Moved
    target = Target(candidate.target.work, base, pull)
    readiness = read_readiness(run, target, holds_base_tip=candidate.readiness.is_fresh, afresh=True)
    if obstacle_in(readiness, conflicts=not candidate.change.merges):
        raise Moved
    if terms.rests_on_checks(candidate) and not (readiness.green or step.needs_push):
        raise Moved


def _land(run: Run, terms: Terms, step: Step, base: Base) -> str | None:
    """The commit that landed, or None if it was refused and set aside."""
    require_still_ready(run, terms, step, base)
    target = replace(step.candidate.target, base=base)
    try:
        if step.needs_push:
            target = push_new_head(run, step, base)
        return _merge(run, terms, step, target)
    except Refused as refusal:
        obstacle = Obstacle("blocked", [str(refusal)], step.files)
        if target.work.head_sha != step.candidate.head:  # as when a push dismisses the approvals
            pushed = f"Its resolution was pushed as {target.work.head_sha[:7]}; a later run goes on."
            obstacle = Obstacle("waiting", [pushed, str(refusal)], step.files)
        run.set_aside[step.candidate.id, target.work.head_sha] = obstacle
        return None


def _merge(run: Run, terms: Terms, step: Step, target: Target) -> str:
    workspace, options = run.workspace, run.options
    message = None
    if terms.method == "squash":
        message = pull_squash_message(workspace, target, below=step.below, trailer=step.trailer)
    landing = new_landing(
        state="in_progress",
        remote=workspace.inputs.remote,
        repo=workspace.repo,
        pull_request_number=target.work.pull_number,
        delete_branch=options.delete_branch,
        label=options.label,
        base=target.base.name,
        base_sha=target.base.sha,
        branch=target.own_branch,
        head_sha=target.work.head_sha,
    )
    with start_record(workspace.checkout, landing) as record:
        try:
            merged = merge_by_api(workspace, options, target, terms.method, message, is_just_pushed=step.needs_push)
        except (Moved, Refused) as refusal:
            record.move_to("failed", reason=workspace.context.redact(str(refusal)) or "The base or the head moved.")
            raise
        run.record(replace(landed_outcome(step, merged), actions=finish(workspace, record, merged)))
    return merged


def _stopped(merged: int, total: int) -> str:
    return f"The batch stopped part-way, after {merged} of {count(total, 'change')}."


def _is_what_was_tested(run: Run, tip: Base, last: Step) -> bool:
    """The API pins the head, but nothing pins the base."""
    scratch = run.workspace.scratch
    present_tip(run.workspace, tip.name)
    return scratch.has_commit(tip.sha) and scratch.tree_of(tip.sha) == last.tip.tree


def _test_what_is_left(run: Run, terms: Terms, why: str) -> None:
    result, name = run.result, terms.base.name
    tip = present_tip(run.workspace, name)
    if not tip:
        return
    left = replace(terms.base, sha=tip)
    validation = run.tester.test(left, tip)
    if validation.failures and run.tester.fails_again(left, tip):
        result.validation = validation
        result.directive = broken_base_directive(validation, left, None, None, run.options.as_flags())
        result.reasons.append(f"{why} The tip that was left, {tip[:7]}, was tested and fails.")
        return
    result.validation = run.tester.test(left, tip)
    verdict = "was tested and passes" if result.validation.tested else "is untested, since no test ran"
    result.remarks.append(f"{why} The tip that was left, {tip[:7]}, {verdict}.")
