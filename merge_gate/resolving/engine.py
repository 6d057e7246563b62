"""Resolves one branch's conflicts with one base, and checks the result. It writes only to the scratch repository."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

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
from merge_gate.model.record import with_record
from merge_gate.model.text import count, shorten, some_of, valid_unicode
from merge_gate.model.validation import Finding, Validation, validation_of
from merge_gate.resolving.accept.accepting import Checked, accept
from merge_gate.resolving.accept.edits import AgentAnswer
from merge_gate.resolving.agent_runs import is_the_bases_failure, run_agent, why_no_agent
from merge_gate.resolving.draft import Draft
from merge_gate.resolving.merge import LANDED_PARENT, Merge
from merge_gate.resolving.rebasing import rebase_onto_resolution
from merge_gate.resolving.remembered import (
    forget_answer,
    recall_agent_failure,
    recall_answer,
    remember_agent_failure,
    remember_answer,
)
from merge_gate.resolving.rule_work import apply_rules

_MOST_REASONS = 10


@dataclass(frozen=True)
class Resolved:
    tree: str
    # In the scratch repository: the merge commit (branch, then base), or the last replayed commit.
    commit: str
    # Each file that conflicted, or that the agent changed.
    files: list[ResolvedFile]
    validation: Validation
    findings: list[Finding]
    # What an agent changed beside the conflicts that it was given.
    other_edits: list[str]
    # The tree that an agent was given, with its markers, and what it made of that. None if no agent worked.
    given: str | None
    answer: AgentAnswer | None
    agent_runs: int = 0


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
    # The clashes that rules and regeneration left.
    clashes: Sequence[Clash] = ()
    # AGENT_FAILED, where the agent ended badly and changed nothing. That says nothing about the change.
    error: GateError | None = None

    def directive(self) -> str:
        """The task for what is left. It reads history, so it is made on demand."""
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


def resolved_files(merge: Merge, draft: Draft, edited: Sequence[ResolvedFile] | None = None) -> list[ResolvedFile]:
    """`edited` are an agent's files, if they passed."""
    notes = draft.why_left
    for clash in draft.clashes:
        notes.setdefault(clash.on_branch.path, describe_clash(clash, merge.target.base.name))
    left = {conflict.path for conflict in _left(merge, draft)} | {clash.on_branch.path for clash in draft.clashes}
    generated = {conflict.path: conflict for conflict in draft.generated}
    waiting = {conflict.path for conflict in draft.waiting}
    files = {}
    paths = {conflict.path for conflict in (*merge.conflicts, *merge.plain_conflicts)}
    paths |= {clash.on_branch.path for clash in (*merge.clashes, *draft.clashes)}
    for path in paths:
        name = valid_unicode(path)
        if path in waiting:
            file = ResolvedFile(file_path=name, note="It is regenerated once its sources are resolved.")
        elif path in generated:
            file = ResolvedFile(file_path=name, resolved_by="regenerate", note=generated[path].regenerate)
        elif path in left:
            file = ResolvedFile(file_path=name, resolved_by=None if edited is None else "agent", note=notes.get(path))
        else:
            rules = draft.settled.get(path, [LANDED_PARENT])
            file = ResolvedFile(file_path=name, resolved_by="rule", rule=",".join(rules))
        files[name] = file
    for file in edited or ():
        earlier = files.get(file.file_path, file)
        files[file.file_path] = file.model_copy(update={"rule": earlier.rule, "note": file.note or earlier.note})
    return [files[path] for path in sorted(files)]


def _left(merge: Merge, draft: Draft) -> list[RawConflict]:
    regenerated = {conflict.path for conflict in draft.generated} - {conflict.path for conflict in draft.waiting}
    return [each for each in merge.conflicts if each.path not in draft.settled and each.path not in regenerated]


def blocked(merge: Merge, draft: Draft, checked: Checked | None, more_reasons: Sequence[str]) -> Blocked:
    left = _left(merge, draft)
    files = resolved_files(merge, draft)
    if checked and (checked.answer or checked.validation or checked.findings):
        validation = checked.validation
        if merge.options.failed_ci and merge.has_only_failed_ci and not (validation and validation.failures):
            validation = validation_of([merge.options.failed_ci])
        reasons = [*_why_refused(checked.findings, validation), *more_reasons]
        return Blocked(merge, reasons, files, left, validation, findings=checked.findings, clashes=draft.clashes)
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


def _why_refused(findings: Sequence[Finding], validation: Validation | None) -> list[str]:
    failures = validation.failures if validation else []
    findings = [*findings, *(finding for check in failures if not check.command for finding in check.findings)]
    errors = [": ".join(filter(None, (each.file_path, each.message))) for each in findings if each.level == "error"]
    reasons = _first_few([shorten(error, 1200) for error in errors])
    return reasons + [f"The {check.name} failed. {check.message}" for check in failures if check.command]


