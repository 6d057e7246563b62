"""Gathers many changes at once: open pull requests, worktrees, or what ref names and globs stand for."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.worktrees import Worktree, list_refs, list_worktrees
from merge_gate.model.errors import Code, GateError, did_you_mean, invalid_input
from merge_gate.model.facts import Base, Work
from merge_gate.model.github import BATCH_BRANCHES, Pull
from merge_gate.model.text import some_of
from merge_gate.repository.bases import branch_spellings, resolve_base
from merge_gate.repository.revisions import may_be_a_fetched_pull, remote_branch_in
from merge_gate.repository.target import Target, missing_pull
from merge_gate.repository.work import as_pull, work_at, working_tree
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class OpenChange:
    # #N, the full ref name, or the worktree's path.
    id: str
    target: Target


@dataclass(frozen=True)
class UnknownChange:
    """One whose head or base could not be had."""

    id: str
    base_name: str
    error: GateError
    pull: Pull | None = None


def require_token_for_pulls(workspace: Workspace) -> None:
    if not workspace.context.github_token:
        raise invalid_input(
            "With no --worktrees or --refs, this is about the open pull requests, which needs a token.",
            "For local work, give --worktrees or --refs. Otherwise set GITHUB_TOKEN.",
        )


def open_pulls(workspace: Workspace, only_label: str | None) -> list[OpenChange | UnknownChange]:
    inputs = workspace.inputs
    if not workspace.repo:
        require_token_for_pulls(workspace)
    base_name = branch_spellings(inputs.base, inputs.remote)[0] if inputs.base else None
    pulls = workspace.github.open_pulls(base=base_name)
    workspace.require_remote("A scan of pull requests")
    # A mistyped base has no pull requests either, and must not pass for one whose pull requests all merge.
    if inputs.base and not pulls and resolve_base(workspace, inputs.base).is_a_commit:
        raise invalid_input(f"{inputs.base} is a commit, but a pull request's base is a branch.", "Or give --refs.")
    if only_label:
        pulls = [pull for pull in pulls if only_label.lower() in pull.labels]
    return pull_changes(workspace, pulls)


def pull_changes(workspace: Workspace, pulls: Sequence[Pull]) -> list[OpenChange | UnknownChange]:
    """Their heads and bases, in one fetch."""
    remote = workspace.require_remote("Reading pull requests")
    base_refs = sorted({f"refs/heads/{pull.base}" for pull in pulls})
    tips = remote.fetch([*base_refs, *(pull.git_ref for pull in pulls)])
    return [_pull_change(workspace, pull, tips, remote.name) for pull in pulls]


def _pull_change(workspace: Workspace, pull: Pull, tips: dict[str, str], remote: str) -> OpenChange | UnknownChange:
    change_id = f"#{pull.number}"
    head = tips.get(pull.git_ref)
    if not head:
        return UnknownChange(change_id, pull.base, missing_pull(pull.number), pull)
    base_tip = tips.get(f"refs/heads/{pull.base}")
    if not base_tip:
        error = GateError(Code.UNKNOWN_REF, f"Its base {pull.base} could not be fetched.", "Change the PR's base.")
        return UnknownChange(change_id, pull.base, error, pull)
    work = as_pull(Work(head, head), pull, workspace)
    return OpenChange(change_id, Target(work, Base(pull.base, base_tip, remote), pull))


def worktrees(workspace: Workspace, base: Base) -> list[OpenChange | UnknownChange]:
    changes: list[OpenChange | UnknownChange] = []
    for worktree in list_worktrees(workspace.require_checkout()):
        try:
            changes.append(OpenChange(str(worktree.path), Target(_worktree_work(workspace, worktree), base)))
        except GateError as error:
            changes.append(UnknownChange(str(worktree.path), base.name, error))
    return changes


def _worktree_work(workspace: Workspace, worktree: Worktree) -> Work:
    checkout = Checkout.find(worktree.path, trusts_any_owner=workspace.context.trusts_any_owner)
    if not checkout or checkout.root != worktree.path.resolve():
        raise GateError(Code.NOT_A_REPOSITORY, "This folder is no longer a worktree.", "Run `git worktree repair`.")
    return working_tree(workspace, checkout)


def named_refs(workspace: Workspace, patterns: Sequence[str], base: Base) -> list[OpenChange | UnknownChange]:
    finder = _Finder(workspace, base)
    sources = {name: source for pattern in patterns for name, source in finder.find(pattern).items()}
    wanted = sorted({source for source in sources.values() if source})
    fetched = workspace.remote.fetch(wanted) if workspace.remote else {}
    changes: list[OpenChange | UnknownChange] = []
    for name, source in sources.items():
        sha = fetched.get(source) if source else finder.local[name]
        if sha:
            changes.append(OpenChange(name, Target(work_at(workspace, sha, name), base)))
        else:
            error = GateError(Code.UNKNOWN_REF, "It could not be fetched.", "Run the scan again.", recoverable=True)
            changes.append(UnknownChange(name, base.name, error))
    return changes


# Each ref by its full name, with the remote's ref to fetch for it unless it is local.
_Sources = dict[str, str | None]


@dataclass
class _Finder:
    workspace: Workspace
    base: Base

    @cached_property
    def local(self) -> dict[str, str]:
        return list_refs(self.workspace.checkout) if self.workspace.checkout else {}

    @cached_property
    def _on_the_remote(self) -> dict[str, str]:
        return self.workspace.remote.refs() if self.workspace.remote else {}

    def find(self, pattern: str) -> _Sources:
        branch = remote_branch_in(pattern, self.workspace.inputs.remote)
        found = self._remote_branches(branch) if branch and self.workspace.remote else self._local_or_remote(pattern)
        if not found and branch and may_be_a_fetched_pull(branch):
            found = self._local_or_remote(pattern)
        if found:
            return found
        if _is_glob(pattern):
            self.workspace.context.warn(f"No ref matches {pattern}.")
            return {}
        near = did_you_mean(pattern, (ref.split("/", 2)[-1] for ref in self.local))
        raise GateError(Code.UNKNOWN_REF, f"There is no ref '{pattern}'.{near}", "Name a ref, or a glob of refs.")

    def _remote_branches(self, pattern: str) -> _Sources:
        """As they are now, since a tracking ref is only as new as the last fetch."""
        tracking = f"refs/remotes/{self.workspace.inputs.remote}/"
        refs = self._matching(f"refs/heads/{pattern}", self._on_the_remote)
        return {tracking + ref.removeprefix("refs/heads/"): ref for ref in refs}

    def _local_or_remote(self, pattern: str) -> _Sources:
        remote = self.workspace.inputs.remote
        here = self._matching(pattern, self.local)
        if here and not _is_glob(pattern):
            is_only_a_tag = here == [f"refs/tags/{pattern}"]
            if is_only_a_tag and (branch := self._branch_of_the_remote(pattern)):
                return branch
            return dict.fromkeys(here)
        there = self._matching(branch_spellings(pattern, remote)[0], self._on_the_remote)
        if not here:
            return {ref: ref for ref in there}
        if left_out := sorted(ref.split("/", 2)[2] for ref in set(there) - set(here)):
            self.workspace.context.warn(
                f"{pattern} stands for local refs. Only {remote} has {some_of(left_out)}: try {remote}/{pattern}."
            )
        return dict.fromkeys(here)

    def _branch_of_the_remote(self, name: str) -> _Sources:
        if self.workspace.remote:
            return self._remote_branches(name)
        tracking = f"refs/remotes/{self.workspace.inputs.remote}/{name}"
        return {tracking: None} if tracking in self.local else {}

    def _matching(self, pattern: str, refs: Collection[str]) -> list[str]:
        """In the first namespace that has any, as git reads a short name. No glob stands for the base or a batch."""
        homes = ("refs/heads/", "refs/remotes/", f"refs/remotes/{self.workspace.inputs.remote}/")
        own = {prefix + self.base.name for prefix in homes}
        namespaces = ["refs/heads/", "refs/remotes/", "refs/tags/", "refs/"]
        if pattern.startswith("refs/"):
            namespaces = [""]
        elif pattern.startswith(("*", "?", "[")):  # or it might take in every tag and tracking ref
            namespaces = ["refs/heads/"]
        for prefix in namespaces:
            name = prefix + pattern
            if name in refs:
                return [name]
            if found := [
                ref for ref in refs if ref not in own and fnmatchcase(ref, name) and BATCH_BRANCHES not in ref
            ]:
                return found
        return []


def _is_glob(pattern: str) -> bool:
    return bool(re.search(r"[*?\[]", pattern))
