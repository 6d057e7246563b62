"""Gathers the changes that ref names and globs stand for."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from merge_gate.adapters.git.worktrees import list_refs
from merge_gate.model.errors import Code, GateError, did_you_mean
from merge_gate.model.facts import Base
from merge_gate.model.text import some_of
from merge_gate.repository.bases import branch_spellings
from merge_gate.repository.open_changes import OpenChange, UnknownChange
from merge_gate.repository.revisions import may_be_a_fetched_pull, remote_branch_in
from merge_gate.repository.target import Target
from merge_gate.repository.work import work_at
from merge_gate.repository.workspace import Workspace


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
        """In the first namespace that has any, as git reads a short name. A glob never stands for the base itself."""
        homes = ("refs/heads/", "refs/remotes/", f"refs/remotes/{self.workspace.inputs.remote}/")
        own = {prefix + self.base.name for prefix in homes}
        namespaces = ["refs/heads/", "refs/remotes/", "refs/tags/", "refs/"]
        if pattern.startswith("refs/"):
            namespaces = [""]
        elif pattern.startswith(
            ("*", "?", "[")
        ):  # or, where there is no branch, it would take in every tag and tracking ref
            namespaces = ["refs/heads/"]
        for prefix in namespaces:
            name = prefix + pattern
            if name in refs:
                return [name]
            if found := [ref for ref in refs if ref not in own and fnmatchcase(ref, name)]:
                return found
        return []


def _is_glob(pattern: str) -> bool:
    return bool(re.search(r"[*?\[]", pattern))
