"""Findings for the clashes of a merge."""

from collections.abc import Sequence

from merge_gate.conflicts.clashes.finding import clashes_of_merge
from merge_gate.conflicts.generated import regenerate_commands
from merge_gate.directives.advice import as_one_command
from merge_gate.directives.clashes import describe_clash
from merge_gate.model.facts import Base, Clash
from merge_gate.model.text import valid_unicode
from merge_gate.model.validation import Check, Finding, Validation, validation_of
from merge_gate.render.quoting import git_on_paths
from merge_gate.repository.workspace import Workspace


def findings_of_merge(workspace: Workspace, head: str, start: str, merged: str, base: Base) -> list[Finding]:
    """`merged` holds what `head` made of `start`, which is the base or has other changes on top of it."""
    return _findings(workspace, clashes_of_merge(workspace.scratch, head, start, merged, workspace.context.warn), base)


def _findings(workspace: Workspace, clashes: Sequence[Clash], base: Base) -> list[Finding]:
    """A finding names the base's commit only if its clash does."""
    doubled = [clash.on_branch.path for clash in clashes if clash.is_a_double]
    commands = regenerate_commands(doubled, workspace.config(base).conflicts.regenerate)
    findings = []
    for clash in clashes:
        path, cause = clash.on_branch.path, clash.on_base.commit
        fix = None
        if path in commands:
            fix = f"{git_on_paths(f'checkout {base.sha}', path)} && {as_one_command(commands.pop(path))}"
        finding = Finding(
            file_path=valid_unicode(path),
            line=clash.on_branch.line,
            commit_sha=cause.sha if cause else None,
            message=describe_clash(clash, base.name),
            fix=fix,
            clash=clash.kind,
        )
        findings.append(finding)
    return findings


def failed_for_clashes(workspace: Workspace, clashes: Sequence[Clash], base: Base) -> Validation:
    """What `validate`'s merge check would say, with no other check."""
    return validation_of([Check.of("merge", _findings(workspace, clashes, base))])
