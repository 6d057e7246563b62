"""Makes the commit that the base will move to."""

from collections.abc import Sequence

from merge_gate.adapters.git.authoring import read_authored
from merge_gate.landing.squash_message import squash_message
from merge_gate.model.text import some_of
from merge_gate.repository.pushing import why_submodules_block
from merge_gate.repository.replaying import Stop, replay_commits
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace


class CannotLand(Exception):
    """The work merges, but cannot land as it is. The message says what to do."""


def landing_commit(
    workspace: Workspace,
    method: str,
    target: Target,
    tree: str,
    *,
    may_sign: bool = True,
    below: Sequence[str] = (),
    trailer: str | None = None,
) -> str:
    """`tree` is the work merged into the base. A squash's message leaves out the commits up to those in `below`."""
    scratch, work, base = workspace.scratch, target.work, target.base
    trial = scratch.commit(tree, base.sha, work.commit)
    if reason := why_submodules_block(workspace, base.sha, trial):
        raise CannotLand(reason)
    if target.pull:  # GitHub makes the real one
        return trial
    if method == "rebase":
        return _rebased(workspace, target, tree, may_sign=may_sign)
    if method == "merge":
        message = f"Merge {work.title} into {base.name}"
        if trailer:
            message += f"\n\n{trailer}"
        return workspace.committer.commit(tree, [base.sha, work.commit], message, may_sign=may_sign)
    commits = read_authored(scratch, [work.commit, *(f"^{sha}" for sha in (base.sha, *below))])
    squash = squash_message(commits, f"Squash {work.title}", trailer=trailer)
    return workspace.committer.commit(tree, [base.sha], squash.message, author=squash.author, may_sign=may_sign)


def _rebased(workspace: Workspace, target: Target, tree: str, *, may_sign: bool) -> str:
    base = target.base
    replayed = replay_commits(workspace, target.work.commit, base.sha, may_sign=may_sign)
    advice = f"Rebase it onto {base.name} yourself, or give --method merge or squash."
    if isinstance(replayed, Stop):
        paths = some_of(replayed.merge.unmerged)
        raise CannotLand(f"It merges, but its commit {replayed.commit.sha[:7]} alone conflicts in {paths}. {advice}")
    # A rebase drops merge commits, and with them whatever was edited in one.
    if differing := [change.path for change in workspace.scratch.changes(tree, replayed)]:
        raise CannotLand(f"A rebase would not give what a merge gives: {some_of(differing)} would differ. {advice}")
    return replayed
