"""The one judge of a resolution. An answer must decide every conflict, keep to its files, and say what it drops."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from merge_gate.adapters.git.log import read_diffs
from merge_gate.adapters.git.output import parse_hunk_texts
from merge_gate.checks.registry import Merged
from merge_gate.directives.agent_task import DROPPED_FILE
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.inputs import WritingInput
from merge_gate.model.record import with_record
from merge_gate.model.text import count, shorten, valid_unicode
from merge_gate.model.validation import Finding, Validation
from merge_gate.resolving.accept.dropped import Drop, find_drops
from merge_gate.resolving.accept.edits import AgentAnswer, EditedFile, finding_in, read_edits
from merge_gate.resolving.accept.generated import Separated, separate_generated
from merge_gate.resolving.accept.leaks import find_new_secrets, find_secrets_in_reasons
from merge_gate.resolving.accept.lost_tests import find_lost_tests
from merge_gate.resolving.accept.moved_code import find_removals_not_carried
from merge_gate.resolving.accept.permitted import why_not_permitted
from merge_gate.resolving.accept.rewording import Tokens, meaning_of_all
from merge_gate.resolving.accept.soundness import find_broken, find_ignored_hunks, find_spoiled, find_undecided
from merge_gate.resolving.draft import Draft
from merge_gate.resolving.merge import BRANCH, Merge
from merge_gate.resolving.regenerating import regenerate

_MOST_LINES = 12


@dataclass(frozen=True)
class Checked:
    tree: str
    findings: list[Finding] = field(default_factory=list)
    # None where a finding stopped it before the checks ran.
    validation: Validation | None = None
    answer: AgentAnswer | None = None
    # What the answer wrote or decided, and what was regenerated after it.
    edited: Sequence[ResolvedFile] = ()
    # The paths whose edits can never land, whatever else is mended.
    to_restore: Sequence[str] = ()

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]

    @property
    def has_passed(self) -> bool:
        return bool(self.validation and not self.validation.failures)


def accept(merge: Merge, draft: Draft, answer: AgentAnswer | None = None) -> Checked:
    """With no answer, the draft itself is the resolution: the rules have settled all."""
    if not answer:
        return _validate(merge, Checked(draft.tree))
    if answer.tree == draft.tree and merge.has_only_failed_ci:
        return Checked(draft.tree, [Finding(message="No file was changed, so CI would fail again.")], answer=answer)
    # A rewrite's generated files are the branch's own.
    generated = Separated(answer.tree, [], {})
    if not answer.is_a_rewrite:
        generated = separate_generated(merge, draft, answer.tree)
    checked = judge_files(merge, draft, replace(answer, tree=generated.tree), generated.refused)
    checked = replace(checked, answer=answer)
    if checked.errors:
        return checked
    regenerated = regenerate(merge, checked.tree, generated.stale)
    if regenerated.failures:
        failures = regenerated.failures.items()
        return replace(
            checked, findings=[finding_in(path, f"It could not be regenerated. {why}") for path, why in failures]
        )
    rebuilt = [
        ResolvedFile(file_path=valid_unicode(each.path), resolved_by="regenerate", note=each.regenerate)
        for each in generated.stale
    ]
    return _validate(merge, replace(checked, tree=regenerated.tree, edited=[*checked.edited, *rebuilt]))


def judge_files(merge: Merge, draft: Draft, answer: AgentAnswer, refused: Mapping[str, str]) -> Checked:
    """All that can be told by reading, with nothing run. `refused` are edits that have been taken out, with why."""
    files = read_edits(merge, draft, answer)
    if not answer.is_a_rewrite:
        refused = {**refused, **find_spoiled(files), **why_not_permitted(merge, draft, files)}
    findings = [finding_in(path, why) for path, why in sorted(refused.items())]
    findings += find_undecided(merge, draft, answer)
    # One fault of a file is enough, and an undecided file would seem to drop all its lines.
    findings += find_broken(_without_findings(files, findings))
    findings += _undeclared(merge, answer, files, _without_findings(files, findings))
    findings += find_ignored_hunks(_without_findings(files, findings), merge.target.base.name)
    findings += find_secrets_in_reasons(merge, answer)
    to_restore = [name for file in files if refused.keys() & file.names for name in (file.old_path, file.path)]
    edited = [_as_resolved(answer, file, path) for file in files for path in file.recorded_names]
    edited += _only_explained(merge, answer, files)
    return Checked(answer.tree, findings, None, answer, edited, sorted({*refused, *to_restore}))


def _without_findings(files: Sequence[EditedFile], findings: Sequence[Finding]) -> list[EditedFile]:
    reported = {finding.file_path for finding in findings}
    return [file for file in files if reported.isdisjoint(map(valid_unicode, file.names))]


def _reason_for(answer: AgentAnswer, file: EditedFile) -> str | None:
    for name in file.names:
        if name in answer.reasons:
            return answer.reasons[name]
    # A word in the choices explains no hunk, such as one in a file that has two new names.
    if file.decision and file.decision.pieces:
        return None
    for path, word in answer.chosen.items():
        if path in file.names or file.old_path.startswith(f"{path}/"):
            return f"It chose `{word}`."
    return None


def _as_resolved(answer: AgentAnswer, file: EditedFile, path: str) -> ResolvedFile:
    reason = _reason_for(answer, file)
    is_chosen = reason and answer.reasons.keys().isdisjoint(file.names)
    is_outside = file.is_outside_hunks and not (is_chosen or answer.is_a_rewrite)
    return ResolvedFile(file_path=valid_unicode(path), resolved_by="agent", dropped=reason, outside_hunks=is_outside)


def _only_explained(merge: Merge, answer: AgentAnswer, files: Sequence[EditedFile]) -> Iterator[ResolvedFile]:
    """Git's own merge can take back a commit of the base. If that is right, the agent says why, and edits nothing."""
    recorded = {name for file in files for name in file.recorded_names}
    for path, reason in answer.reasons.items():
        if path not in recorded and any(path in side.touched for _, side in merge.sides):
            yield ResolvedFile(file_path=valid_unicode(path), resolved_by="agent", dropped=reason)


