"""Which commit a name stands for."""

import re

from merge_gate.adapters.git.output import OBJECT_ID
from merge_gate.adapters.git.remote import Remote, is_ref_name
from merge_gate.adapters.git.worktrees import list_refs
from merge_gate.model.errors import Code, GateError, did_you_mean
from merge_gate.model.facts import Work
from merge_gate.repository.bases import branch_spellings
from merge_gate.repository.work import branch_of, work_at
from merge_gate.repository.workspace import Workspace


def find_head(workspace: Workspace, revision: str) -> Work:
    """What `--head` means. `origin/x` is the remote's branch as it is now, since a tracking ref may be stale."""
    branch = remote_branch_in(revision, workspace.inputs.remote)
    if not (workspace.remote and branch):
        return find_revision(workspace, revision)
    name, *steps_back = re.split(r"(?=[~^])", branch, maxsplit=1)
    if not is_ref_name(name):  # such as origin/x@{1}, which only the checkout can answer
        return find_revision(workspace, revision)
    if may_be_a_fetched_pull(name) and name not in workspace.remote.branches():
        return find_revision(workspace, revision)
    tip = _remote_tip(workspace, workspace.remote, name)
    if steps_back:
        return _step_back(workspace, tip.commit + steps_back[0], revision)
    return tip


def find_revision(workspace: Workspace, revision: str) -> Work:
    """A local revision if there is one by that name, else the remote's. A branch comes before a tag of its name."""
    work = _local_branch(workspace, revision) or _other_local(workspace, revision) or _fetched(workspace, revision)
    if not work:
        raise _unknown(workspace, revision)
    return work


def remote_branch_in(revision: str, remote: str) -> str | None:
    """The `x` of `origin/x`, in any of git's spellings."""
    found = re.fullmatch(rf"(?:(?:refs/)?remotes/)?{re.escape(remote)}/(.+)", revision)
    return found[1] if found else None


def may_be_a_fetched_pull(branch: str) -> bool:
    """People fetch pull requests to origin/pr/N, which no branch of the remote stands behind."""
    return branch.startswith(("pr/", "pull/"))


def _remote_tip(workspace: Workspace, remote: Remote, branch: str) -> Work:
    if branch == "HEAD" and (default := remote.default_branch()):
        branch = default[0]
    work = _fetch(workspace, remote, f"refs/heads/{branch}")
    if not work:
        raise GateError(
            Code.UNKNOWN_REF,
            f"{remote.url} has no branch '{branch}'. It may have been deleted since the last fetch.",
            "Check the spelling. To use the copy that was last fetched, give its commit id.",
        )
    return work


def _step_back(workspace: Workspace, expression: str, revision: str) -> Work:
    found = workspace.scratch.git.run("rev-parse", "-q", "--verify", f"{expression}^{{commit}}", ok=None)
    if found.status:
        raise _unknown(workspace, revision)
    return Work(found.text, found.text)


def _local_branch(workspace: Workspace, name: str) -> Work | None:
    if not workspace.checkout or name == "HEAD" or OBJECT_ID.fullmatch(name) or not is_ref_name(name):
        return None
    ref = f"refs/heads/{name}"
    sha = workspace.checkout.commit_of(ref)
    return work_at(workspace, sha, ref) if sha else None


def _other_local(workspace: Workspace, revision: str) -> Work | None:
    checkout = workspace.checkout
    if not checkout or not (sha := workspace.local_commit(revision)):
        return None
    ref = checkout.full_name(revision)
    if ref == f"refs/tags/{revision}" and (branch := _branch_of_the_remote(workspace, revision)):
        return branch
    return work_at(workspace, sha, ref)


def _branch_of_the_remote(workspace: Workspace, name: str) -> Work | None:
    if workspace.remote:
        return _fetch(workspace, workspace.remote, f"refs/heads/{name}")
    ref = f"refs/remotes/{workspace.inputs.remote}/{name}"
    sha = workspace.require_checkout().commit_of(ref)
    return work_at(workspace, sha, ref) if sha else None


def _fetched(workspace: Workspace, revision: str) -> Work | None:
    remote = workspace.remote
    if not remote:
        return None
    for ref in _names_on_the_remote(revision, remote.name):
        if work := _fetch(workspace, remote, ref):
            return work
    return None


def _names_on_the_remote(revision: str, remote: str) -> list[str]:
    if OBJECT_ID.fullmatch(revision.lower()):
        return [revision.lower()]
    is_full_name = revision.startswith("refs/") and not revision.startswith("refs/remotes/")
    if revision == "HEAD" or is_full_name:
        return [revision]
    return [f"refs/heads/{name}" for name in branch_spellings(revision, remote)]


def _fetch(workspace: Workspace, remote: Remote, ref: str) -> Work | None:
    sha = remote.fetch([ref]).get(ref)
    return Work(sha, sha, branch_of(ref, workspace)) if sha else None


def _unknown(workspace: Workspace, revision: str) -> GateError:
    places = "this repository"
    if workspace.remote:
        places += f" or of {workspace.remote.url}"
    refs = list_refs(workspace.checkout, "refs/heads/") if workspace.checkout else {}
    near = did_you_mean(revision, (ref.removeprefix("refs/heads/") for ref in refs))
    return GateError(
        Code.UNKNOWN_REF,
        f"'{revision}' is not a branch or commit of {places}.{near}",
        "Check the spelling. A commit that is not here needs its full id.",
    )
