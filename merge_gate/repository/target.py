"""Which commit `--pr` and `--head` mean, which base it is judged against, and where its fix goes.

Every command asks here, so that one name never means two commits.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from merge_gate.adapters.git.worktrees import list_worktrees
from merge_gate.adapters.threads import alongside
from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.facts import Base, Work
from merge_gate.model.inputs import SourceInput
from merge_gate.model.urls import pull_ref
from merge_gate.repository.ancestry import find_ancestor
from merge_gate.repository.bases import resolve_base, writable_base
from merge_gate.repository.revisions import find_head
from merge_gate.repository.work import as_pull, branches_at, working_tree
from merge_gate.repository.workspace import Workspace

if TYPE_CHECKING:
    from merge_gate.model.github import Pull


@dataclass(frozen=True)
class Target:
    work: Work
    base: Base
    # None without --pr, or when the API could not be asked.
    pull: Pull | None = None

    @property
    def title(self) -> str:
        """The pull request's, which may declare a revert."""
        return self.pull.title if self.pull else ""

    @property
    def own_branch(self) -> str | None:
        """None for a fork's, whose name means nothing in this repository."""
        if self.pull and self.pull.is_fork:
            return None
        return self.work.branch


def target_to_judge(workspace: Workspace, number: int | None, head: str | None) -> Target:
    """For a command that only judges, and so may take the checkout with its unsaved edits."""
    if head:
        pull, base = _pull_and_base(workspace, number)
        return _target(workspace, find_head(workspace, head), base, number, pull)
    if number:
        pull, base = _pull_and_base(workspace, number)
        return _target(workspace, _checkout_or_pull_head(workspace, number, pull, base), base, number, pull)
    # The working tree waits for the disk, and the base for the network.
    with alongside(partial(working_tree, workspace, workspace.require_checkout())) as reading:
        base = resolve_base(workspace, workspace.inputs.base)
    return Target(reading.result(), base)


def target_of_source(workspace: Workspace, inputs: SourceInput, number: int | None = None) -> Target:
    """The same, for a command that also takes a patch or a session."""
    if not (inputs.patch or inputs.session):
        return target_to_judge(workspace, number, inputs.head)
    # Imported here, so that the usual check does not wait for the code that reads patches.
    from merge_gate.repository.patches import patch_or_session_work

    pull, base = _pull_and_base(workspace, number)
    work = patch_or_session_work(workspace, inputs, base)
    return _target(workspace, work, base, number, pull)


def target_as_it_stands(workspace: Workspace, number: int | None, head: str | None) -> Target:
    """For work that is merged with nothing. Where no base is named, the work is its own."""
    if workspace.inputs.base or (number and workspace.context.github_token):
        return target_to_judge(workspace, number, head)
    if head:
        work = find_head(workspace, head)
    elif number:
        work = _require_pull_head(workspace, number, None)
    else:
        work = working_tree(workspace, workspace.require_checkout())
    return _target(workspace, work, Base("the head", work.commit), number, None)


def failing_target(workspace: Workspace, number: int | None, pull: Pull | None, sha: str | None, base: Base) -> Target:
    """A commit that CI reported: the one that is named, else the pull request's head, else HEAD."""
    if sha or not number:
        work = find_head(workspace, sha or "HEAD")
    elif pull:
        work = _require_pull_head(workspace, number, pull)
    else:
        work = pull_head(workspace, number, None) or _head_in_place_of_pull(workspace, number, base)
    return _target(workspace, work, base, number, pull)


def read_pull_to_publish(workspace: Workspace, number: int) -> Pull:
    if not workspace.context.github_token:
        raise invalid_input("Landing a pull request needs a token.", "Set GITHUB_TOKEN, or use --head.")
    return _unless_a_batch(workspace.github.pull(number))


def _unless_a_batch(pull: Pull) -> Pull:
    if pull.is_a_batch:
        advice = "`land --all --batch-pr` lands it, once its checks have passed."
        raise invalid_input(f"PR #{pull.number} is a batch of merge-gate's own.", advice)
    return pull


def pull_as_target(workspace: Workspace, pull: Pull) -> Target:
    """For a command that writes. It never takes the checkout, which is not what the pull request would land."""
    number = pull.number
    base = writable_base(workspace, workspace.inputs.base or pull.base)
    if base.name != pull.base:
        raise invalid_input(f"PR #{pull.number} targets {pull.base}, not {base.name}.")
    work = _require_pull_head(workspace, number, pull) if pull.is_open else Work(pull.head_sha, pull.head_sha)
    return _target(workspace, work, base, number, pull)


def head_to_publish(workspace: Workspace, head: str) -> Target:
    base = writable_base(workspace, workspace.inputs.base)
    return Target(_head_of_worktree(workspace, head) or find_head(workspace, head), base)


def target_to_resolve(workspace: Workspace, number: int | None, head: str | None) -> Target:
    """Commits only, since the result is to descend from them. `head` may be a worktree's path, as `scan` prints it."""
    pull, base = _pull_and_base(workspace, number)
    if number:
        work = _require_pull_head(workspace, number, pull and _unless_a_batch(pull))
    elif head:
        work = _head_of_worktree(workspace, head) or find_head(workspace, head)
    else:
        workspace.require_checkout()
        work = find_head(workspace, "HEAD")
    return _target(workspace, work, base, number, pull)


