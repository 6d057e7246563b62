"""Resolves one branch's conflicts with one base, and checks the result. It writes only to the scratch repository."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from merge_gate.conflicts.judge import explain
from merge_gate.directives.conflict import unsound_directive
from merge_gate.directives.faults import Faults
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.facts import RawConflict
from merge_gate.model.text import count, shorten, some_of, valid_unicode
from merge_gate.model.validation import Finding, Validation
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace
from merge_gate.resolving.agent_runs import run_agent
from merge_gate.resolving.agent_trust import why_no_agent
from merge_gate.resolving.checking import Checked, check_tree
from merge_gate.resolving.merge import LANDED_PARENT, Merge, Options, start_merge
from merge_gate.resolving.rebasing import rebase_onto_resolution
from merge_gate.resolving.rule_work import RuleWork, apply_rules


@dataclass(frozen=True)
class Clean:
    """There is no conflict, and nothing was checked."""

    tree: str


@dataclass(frozen=True)
class Resolved:
    tree: str
    # In the scratch repository: the merge commit (branch, then base), or the last replayed commit.
    commit: str
    files: list[ResolvedFile]
    validation: Validation
    agent_runs: int
    # Warnings.
    findings: list[Finding]
    other_edits: list[str]


@dataclass(frozen=True)
class Blocked:
    merge: Merge
    reasons: list[str]
    files: list[ResolvedFile]
    # The conflicts that rules and regeneration left. Empty if they settled all, and the result failed a check.
    left: Sequence[RawConflict]
    validation: Validation | None = None
    agent_runs: int = 0
    findings: list[Finding] = field(default_factory=list)

    def directive(self) -> str:
        """For only what is left. It reads history, so it is made on demand."""
        merge = self.merge
        work = merge.target.work
        base = merge.target.base
        redact = merge.workspace.context.redact
        faults = Faults(self.findings, self.validation)
        flags = merge.options.checks.as_flags()
        if not self.left:
            return redact(unsound_directive(work, base, faults, flags))
        settled = len(self.files) - len(self.left)
        refusal = faults if self.validation and faults else None
        directive = explain(
            merge.workspace, work, base, merge.plain_trial, self.left, settled, refusal, flags
        ).directive
        assert directive
        return directive


def resolved_files(merge: Merge, work: RuleWork, *, by_agent: bool) -> list[ResolvedFile]:
    """`by_agent` says that an agent's files passed."""
    conflicts = {conflict.path: conflict for conflict in merge.conflicts}
    paths = sorted(conflicts.keys() | {conflict.path for conflict in merge.plain_conflicts})
    return [_resolved_file(path, conflicts.get(path), work, by_agent=by_agent) for path in paths]


def _resolved_file(path: str, conflict: RawConflict | None, work: RuleWork, *, by_agent: bool) -> ResolvedFile:
    shown = valid_unicode(path)
    if not conflict:
        return ResolvedFile(file_path=shown, resolved_by="rule", rule=LANDED_PARENT)
    if path in work.draft.settled:
        return ResolvedFile(file_path=shown, resolved_by="rule", rule=",".join(work.draft.settled[path]))
    if conflict in work.waiting and not by_agent:
        return ResolvedFile(file_path=shown, note="It is regenerated once its sources are resolved.")
    if conflict in work.draft.generated:
        return ResolvedFile(file_path=shown, resolved_by="regenerate", note=conflict.regenerate)
    return ResolvedFile(file_path=shown, resolved_by="agent" if by_agent else None, note=work.not_regenerated.get(path))


def blocked(
    merge: Merge, work: RuleWork, checked: Checked | None, more_reasons: Sequence[str], agent_runs: int = 0
) -> Blocked:
    left = [conflict for conflict in merge.conflicts if work.leaves(conflict)]
    files = resolved_files(merge, work, by_agent=False)
    if checked:
        reasons = [*_why_refused(checked), *more_reasons]
        return Blocked(merge, reasons, files, left, checked.validation, agent_runs, checked.findings)
    reasons = []
    if left:
        reasons.append(f"No rule settles {count(len(left), 'file')}: {some_of(each.path for each in left)}.")
    reasons += [f"{each.path}: {work.not_regenerated[each.path]}" for each in left if each.path in work.not_regenerated]
    return Blocked(merge, [*map(valid_unicode, reasons), *more_reasons], files, left)


def untouched(merge: Merge, reason: str) -> Blocked:
    """For a refusal that comes before any rule has run."""
    files = [ResolvedFile(file_path=valid_unicode(conflict.path)) for conflict in merge.plain_conflicts]
    return Blocked(merge, [reason], files, merge.plain_conflicts)


def _why_refused(checked: Checked) -> list[str]:
    failures = checked.validation.failures if checked.validation else []
    findings = [*checked.findings, *(finding for check in failures if not check.command for finding in check.findings)]
    errors = [f"{each.file_path}: {each.message}" for each in findings if each.level == "error"]
    reasons = [shorten(error, 1200) for error in errors[:10]]
    if len(errors) > len(reasons):
        reasons.append(f"And {count(len(errors) - len(reasons), 'more finding')}.")
    return reasons + [f"The {check.name} failed. {check.message}" for check in failures if check.command]


def resolve_target(workspace: Workspace, target: Target, options: Options) -> Clean | Resolved | Blocked:
    """The target's base may be any commit, also one that only the scratch repository has."""
    merge = start_merge(workspace, target, options)
    if not merge.plain_conflicts:
        return Clean(merge.trial.merge.tree)
    return resolve_merge(merge)


def resolve_merge(merge: Merge) -> Resolved | Blocked:
    work = apply_rules(merge)
    checked = check_tree(merge, work.tree) if work.is_complete else None
    if checked and checked.has_passed:
        return resolved(merge, work, checked)
    command = merge.options.agent
    if not command or (checked and _is_the_bases_failure(checked)):
        return blocked(merge, work, checked, [])
    if refusal := why_no_agent(merge, work.tree):
        return blocked(merge, work, checked, [refusal])
    runs = run_agent(merge, work, command, checked)
    failures = [runs.failure] if runs.failure else []
    if not runs.checked.has_passed:
        gave_up = f"The agent's files did not pass, after {count(runs.count, 'attempt')}."
        return blocked(merge, work, runs.checked, [*failures, gave_up], runs.count)
    if runs.failure:
        merge.workspace.context.warn(f"The agent's files passed, though it did not end well. {runs.failure}")
    return resolved(merge, work, runs.checked, runs.count)


def resolved(merge: Merge, work: RuleWork, checked: Checked, agent_runs: int = 0) -> Resolved:
    assert checked.validation
    files = resolved_files(merge, work, by_agent=True)
    commit = _commit(merge, checked.tree)
    return Resolved(checked.tree, commit, files, checked.validation, agent_runs, checked.findings, checked.other_edits)


def _is_the_bases_failure(checked: Checked) -> bool:
    return bool(checked.validation and all(check.base_fails for check in checked.validation.failures))


def _commit(merge: Merge, tree: str) -> str:
    if merge.options.method == "rebase":
        return rebase_onto_resolution(merge, tree)
    work, base = merge.target.work, merge.target.base
    message = f"Merge {base.name} into {work.title}"
    return merge.workspace.committer.commit(tree, [work.head_sha, base.sha], message, may_sign=merge.options.may_sign)