def _undeclared(
    merge: Merge, answer: AgentAnswer, files: Sequence[EditedFile], judged: Sequence[EditedFile]
) -> Iterator[Finding]:
    """What the `judged` files drop without a reason. A line or a test may have moved to any of `files`."""
    removed_by_other = cache(partial(_removed_by_other, merge))
    drops = find_drops(files, removed_by_other, is_a_rewrite=answer.is_a_rewrite)
    lost_tests = find_lost_tests(files, removed_by_other, is_a_rewrite=answer.is_a_rewrite)
    for file in judged:
        tests = lost_tests.get(file.path, [])
        if tests and not _may_lose_tests(merge):
            advice = "Keep every test of both sides running. Only a person can allow less, with --allow-undone."
            yield file.finding(_described(advice, tests))
        elif _reason_for(answer, file):
            continue
        elif found := [*drops.get(file.path, []), *find_removals_not_carried(merge, answer, file), *tests]:
            path = file.own_name or file.path
            advice = f"Keep both sides' work, or else add `{path}: REASON`, on one line, to {DROPPED_FILE}."
            yield file.finding(_described(advice, found), line=found[0].line)


def _removed_by_other(merge: Merge, name: str) -> Tokens:
    """The words that the other side removed more often than it added them."""
    branch, base = merge.sides_before_updates
    other = base if name == BRANCH else branch
    diffs = parse_hunk_texts(read_diffs(merge.workspace.scratch, [(merge.ancestor_before_updates, other.commit)]))
    hunks = [hunk for each in diffs.values() for hunk in each]
    return meaning_of_all(hunk.removed for hunk in hunks) - meaning_of_all(hunk.added for hunk in hunks)


def _may_lose_tests(merge: Merge) -> bool:
    """A base that says "fail" in so many words is not overruled by a flag."""
    checks = merge.options.checks
    return isinstance(checks, WritingInput) and checks.allow_undone and merge.config.validation.undone != "fail"


def _described(advice: str, drops: Sequence[Drop]) -> str:
    sentences = []
    for what, lines, _ in drops:
        shown = [f"`{shorten(line.strip().decode(errors='replace'), 160)}`" for line in lines[:_MOST_LINES]]
        if len(lines) > _MOST_LINES:
            shown.append(f"and {count(len(lines) - _MOST_LINES, 'more line')}")
        sentences.append(f"This file {what}: {', '.join(shown)}." if lines else f"This file {what}.")
    return " ".join([*sentences, advice])


def _validate(merge: Merge, checked: Checked) -> Checked:
    work, base = merge.target.work, merge.target.base
    if leaks := list(find_new_secrets(merge, checked.tree, checked.answer)):
        return replace(checked, findings=[*checked.findings, *leaks])
    record = with_record("Trial", checked.edited)
    commit = merge.workspace.scratch.commit(checked.tree, work.commit, base.sha, message=record)
    merged = Merged(commit, work.commit, base.sha, merge.target.title, is_edited=bool(checked.answer))
    return replace(checked, validation=merge.validator.validate(merged, work.title))
