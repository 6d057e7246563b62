"""Findings for the uses of a name that the other side of a merge removed."""

from collections.abc import Iterator

from merge_gate.adapters.git.log import read_commits
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.names.removed import removed_names
from merge_gate.model.facts import RemovedName
from merge_gate.model.text import valid_unicode
from merge_gate.model.validation import Finding
from merge_gate.repository.workspace import Workspace


def name_findings(workspace: Workspace, head: str, start: str, merged: str) -> list[Finding]:
    """`merged` holds what `head` made of `start`. They are warnings, which the caller may raise."""
    scratch = workspace.scratch
    findings = {
        (use, name.name): Finding(
            file_path=valid_unicode(use.path),
            line=use.line,
            commit_sha=name.commit,
            message=_message(name),
            level="warning",
        )
        for branch, base in _merges(scratch, head, start)
        for ancestor in scratch.last_merge_bases(branch, base)[:1]
        for name in removed_names(scratch, ancestor, branch, base, merged, workspace.context.warn)
        for use in name.uses
    }
    return [findings[key] for key in sorted(findings)]


def _merges(scratch: Scratch, head: str, start: str) -> Iterator[tuple[str, str]]:
    """This merge, and the last one in which the branch took the base in, since that one hid such uses as well."""
    yield head, start
    own = read_commits(scratch, [head, f"^{start}"])
    for commit in own.values():
        of_the_branch = [parent for parent in commit.parents if parent in own]
        of_the_base = [parent for parent in commit.parents if parent not in own]
        if of_the_branch and of_the_base:
            yield of_the_branch[0], of_the_base[0]
            return


def _message(name: RemovedName) -> str:
    verb = "imports" if name.is_module else "uses"
    return valid_unicode(f"This {verb} `{name.name}`, but {name.what_happened(f'the {name.removed_by}')}.")
