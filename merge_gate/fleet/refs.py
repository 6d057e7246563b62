"""Gathers the changes that ref names and globs stand for."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from merge_gate.adapters.git.worktrees import list_refs
from merge_gate.core.errors import Code, GateError, did_you_mean
from merge_gate.core.facts import Base
from merge_gate.core.text import some_of
from merge_gate.fleet.changes import OpenChange
from merge_gate.merging.bases import branch_spellings
from merge_gate.merging.work import work_at
from merge_gate.merging.workspace import Workspace


def named_refs(workspace: Workspace, patterns: Sequence[str], base: Base) -> list[OpenChange]:
    finder = _Finder(workspace, base)
    sources = {name: source for pattern in patterns for name, source in finder.find(pattern).items()}
    fetched = workspace.remote.fetch(sorted(set(filter(None, sources.values())))) if workspace.remote else {}
    failed = GateError(Code.UNKNOWN_REF, "It could not be fetched.", "Run the scan again.", recoverable=True)
    return [
        OpenChange(name, base.name, base, work_at(workspace, sha, name))
        if (sha := fetched.get(source) if source else finder.local[name])
        else OpenChange(name, base.name, error=failed)
        for name, source in sources.items()
    ]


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

    def find(self, pattern: str) -> dict[str, str | None]:
        """Each ref by its full name, with the remote's ref to fetch for it unless it is local."""
        remote, warn = self.workspace.inputs.remote, self.workspace.context.warn
        tracking = f"refs/remotes/{remote}/"
        if (branch := re.fullmatch(f"(?:refs/remotes/)?{re.escape(remote)}/(.+)", pattern)) and (
            # A tracking ref is only as new as the last fetch.
            fresh := self._matching(f"refs/heads/{branch[1]}", self._on_the_remote)
        ):
            return {tracking + ref.removeprefix("refs/heads/"): ref for ref in fresh}
        here = self._matching(pattern, self.local)
        if here and not _is_glob(pattern):
            return dict.fromkeys(here)
        there = self._matching(branch_spellings(pattern, remote)[0], self._on_the_remote)
        if here:
            if left_out := sorted(ref.split("/", 2)[2] for ref in set(there) - set(here)):
                warn(f"{pattern} stands for local refs. Only {remote} has {some_of(left_out)}: try {remote}/{pattern}.")
            return dict.fromkeys(here)
        if not (there or _is_glob(pattern)):
            near = did_you_mean(pattern, (ref.split("/", 2)[-1] for ref in self.local))
            raise GateError(Code.UNKNOWN_REF, f"There is no ref '{pattern}'.{near}", "Name a ref, or a glob of refs.")
        if not there:
            warn(f"No ref matches {pattern}.")
        return {ref: ref for ref in there}

    def _matching(self, pattern: str, refs: Collection[str]) -> list[str]:
        """In the first namespace that has any, as git reads a short name. A glob never stands for the base itself."""
        homes = ("refs/heads/", "refs/remotes/", f"refs/remotes/{self.workspace.inputs.remote}/")
        own = {prefix + self.base.name for prefix in homes}
        namespaces = ["refs/heads/", "refs/remotes/", "refs/tags/", "refs/"]
        if pattern.startswith("refs/"):
            namespaces = [""]
        elif pattern[0] in "*?[":  # or, where there is no branch, it would take in every tag and tracking ref
            namespaces = ["refs/heads/"]
        for prefix in namespaces:
            name = prefix + pattern
            if found := [name] if name in refs else [ref for ref in refs if ref not in own and fnmatchcase(ref, name)]:
                return found
        return []


def _is_glob(pattern: str) -> bool:
    return bool(re.search(r"[*?\[]", pattern))