def _head_of_worktree(workspace: Workspace, path: str) -> Work | None:
    if not (workspace.checkout and Path(path).is_absolute()):
        return None
    for worktree in list_worktrees(workspace.checkout):
        if worktree.path.resolve() == Path(path).resolve():
            return find_head(workspace, f"refs/heads/{worktree.branch}" if worktree.branch else worktree.head)
    return None


def _target(workspace: Workspace, work: Work, base: Base, number: int | None, pull: Pull | None) -> Target:
    if pull:
        return Target(as_pull(work, pull, workspace), base, pull)
    return Target(replace(work, pull_number=number), base)


def _pull_and_base(workspace: Workspace, number: int | None) -> tuple[Pull | None, Base]:
    base_name = workspace.inputs.base
    pull = find_pull(workspace, number, is_needed=not base_name)
    if pull and not base_name:
        base_name = pull.base
    return pull, resolve_base(workspace, base_name)


def _require_pull_head(workspace: Workspace, number: int, pull: Pull | None) -> Work:
    work = pull_head(workspace, number, pull)
    if not work:
        raise missing_pull(number)
    return work


def _head_in_place_of_pull(workspace: Workspace, number: int, base: Base) -> Work:
    head = find_head(workspace, "HEAD")
    # A checkout of the base merges cleanly whatever the pull request holds.
    if workspace.scratch.is_ancestor(head.commit, base.sha):
        raise missing_pull(number)
    workspace.context.warn(f"{pull_ref(number)} could not be fetched, so HEAD was judged in its place.")
    return head


def _checkout_or_pull_head(workspace: Workspace, number: int, pull: Pull | None, base: Base) -> Work:
    pushed = _require_pull_head(workspace, number, pull)
    checkout = workspace.checkout
    if not checkout or not checkout.commit_of("HEAD"):
        return pushed
    here = find_head(workspace, "HEAD")
    if _is_on_the_pull(workspace, here, pushed, pull, base) and _is_up_to_date(workspace, here, pushed):
        return working_tree(workspace, checkout)
    return pushed


def _is_on_the_pull(workspace: Workspace, here: Work, pushed: Work, pull: Pull | None, base: Base) -> bool:
    """Whether HEAD is the pull request's own branch, its head, or its merge with the base."""
    if here.branch == base.name:
        return False
    if not here.branch:
        return here.commit == pushed.commit or _is_merge_with_base(workspace, here.commit, pushed.commit, base)
    if not pull:
        return here.branch in branches_at(workspace, pushed.commit)
    if pull.is_fork:  # a branch of ours may have the same name by chance
        return here.branch == pull.head_ref and workspace.scratch.is_ancestor(pushed.commit, here.commit)
    return here.branch == pull.head_ref


def _is_merge_with_base(workspace: Workspace, commit: str, head: str, base: Base) -> bool:
    parents = workspace.scratch.stored_parents(commit)
    if head not in parents or len(parents) != 2:
        return False
    return parents == {head, find_ancestor(workspace, commit, base.sha)}


def _is_up_to_date(workspace: Workspace, here: Work, pushed: Work) -> bool:
    """False if the branch is only behind. One that has diverged may have been rebased to fix the pull request."""
    scratch = workspace.scratch
    if scratch.is_ancestor(pushed.commit, here.commit):
        return True
    if scratch.is_ancestor(here.commit, pushed.commit):
        workspace.context.warn(f"The checkout is behind {pushed.title}, so the pull request's head was judged.")
        return False
    workspace.context.warn(f"The checkout was judged, but {pushed.title} has commits that it lacks.")
    return True


def find_pull(workspace: Workspace, number: int | None, *, is_needed: bool) -> Pull | None:
    """None without a token. Unless the verdict needs it, a failed lookup only warns."""
    if not number or not workspace.context.github_token:
        return None
    try:
        return workspace.github.pull(number)
    except GateError as error:
        if is_needed:
            raise
        workspace.context.warn(f"{error.message} {error.suggestion}")
        return None


def pull_head(workspace: Workspace, number: int, pull: Pull | None) -> Work | None:
    """The head as git has it, since the API's copy can lag."""
    ref = pull_ref(number)
    sha = workspace.remote.fetch([ref]).get(ref) if workspace.remote else None
    if not sha and pull and workspace.scratch.has_commit(pull.head_sha):
        sha = pull.head_sha
    if not sha:
        return None
    # Without the API, a lone branch at that commit is the best word on where a fix is to be pushed.
    names = [] if pull else branches_at(workspace, sha)
    return Work(sha, sha, names[0] if len(names) == 1 else None, number)


def missing_pull(number: int) -> GateError:
    return GateError(
        Code.UNKNOWN_REF,
        f"The head of PR #{number} ({pull_ref(number)}) could not be fetched.",
        "Check the number, and that the remote is the repository that has the pull request.",
    )
