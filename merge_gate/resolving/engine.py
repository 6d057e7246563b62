"""Resolves one branch's conflicts with one base, and checks the result. It writes only to the scratch repository."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from merge_gate.checks.clashes import failed_for_clashes
from merge_gate.checks.names import name_findings
from merge_gate.conflicts.explanation import explanation
from merge_gate.directives.clashes import describe_clash
from merge_gate.directives.conflict import unsound_directive
from merge_gate.directives.faults import Faults
from merge_gate.directives.repair import repair_directive
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Clash, RawConflict
from merge_gate.model.text import count, shorten, some_of, valid_unicode
from merge_gate.model.validation import Finding, Validation
from merge_gate.resolving.agent_runs import run_agent, why_no_agent
from merge_gate.resolving.checking import Checked, check_tree
from merge_gate.resolving.draft import Draft
from merge_gate.resolving.merge import LANDED_PARENT, Merge
from merge_gate.resolving.rebasing import rebase_onto_resolution
from merge_gate.resolving.rule_work import apply_rules

_MOST_REASONS = 10


@dataclass(frozen=True, kw_only=True)
class Resolved(Checked):
    # In the scratch repository: the merge commit (branch, then base), or the last replayed commit.
    commit: str
    files: list[ResolvedFile]
    validation: Validation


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
    # Those that rules and regeneration left.
    clashes: Sequence[Clash] = ()
    # AGENT_FAILED, where the agent ended badly and changed nothing. That says nothing about the change.
    error: GateError | None = None

    def directive(self) -> str:
        """For only what is left. It reads history, so it is made on demand."""
        workspace, work, base = self.merge.workspace, self.merge.target.work, self.merge.target.base
        faults = Faults(self.findings, self.validation)
        flags = self.merge.options.checks.as_flags()
        if self.clashes and not self.left:
            # What an agent made of them was not kept, so the next one starts from the clashes themselves.
            faults = Faults((), failed_for_clashes(workspace, self.clashes, base))
        if faults.validation and not (self.merge.plain_conflicts or any(file.resolved_by for file in self.files)):
            return repair_directive(faults.validation, work, base, flags)
        if not self.left:
            return unsound_directive(work, base, faults, flags)
        settled = len(self.files) - len(self.left)
        refusal = faults if self.validation and faults else None
        return explanation(workspace, work, base, self.merge.plain_trial, self.left, refusal, settled, flags).directive


def resolved_files(merge: Merge, draft: Draft, *, by_agent: bool) -> list[ResolvedFile]:
    """`by_agent` says that an agent's files passed."""
    paths = {conflict.path for conflict in (*merge.conflicts, *merge.plain_conflicts)}
    paths.update(clash.on_branch.path for clash in (*merge.clashes, *draft.clashes))
    notes = _notes(merge, draft)
    left = {conflict.path for conflict in _left(merge, draft)} | {clash.on_branch.path for clash in draft.clashes}
    generated = {conflict.path: conflict for conflict in draft.generated}
    waiting = {conflict.path for conflict in draft.waiting}
    files = []
    for path in sorted(paths):
        shown = valid_unicode(path)
        if path in waiting and not by_agent:
            file = ResolvedFile(file_path=shown, note="It is regenerated once its sources are resolved.")
        elif path in generated:
            file = ResolvedFile(file_path=shown, resolved_by="regenerate", note=generated[path].regenerate)
        elif path in left:
            file = ResolvedFile(file_path=shown, resolved_by="agent" if by_agent else None, note=notes.get(path))
        else:
            rules = draft.settled.get(path, [LANDED_PARENT])
            file = ResolvedFile(file_path=shown, resolved_by="rule", rule=",".join(rules))
        files.append(file)
    return files


def _left(merge: Merge, draft: Draft) -> list[RawConflict]:
    regenerated = {conflict.path for conflict in draft.generated} - {conflict.path for conflict in draft.waiting}
    return [each for each in merge.conflicts if each.path not in draft.settled and each.path not in regenerated]


def _notes(merge: Merge, draft: Draft) -> dict[str, str]:
    notes = draft.why_left
    for clash in draft.clashes:
        notes.setdefault(clash.on_branch.path, describe_clash(clash, merge.target.base.name))
    return notes


