"""Turns a ref, a pull request or a working tree into one commit."""

from dataclasses import replace

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.output import OBJECT_ID
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import edit_tree
from merge_gate.core.errors import Code, GateError, invalid_input
from merge_gate.core.facts import Entry, Pull, Work, pull_ref
from merge_gate.core.text import some_of
from merge_gate.merging.bases import branch_spellings
from merge_gate.merging.workspace import Workspace


def head_or_working_tree(workspace: Workspace, head: str | None) -> Work:
    return revision_work(workspace, head) if head else working_tree(workspace, workspace.require_checkout())


def revision_work(workspace: Workspace, revision: str) -> Work:
    """A local revision if there is one by that name, else the remote's."""
    checkout, remote = workspace.checkout, workspace.remote
    if checkout and (sha := checkout.commit_of(revision)):
        return work_at(workspace, sha, checkout.full_name(revision))
    if remote:
        if OBJECT_ID.fullmatch(revision.lower()):
            candidates = [revision.lower()]
        elif revision == "HEAD" or (revision.startswith("refs/") and not revision.startswith("refs/remotes/")):
            candidates = [revision]
        else:
            candidates = [f"refs/heads/{name}" for name in branch_spellings(revision, remote.name)]
        for candidate in candidates:
            if sha := remote.fetch([candidate]).get(candidate):
                return Work(sha, sha, branch_of(candidate, workspace))
    raise GateError(
        Code.UNKNOWN_REF,
        f"'{revision}' is not a branch or commit of this repository{f' or of {remote.url}' if remote else ''}.",
        "Check the spelling. A commit that is not here needs its full id.",
    )


def work_at(workspace: Workspace, sha: str, ref: str | None) -> Work:
    """`ref` is the full name by which the checkout knows this commit."""
    branch, checkout = branch_of(ref, workspace), workspace.checkout
    pushed_to = checkout.push_remote(branch) if checkout and branch and ref == f"refs/heads/{branch}" else None
    return Work(sha, sha, branch, push_remote=None if pushed_to == workspace.inputs.remote else pushed_to)


def branch_of(ref: str | None, workspace: Workspace) -> str | None:
    prefixes = ("refs/heads/", f"refs/remotes/{workspace.inputs.remote}/")
    return next((ref.removeprefix(prefix) for prefix in prefixes if ref and ref.startswith(prefix)), None)


def branches_at(workspace: Workspace, commit: str) -> list[str]:
    checkout = workspace.checkout
    if not checkout or not checkout.commit_of(commit):
        return []
    refs = checkout.git.run("for-each-ref", "--format=%(refname)", f"--points-at={commit}").lines
    return sorted({name for ref in refs if (name := branch_of(ref, workspace)) and name != "HEAD"})


def pull_head(workspace: Workspace, number: int, pull: Pull | None) -> Work | None:
    """The head as git has it, since the API's copy can lag."""
    sha = workspace.remote.fetch([pull_ref(number)]).get(pull_ref(number)) if workspace.remote else None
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


def as_pull(work: Work, pull: Pull, workspace: Workspace) -> Work:
    """The same work, knowing where its fix is to be pushed."""
    fork = f"{workspace.context.server_url}/{pull.head_repo}" if pull.is_fork and pull.head_repo else None
    return replace(work, pull_number=pull.number, branch=pull.head_ref if pull.head_repo else None, fork=fork)


def working_tree(workspace: Workspace, checkout: Checkout) -> Work:
    """What `git add -A && git commit` would make, a merge in progress included."""
    head = checkout.commit_of("HEAD")
    if not head:
        raise invalid_input("HEAD has no commit yet.", "Commit first, or name a branch with --head.")
    committed = work_at(workspace, head, checkout.full_name("HEAD"))
    if not checkout.root:
        return committed
    if unmerged := checkout.unmerged():
        raise GateError(
            Code.UNFINISHED_MERGE,
            f"The checkout has unmerged paths: {some_of(unmerged)}.",
            "Resolve and `git add` them, or run `merge-gate format-ci` to get a directive for them.",
        )
    if checkout.state_file("rebase-merge/onto") or checkout.state_file("rebase-apply/onto"):
        workspace.context.warn("A rebase is in progress, so the commits that it has yet to replay were not judged.")
    scratch = workspace.scratch
    tree = checkout.snapshot_tree(scratch.path)
    if stale := _stale_submodules(scratch, checkout, head, tree) if (checkout.root / ".gitmodules").exists() else {}:
        workspace.context.warn(
            f"Left out {some_of(stale)}, which seems to need `git submodule update`. If it is meant, `git add` it."
        )
        tree = edit_tree(scratch, tree, stale)
    merging = (checkout.state_file("MERGE_HEAD") or "").split()
    if not merging and tree == scratch.tree_of(head):
        return committed
    commit = scratch.commit(tree, head, *merging)
    return replace(committed, commit=commit, source="working tree", stale_submodules=tuple(stale))


def _stale_submodules(scratch: Scratch, checkout: Checkout, head: str, tree: str) -> dict[str, Entry | None]:
    """A pull or a switch leaves a submodule's folder where it was, which looks like an edit."""
    return {
        change.path: change.old
        for change in scratch.changes(head, tree)
        if change.new and change.new.type_name == "submodule" and checkout.is_left_behind(change.path, change.new.sha)
    }
