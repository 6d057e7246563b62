"""Whether an approval of an earlier commit stands for a pull request's head. Only git's objects can say yes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from merge_gate.adapters.git.log import Commit, read_commits
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.generated import regenerate_commands
from merge_gate.landing.assess.reviews import approval_reasons, approvals_among
from merge_gate.landing.reasons import Reason
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import BaseRules, Review
from merge_gate.model.inputs import ChecksInput
from merge_gate.model.record import read_record
from merge_gate.repository.ancestry import find_ancestor, settle_history
from merge_gate.repository.lineage import without_updates
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace


def outdated_approvals(
    workspace: Workspace, target: Target, reviews: Sequence[Review], rules: BaseRules, *, may_regenerate: bool = True
) -> list[Review]:
    """Those that do not stand for the head. It looks no further once enough do."""
    head = target.work.head_sha
    approvals = approvals_among(reviews)
    earlier = [each for each in approvals if each.commit != head]
    outdated = []
    standing = len(approvals) - len(earlier)
    for approval in earlier:
        if standing >= rules.approvals_needed:
            return []
        if stands(
            workspace, target, approval, is_strict=rules.dismisses_stale_approvals, may_regenerate=may_regenerate
        ):
            standing += 1
        else:
            outdated.append(approval)
    return outdated


def stands(
    workspace: Workspace, target: Target, approval: Review, *, is_strict: bool, may_regenerate: bool = True
) -> bool:
    """With `is_strict`, an author's later commit outdates it too."""
    head = target.work.head_sha
    judge = partial(_stands, workspace, target, approval.commit, is_strict=is_strict, may_regenerate=may_regenerate)
    key = ("approval", approval.commit, head, target.base.name, is_strict, may_regenerate)
    return approval.commit == head or workspace.github.once(key, judge)


def _stands(
    workspace: Workspace, target: Target, approved: str | None, *, is_strict: bool, may_regenerate: bool
) -> bool:
    """False also where git cannot tell."""
    scratch, head = workspace.scratch, target.work.head_sha
    try:
        if not (approved and _fetch(workspace, approved)):
            return False
        settle_history(workspace, [approved, head, target.base.sha])
        is_covered = partial(_is_only_a_merge_of_the_base, workspace, target, may_regenerate=may_regenerate)
        if not scratch.is_ancestor(approved, head):
            return is_covered(approved, head)
        since = read_commits(scratch, [head, f"^{approved}", f"^{target.base.sha}"])
        has_stale_work = is_strict and without_updates(since, head) != approved
        if not (has_stale_work or any(_is_a_resolution(scratch, commit) for commit in since.values())):
            return True
        if is_covered(approved, head):
            return True
        # The base may have changed again, or taken back, the lines of an earlier resolution.
        return _are_several_updates(since, approved, head) and all(
            is_covered(commit.parents[0], commit.sha) for commit in since.values()
        )
    except GateError as error:
        if error.code is Code.INTERRUPTED or error.recoverable:
            raise
        workspace.context.warn(f"An approval of {target.work.title} could not be traced to its head. {error.message}")
        return False


def _fetch(workspace: Workspace, commit: str) -> bool:
    """By its id, since after a force-push no branch leads to it."""
    return workspace.scratch.has_commit(commit) or bool(workspace.remote and workspace.remote.fetch([commit]))


def _is_a_resolution(scratch: Scratch, commit: Commit) -> bool:
    """A merge that git would not have made by itself. Our record can only make a commit need a closer look."""
    if len(commit.parents) != 2:
        return len(commit.parents) > 2 or bool(read_record(commit.body))
    merged = scratch.merge(*commit.parents)
    return not merged.is_clean or merged.tree != scratch.tree_of(commit.sha)


def _are_several_updates(since: Mapping[str, Commit], approved: str, head: str) -> bool:
    return len(since) > 1 and without_updates(since, head) == approved


def _is_only_a_merge_of_the_base(
    workspace: Workspace, target: Target, before: str, after: str, *, may_regenerate: bool
) -> bool:
    """Whether `after` is `before` with as much of the base as it holds, and nothing that a reviewer has not seen."""
    from merge_gate.resolving.accept.approvals import stays_inside_the_hunks  # the rules are slow to load
    from merge_gate.resolving.merge import Options, start_merge

    base = Base(target.base.name, find_ancestor(workspace, after, target.base.sha))
    work = replace(target.work, commit=before, head_sha=before)
    options = Options(ChecksInput(checks=["markers"]), may_sign=False)
    merge = start_merge(workspace, Target(work, base, target.pull), options, rules=target.base)
    paths = [*(each.path for each in merge.conflicts), *(clash.on_branch.path for clash in merge.clashes)]
    if not may_regenerate and regenerate_commands(paths, merge.config.conflicts.regenerate):
        return True  # a scan runs no generator, and a landing will judge it
    return stays_inside_the_hunks(merge, workspace.scratch.tree_of(after))


def why_approved_again(
    workspace: Workspace, target: Target, reviews: Sequence[Review] | None = None, *, may_regenerate: bool = True
) -> list[Reason]:
    """Why this head needs an approval, though an earlier one had it. Without `reviews`, they are read if need be."""
    pull = target.pull
    assert pull
    if reviews is not None and all(each.commit == target.work.head_sha for each in approvals_among(reviews)):
        return []
    rules = workspace.github.rules.of(pull.base)
    if not rules.approvals_needed:
        return []
    reviews = reviews or workspace.github.reviews.of(pull.number)
    outdated = outdated_approvals(workspace, target, reviews, rules, may_regenerate=may_regenerate)
    return approval_reasons(pull, reviews, outdated, rules) if outdated else []