def blocked(merge: Merge, draft: Draft, checked: Checked | None, more_reasons: Sequence[str]) -> Blocked:
    left = _left(merge, draft)
    files = resolved_files(merge, draft, by_agent=False)
    if checked:
        reasons = [*_why_refused(checked), *more_reasons]
        return Blocked(
            merge, reasons, files, left, checked.validation, checked.agent_runs, checked.findings, draft.clashes
        )
    reasons = []
    if left:
        reasons.append(f"No rule settles {count(len(left), 'file')}: {some_of(each.path for each in left)}.")
    reasons += _first_few([describe_clash(clash, merge.target.base.name) for clash in draft.clashes])
    reasons += _first_few([f"{path}: {why}" for path, why in sorted(draft.why_left.items())])
    return Blocked(merge, [*map(valid_unicode, reasons), *more_reasons], files, left, clashes=draft.clashes)


def _first_few(reasons: Sequence[str]) -> list[str]:
    if len(reasons) <= _MOST_REASONS:
        return list(reasons)
    return [*reasons[:_MOST_REASONS], f"And {count(len(reasons) - _MOST_REASONS, 'more finding')}."]


def untouched(merge: Merge, reason: str) -> Blocked:
    """For a refusal that comes before any rule has run."""
    paths = [*(conflict.path for conflict in merge.plain_conflicts), *(clash.on_branch.path for clash in merge.clashes)]
    files = [ResolvedFile(file_path=valid_unicode(path)) for path in dict.fromkeys(paths)]
    return Blocked(merge, [reason], files, merge.plain_conflicts, clashes=merge.clashes)


def _why_refused(checked: Checked) -> list[str]:
    failures = checked.validation.failures if checked.validation else []
    findings = [*checked.findings, *(finding for check in failures if not check.command for finding in check.findings)]
    errors = [f"{each.file_path}: {each.message}" for each in findings if each.level == "error"]
    reasons = _first_few([shorten(error, 1200) for error in errors])
    return reasons + [f"The {check.name} failed. {check.message}" for check in failures if check.command]


def fails_for_a_removed_name(merge: Merge) -> bool:
    """Of a merge that is otherwise clean. The tests run only if there is such a use, and excuse it by passing."""
    workspace, work, base = merge.workspace, merge.target.work, merge.target.base
    if not name_findings(workspace, work.commit, base.sha, merge.trial.merge.tree):
        return False
    validation = check_tree(merge, merge.trial.merge.tree).validation
    return bool(validation and validation.fails_for_a_removed_name)


def resolve_merge(merge: Merge) -> Resolved | Blocked:
    draft = apply_rules(merge)
    checked = check_tree(merge, draft.tree) if draft.is_finished else None
    if checked and checked.has_passed:
        return resolved(merge, draft, checked)
    command = merge.options.agent
    if not command or (checked and _is_the_bases_failure(checked)):
        return blocked(merge, draft, checked, [])
    if refusal := why_no_agent(merge, draft.tree):
        return blocked(merge, draft, checked, [refusal])
    checked, failure = run_agent(merge, draft, command, checked)
    if not checked.has_passed:
        gave_up = f"The agent's files did not pass, after {count(checked.agent_runs, 'attempt')}."
        return blocked(merge, draft, checked, [failure, gave_up] if failure else [gave_up])
    if failure:
        merge.workspace.context.warn(f"The agent's files passed, though it did not end well. {failure}")
    return resolved(merge, draft, checked)


def resolved(merge: Merge, draft: Draft, checked: Checked) -> Resolved:
    files = resolved_files(merge, draft, by_agent=True)
    return Resolved(**vars(checked), commit=_commit(merge, checked.tree), files=files)


def _is_the_bases_failure(checked: Checked) -> bool:
    return bool(checked.validation and all(check.base_fails for check in checked.validation.failures))


def _commit(merge: Merge, tree: str) -> str:
    if merge.options.method == "rebase":
        return rebase_onto_resolution(merge, tree)
    work, base = merge.target.work, merge.target.base
    parents = [work.head_sha, base.sha]
    message = f"Merge {base.name} into {work.title}"
    if merge.plain_trial.ancestor == base.sha:  # the branch merged the base itself, and kept a clash
        parents = [work.head_sha]
        message = f"Clear the clash of {work.title} with {base.name}"
    return merge.workspace.committer.commit(tree, parents, message, may_sign=merge.options.may_sign)
