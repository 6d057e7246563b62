"""Gathers the changes to scan: open pull requests, refs, or worktrees."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.worktrees import Worktree, list_refs, list_worktrees
from merge_gate.core.errors import Code, GateError, did_you_mean
from merge_gate.core.facts import Base, Pull, Work
from merge_gate.merging.bases import branch_spellings
from merge_gate.merging.work import as_pull, branch_of, missing_pull, working_tree
from merge_gate.merging.workspace import Workspace


@dataclass(frozen=True)
class OpenChange:
    id: str
    base_name: str
    # Both are set unless `error` is.
    base: Base | None = None
    work: Work | None = None
    error: GateError | None = None
    pull: Pull | None = None


def open_pulls(workspace: Workspace, only_label: str | None) -> list[OpenChange]:
    inputs = workspace.inputs
    pulls = workspace.hub.open_pulls(base=branch_spellings(inputs.base, inputs.remote)[0] if inputs.base else None)
    pulls = [pull for pull in pulls if not only_label or only_label.lower() in pull.labels]
    remote = workspace.require_remote("A scan of pull requests")
    bases = {f"refs/heads/{pull.base}" for pull in pulls}
    tips = remote.fetch([*sorted(bases), *(pull.git_ref for pull in pulls)])
    changes = []
    for pull in pulls:
        name, head, base_tip = f"#{pull.number}", tips.get(pull.git_ref), tips.get(f"refs/heads/{pull.base}")
        if head and base_tip:
            work = as_pull(Work(head, head), pull, workspace)
            changes.append(OpenChange(name, pull.base, Base(pull.base, base_tip, remote.name), work, pull=pull))
        else:
            gone = GateError(Code.UNKNOWN_REF, f"Its base {pull.base} could not be fetched.", "Change the PR's base.")
            changes.append(OpenChange(name, pull.base, error=gone if head else missing_pull(pull.number), pull=pull))
    return changes


def named_refs(workspace: Workspace, patterns: Sequence[str], base: Base) -> list[OpenChange]:
    """Local refs, else the remote's. A pattern never stands for the base itself."""
    local = list_refs(workspace.checkout) if workspace.checkout else {}
    own = {
        f"{prefix}{base.name}"
        for prefix in ("refs/heads/", "refs/remotes/", f"refs/remotes/{workspace.inputs.remote}/")
    }
    found: dict[str, str] = {}
    remote_refs: dict[str, str] | None = None
    to_fetch: list[str] = []
    for pattern in patterns:
        is_glob = bool(re.search(r"[*?\[]", pattern))
        if refs := _matching(pattern, local):
            found |= {ref: local[ref] for ref in refs if not (is_glob and ref in own)}
            continue
        if workspace.remote:
            remote_refs = workspace.remote.refs() if remote_refs is None else remote_refs
            refs = _matching(branch_spellings(pattern, workspace.inputs.remote)[0], remote_refs)
            to_fetch += [ref for ref in refs if not (is_glob and ref in own)]
        if not refs and is_glob:
            workspace.context.warn(f"No ref matches {pattern}.")
        elif not refs:
            near = did_you_mean(pattern, (ref.split("/", 2)[-1] for ref in local))
            raise GateError(Code.UNKNOWN_REF, f"There is no ref '{pattern}'.{near}", "Name a ref, or a glob of refs.")
    found |= workspace.remote.fetch(to_fetch) if workspace.remote else {}
    changes = [
        OpenChange(ref, base.name, base, Work(sha, sha, branch_of(ref, workspace))) for ref, sha in found.items()
    ]
    failed = GateError(Code.UNKNOWN_REF, "It could not be fetched.", "Run the scan again.", recoverable=True)
    return changes + [OpenChange(ref, base.name, error=failed) for ref in dict.fromkeys(to_fetch) if ref not in found]


def _matching(pattern: str, refs: dict[str, str]) -> list[str]:
    """In the first namespace that has any, as git reads a short name."""
    for prefix in ("",) if pattern.startswith("refs/") else ("refs/heads/", "refs/remotes/", "refs/tags/", "refs/"):
        name = prefix + pattern
        if found := [name] if name in refs else [ref for ref in refs if fnmatchcase(ref, name)]:
            return found
    return []


def worktrees(workspace: Workspace, base: Base) -> list[OpenChange]:
    changes = []
    for worktree in list_worktrees(workspace.require_checkout()):
        try:
            changes.append(OpenChange(str(worktree.path), base.name, base, _worktree_work(workspace, worktree)))
        except GateError as error:
            changes.append(OpenChange(str(worktree.path), base.name, error=error))
    return changes


def _worktree_work(workspace: Workspace, worktree: Worktree) -> Work:
    checkout = Checkout.find(worktree.path, trusts_any_owner=workspace.context.trusts_any_owner)
    if not checkout or checkout.root != worktree.path.resolve():
        raise GateError(Code.NOT_A_REPOSITORY, "This folder is no longer a worktree.", "Run `git worktree repair`.")
    return working_tree(workspace, checkout)
