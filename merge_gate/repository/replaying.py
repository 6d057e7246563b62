"""Replays a branch's commits onto a tip, as `git rebase` does, with no checkout."""

from collections.abc import Callable
from dataclasses import dataclass

from merge_gate.adapters.git.authoring import Authored, read_authored
from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.output import TreeMerge
from merge_gate.repository.attributes import merge_rules
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class Stop:
    """A commit that does not apply. `merge` is that of `commit.sha` with `onto`, whose ancestor is `ancestor`."""

    commit: Authored
    # The files so far, as a child of the commit's parent. It exists only to be merged.
    onto: str
    ancestor: str
    merge: TreeMerge


def replay_commits(
    workspace: Workspace,
    head: str,
    onto: str,
    *,
    after: str | None = None,
    settle: Callable[[Stop], str | None] = lambda stop: None,
    may_sign: bool = True,
) -> str | Stop:
    """The new tip, or the first conflict for which `settle` gives no tree. `after` leaves out a stack's parent.

    Authors, dates and messages are kept. Merges are dropped, and so are commits that `onto` has made needless.
    """
    scratch = workspace.scratch
    revisions = [f"{onto}...{head}", *([f"^{after}"] if after else [])]
    commits = read_authored(scratch, revisions, "--right-only", "--cherry-pick")
    ancestors = [commit.parents[0] if commit.parents else scratch.oldest_commit() for commit in commits]
    changes = diff_all(scratch, [(ancestor, commit.sha) for ancestor, commit in zip(ancestors, commits, strict=True)])
    rules = merge_rules(scratch, onto, {change.path for each in changes for change in each})
    tip = onto
    for commit, ancestor, own_changes in zip(commits, ancestors, changes, strict=True):
        if ancestor == tip:
            tip = commit.sha
            continue
        tree_so_far = scratch.tree_of(tip)
        so_far = scratch.commit(tree_so_far, ancestor)
        own = commit.sha if commit.parents else scratch.commit(scratch.tree_of(commit.sha), ancestor)
        merge = scratch.merge(own, so_far, *rules.options)
        stop = Stop(commit, so_far, ancestor, merge)
        tree = merge.tree if merge.is_clean else settle(stop)
        if tree is None:
            return stop
        if tree != tree_so_far or not own_changes:
            tip = workspace.committer.commit(
                tree, [tip], commit.message, author=commit.author, date=commit.date, may_sign=may_sign
            )
    return tip
