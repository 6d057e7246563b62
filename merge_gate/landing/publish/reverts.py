"""Takes commits back from a base that fails. A base is never rewritten, so that is a revert."""

from collections.abc import Sequence
from dataclasses import replace

from merge_gate.adapters.git.log import Commit, read_commits
from merge_gate.adapters.git.reverts import DECLARATION, KEPT_PARENT
from merge_gate.checks.testers import Answer, LocalTester, confirmed, first_failing
from merge_gate.landing.change import Change, Held, Landed
from merge_gate.landing.publish.branches import publish_to_base
from merge_gate.landing.reasons import Cause, Need, Reason
from merge_gate.landing.run import BrokenBase, Run
from merge_gate.model.errors import GateError
from merge_gate.model.text import some_of
from merge_gate.repository.bases import present_tip
from merge_gate.repository.pushing import Moved, Refused
from merge_gate.repository.workspace import Workspace

REVERT_TRAILER = "Reverted-By: merge-gate guard"


def passing_revert(
    workspace: Workspace, tester: LocalTester, tip: str, culprits: Sequence[Commit], *, may_sign: bool
) -> str:
    """One commit that takes back what each culprit changed from its first parent. Raises Refused."""
    scratch = workspace.scratch
    if any(REVERT_TRAILER in culprit.body for culprit in culprits):
        raise Refused("That is our own revert, which is never reverted.")
    tree = scratch.tree_of(tip)
    declarations = []
    for culprit in reversed(culprits):
        # Its parent's files, as a child of the culprit: merging that undoes the culprit and nothing else.
        before = scratch.commit(scratch.tree_of(culprit.parents[0]), culprit.sha)
        merged = scratch.merge(scratch.commit(tree, tip), before)
        if not merged.is_clean:
            raise Refused("Its revert conflicts with later commits.")
        tree = merged.tree
        kept = f", {KEPT_PARENT} {culprit.parents[0]}" if len(scratch.stored_parents(culprit.sha)) > 1 else ""
        declarations.append(f"{DECLARATION} {culprit.sha}{kept}.")
    message = "\n\n".join([f'Revert "{culprits[0].subject}"', *declarations, REVERT_TRAILER])
    revert = workspace.committer.commit(tree, [tip], message, may_sign=may_sign)
    tester.labels[revert] = f"the revert of {culprits[0].sha[:7]}"
    validation = tester.validation(revert)
    was_not_run = any(validation.status_of(check.name) == "skipped" for check in tester.validation(tip).failures)
    if validation.failures or was_not_run:
        raise Refused("Reverting it does not make the base pass.")
    return revert


def revert_what_broke(run: Run, broken: BrokenBase) -> None:
    """For a batch that left a tip which fails. Only what this run merged is taken back, and as little as will do."""
    workspace, merged = run.workspace, list(broken.merged)
    try:
        base = replace(broken.base, sha=present_tip(workspace, broken.base.name) or broken.base.sha)
        tester = run.testers.on(replace(base, sha=broken.start))
        landings = [_landing_of(workspace, change) for change in merged]
        if confirmed(tester, base.sha) is Answer.PASSED:
            run.remark(f"{broken.text} It has been repaired since.")
            del run.broken_bases[base.name]
            return
        culprit = first_failing(tester, broken.start, [landing.sha for landing in landings]).culprit
        if culprit is None:
            raise Refused("None of these changes broke it.")
        try:
            reverted = merged[culprit : culprit + 1]
            revert = passing_revert(workspace, tester, base.sha, landings[culprit : culprit + 1], may_sign=True)
        except Refused:
            reverted = merged[culprit:]
            revert = passing_revert(workspace, tester, base.sha, landings[culprit:], may_sign=True)
        publish_to_base(workspace, revert, base, runs_hook=not run.options.no_verify)
    except (Refused, Moved, GateError) as error:
        workspace.context.stop_if_cancelled()
        broken.text += f" Nothing was reverted. {'The base has moved.' if isinstance(error, Moved) else error}"
        return
    broken.revert = revert
    broken.merged = reverted
    broken.text += f" So {some_of(change.id for change in reverted)} was reverted in {revert[:7]}, which passes."
    for change in reverted:
        text = f"It landed without the rest of its batch, and was reverted in {revert[:7]}. Open a new pull request."
        change.set_aside(Held([Reason(Need.ACT, Cause.REVERTED, text)], change.state.files))
        change.is_judged = False


def _landing_of(workspace: Workspace, change: Change) -> Commit:
    """Its commit on the base, with the tip before it as the parent. A rebase has more commits in between."""
    assert isinstance(change.state, Landed) and change.state.commit
    commit = read_commits(workspace.scratch, [change.state.commit], "--no-walk")[change.state.commit]
    if change.state.rebased_onto:
        return commit._replace(parents=[change.state.rebased_onto])
    return commit