def check_clean_merge(merge: Merge, *, may_repair: bool) -> Checked | None:
    """For a merge with no conflict and no clash. With nobody to repair it, only a removed name counts against it."""
    workspace, work, base = merge.workspace, merge.target.work, merge.target.base
    tree = merge.trial.merge.tree
    if not (may_repair or name_findings(workspace, work.commit, base.sha, tree)):
        return None
    checked = check_draft(merge, Draft(tree))
    if may_repair or (checked.validation and checked.validation.fails_for_a_removed_name):
        return checked
    return None


def check_draft(merge: Merge, draft: Draft) -> Checked:
    """An agent costs more than a second test run, so a failure must repeat."""
    checked = accept(merge, draft)
    failures = checked.validation.failures if checked.validation else []
    if merge.options.agent and failures and all(check.command and not check.base_fails for check in failures):
        commit = merge.workspace.scratch.commit(draft.tree, merge.target.work.commit, merge.target.base.sha)
        merge.validator.builder.run(commit, None, again=True, label="again")
        return accept(merge, draft)
    return checked


def needs_repair(merge: Merge, checked: Checked) -> bool:
    return not checked.has_passed or merge.has_only_failed_ci


def why_no_repair(merge: Merge, draft: Draft, checked: Checked | None) -> str | None:
    failed_ci = merge.options.failed_ci
    base_fails_in_ci = merge.has_only_failed_ci and failed_ci and failed_ci.base_fails
    if checked and (is_the_bases_failure(merge, checked) or (checked.has_passed and base_fails_in_ci)):
        return f"No agent was started, since {merge.target.base.name} fails in the same way."
    return why_no_agent(merge, draft)


def resolve_merge(merge: Merge) -> Resolved | Blocked:
    draft = apply_rules(merge)
    if remembered := _remembered(merge, draft):
        return resolved(merge, draft, remembered)
    checked = check_draft(merge, draft) if draft.is_finished else None
    if checked and not needs_repair(merge, checked):
        return resolved(merge, draft, checked)
    command = merge.options.agent
    if not command:
        return blocked(merge, draft, checked, [])
    if refusal := why_no_repair(merge, draft, checked):
        return blocked(merge, draft, checked, [refusal])
    if failure := recall_agent_failure(merge):
        return replace(blocked(merge, draft, checked, [failure.message]), error=failure)
    work = run_agent(merge, draft, command, checked)
    if work.error:
        remember_agent_failure(merge, work.error)
    if work.ending:
        return replace(blocked(merge, draft, work.checked, work.ending), agent_runs=work.runs, error=work.error)
    assert work.checked.answer
    remember_answer(merge, draft, work.checked.answer)
    return replace(resolved(merge, draft, work.checked), agent_runs=work.runs)


def _remembered(merge: Merge, draft: Draft) -> Checked | None:
    """What the agent answered in an earlier run, if it may be asked now and that still passes."""
    if not merge.options.agent or why_no_agent(merge, draft):
        return None
    answer = recall_answer(merge, draft)
    if answer and (checked := accept(merge, draft, answer)).has_passed:
        merge.workspace.context.announce(f"The agent's work is remembered: {merge.target.work.title}")
        return checked
    forget_answer(merge)
    return None


def resolved(merge: Merge, draft: Draft, checked: Checked) -> Resolved:
    assert checked.validation
    files = resolved_files(merge, draft, checked.edited)
    asked = {valid_unicode(path) for path in (*(each.path for each in draft.generated), *draft.paths_to_edit)}
    others = [file.file_path for file in checked.edited if file.file_path not in asked]
    commit = _commit(merge, checked.tree, files)
    given = draft.tree if checked.answer else None
    return Resolved(checked.tree, commit, files, checked.validation, checked.findings, others, given, checked.answer)


def _commit(merge: Merge, tree: str, files: Sequence[ResolvedFile]) -> str:
    """Always a merge, even of a branch that holds the base, so that git alone tells it from its author's commits."""
    if merge.options.method == "rebase":
        return rebase_onto_resolution(merge, tree, files)
    work, base = merge.target.work, merge.target.base
    subject = f"Merge {base.name} into {work.title}"
    if merge.plain_trial.ancestor == base.sha:
        subject = f"Repair {work.title} on {base.name}"
    message = with_record(subject, files)
    return merge.workspace.committer.commit(tree, [work.head_sha, base.sha], message, may_sign=merge.options.may_sign)
