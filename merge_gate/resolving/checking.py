"""Checks a resolved tree, whoever resolved it. An agent must also have decided every conflict, and lost no work."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from merge_gate.adapters.git.plain_checkout import LINK
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import files_with_words
from merge_gate.checks.registry import Merged
from merge_gate.conflicts.clashes.sides import entry_at
from merge_gate.conflicts.generated import has_source_among
from merge_gate.conflicts.hunks import Pieces
from merge_gate.conflicts.reporting import read_within_limits
from merge_gate.conflicts.trial import Trial
from merge_gate.directives.agent_task import CHOICES_FILE
from merge_gate.model.facts import Entry, Stages
from merge_gate.model.line_counts import line_counts
from merge_gate.model.secrets import secrets_in
from merge_gate.model.text import is_binary, some_of, valid_unicode
from merge_gate.model.validation import Finding, Validation
from merge_gate.resolving.agent_checkout import Edited, read_back
from merge_gate.resolving.clash_edits import both_are_gone, lines_that_may_go
from merge_gate.resolving.draft import Draft, ToDecide
from merge_gate.resolving.merge import Merge
from merge_gate.resolving.rule_work import regenerate
from merge_gate.resolving.soundness import Resolution, check_resolutions, cuts, finding_in, has_markers, merged_text


@dataclass(frozen=True)
class Checked:
    tree: str
    findings: list[Finding] = field(default_factory=list)
    # None where a finding made it pointless.
    validation: Validation | None = None
    # What an agent changed beside the conflicts that it was given.
    other_edits: list[str] = field(default_factory=list)
    agent_runs: int = 0

    @property
    def has_passed(self) -> bool:
        return bool(self.validation and not self.validation.failures)


def check_tree(merge: Merge, tree: str) -> Checked:
    work, base = merge.target.work, merge.target.base
    if leaks := list(_new_secrets(merge, tree)):
        return Checked(tree, leaks)
    commit = merge.workspace.scratch.commit(tree, work.commit, base.sha)
    return Checked(tree, validation=merge.validator.validate(Merged(commit, work.commit, base.sha, merge.target.title)))


def check_folder(merge: Merge, draft: Draft, root: Path) -> Checked:
    """Reads an agent's checkout back, regenerates what depends on its edits, and checks the result."""
    edited = read_back(merge.workspace.scratch, draft, root)
    if edited.left_out:
        merge.workspace.context.warn(f"New files were left out of the resolution: {some_of(edited.left_out, 10)}.")
    findings = _judge_edits(merge, draft, edited)
    clashing = {clash.on_branch.path for clash in draft.clashes}
    others = [path for path in _other_edits(draft, edited) if path not in clashing]
    if any(finding.level == "error" for finding in findings):
        return Checked(edited.tree, findings, other_edits=others)
    stale = [each for each in draft.generated if each in draft.waiting or has_source_among(each.path, edited.edits)]
    regenerated = regenerate(merge, edited.tree, stale)
    if regenerated.failures:
        for path, why in regenerated.failures.items():
            findings.append(finding_in(path, f"It could not be regenerated. {why}"))
        return Checked(edited.tree, findings, other_edits=others)
    checked = check_tree(merge, regenerated.tree)
    return replace(checked, findings=[*findings, *checked.findings], other_edits=others)


def _new_secrets(merge: Merge, tree: str) -> Iterator[Finding]:
    """A value that either side has committed is not the resolution's to keep out."""
    scratch = merge.workspace.scratch
    secrets = merge.workspace.context.distinctive_secrets
    if not secrets:
        return
    changes = scratch.changes(merge.trial.merge.tree, tree)
    written = {each.path: each.new.sha for each in changes if each.new and each.new.type_name != "submodule"}
    blobs = scratch.read_blobs(written.values())
    sides = [merge.target.work.commit, merge.target.base.sha]
    for path, sha in written.items():
        held = secrets_in(f"{path}\n{os.fsdecode(blobs[sha])}", secrets)
        if any(not any(files_with_words(scratch, sides, [secret], []).values()) for secret in held):
            yield finding_in(path, "This file holds the value of a secret variable. Take it out.")


class _Rewrite(NamedTuple):
    path: str
    result: Entry
    ancestor: Entry | None
    # The versions whose changes it must hold, by what a finding calls their side.
    sides: Mapping[str, Entry]
    # Empty where the agent was given one side's whole file.
    pieces: Pieces
    # Lines that may go, although a side added them, since that clears a clash.
    may_go: bytes = b""


def _judge_edits(merge: Merge, draft: Draft, edited: Edited) -> list[Finding]:
    scratch, decisions = merge.workspace.scratch, draft.decisions
    given, files = edited.given, edited.files
    findings = list(_new_links(edited, decisions))
    rewrites: list[_Rewrite] = []
    for decision in decisions:
        if problem := _why_undecided(decision, edited):
            findings.append(finding_in(decision.conflict.path, problem))
            continue
        findings += _dropped_sides(decision, files, merge.target.base.name)
        rewrites += _rewrites_of(decision, files, merge.target.base.name)
    for path in _other_edits(draft, edited):
        new_name = edited.renumbered.get(path, path)
        result = files.get(new_name)
        if path not in given:  # a renumbered file's new name, or a merge migration
            continue
        if new_name != path and entry_at(scratch, merge.target.base.sha, path):
            findings.append(finding_in(path, "This file has landed, so it keeps its name. Renumber the branch's."))
        elif not result and _held_only_a_double(scratch, draft, path, given[path]):
            continue
        elif not result:
            findings.append(finding_in(path, "This file was deleted, though no conflict names it. Restore it."))
        elif result.is_file and given[path].is_file:
            ancestor = _ancestor_of(merge.trial, path, given[path])
            rewrites.append(_Rewrite(new_name, result, ancestor, {"one side": given[path]}, []))
    if draft.clashes:
        findings += _deleted_doubles(scratch, draft, edited)
        rewrites = [_with_lines_that_may_go(scratch, draft, edited, rewrite) for rewrite in rewrites]
    return findings + _check_rewrites(scratch, rewrites, {decision.conflict.path for decision in decisions})


def _with_lines_that_may_go(scratch: Scratch, draft: Draft, edited: Edited, rewrite: _Rewrite) -> _Rewrite:
    path = next((old for old, new in edited.renumbered.items() if new == rewrite.path), rewrite.path)
    return rewrite._replace(may_go=lines_that_may_go(draft.clashes, path, scratch.read_file(edited.given.get(path))))


def _held_only_a_double(scratch: Scratch, draft: Draft, path: str, given: Entry) -> bool:
    doubles = [clash for clash in draft.clashes if clash.is_a_double and path == clash.on_branch.path]
    content = scratch.read_file(given)
    return bool(doubles) and line_counts(content) <= line_counts(lines_that_may_go(doubles, path, content))


def _deleted_doubles(scratch: Scratch, draft: Draft, edited: Edited) -> Iterator[Finding]:
    for clash in draft.clashes:
        if clash.is_a_double:
            given = [scratch.read_file(edited.given.get(path)) for path in clash.paths]
            if both_are_gone(clash, given, [scratch.read_file(edited.files.get(path)) for path in clash.paths]):
                yield finding_in(
                    clash.on_base.path, f"`{clash.name}` was there twice, and now both are gone. Keep one."
                )


def _other_edits(draft: Draft, edited: Edited) -> list[str]:
    """The tracked paths that the agent changed beside those that it was asked to decide."""
    decisions = draft.decisions
    asked = edited.new_names | {path for decision in decisions for path in decision.paths}
    others = edited.edits.keys() - asked
    in_folders = {path for path in others if any(decision.names(path) for decision in decisions)}
    # A disputed folder may gain files, move, or give way to the file. Any other edit in it is checked as usual.
    given, files = edited.given, edited.files
    moved = {files[path].sha for path in edited.new_names if path in files}
    replaced = tuple(f"{each.conflict.path}/" for each in decisions if each.conflict.path in files)
    for path in in_folders:
        if path not in given or path.startswith(replaced) or (path not in files and given[path].sha in moved):
            others.remove(path)
    return sorted(others)


def _new_links(edited: Edited, decisions: Sequence[ToDecide]) -> Iterator[Finding]:
    """A link may stand only where a side has one."""
    may_be_links = {
        path
        for decision in decisions
        if any(entry and entry.mode == LINK for entry in decision.versions)
        for path in decision.paths
    }
    for path, entry in edited.edits.items():
        if entry and entry.mode == LINK and path not in may_be_links and path not in edited.new_names:
            yield finding_in(path, "This is now a symbolic link, which is never followed. Put the file's content here.")


def _why_undecided(decision: ToDecide, edited: Edited) -> str | None:
    conflict, given, files = decision.conflict, edited.given, edited.files
    if conflict.path not in edited.chosen and not any(map(decision.names, edited.edits)):
        if decision.needs_choice:
            return f"This conflict ({conflict.kind}) is not decided. Change its files, or answer in {CHOICES_FILE}."
        return "This file was not edited, and still has its conflict markers."
    for path in decision.set_aside:
        if path in files:
            return f"{path} is only a temporary name. Move or delete it, or choose a side in {CHOICES_FILE}."
    if conflict.kind in ("modify/delete", "rename/delete"):
        return None
    kept = {entry.sha for path, entry in files.items() if path in edited.new_names}
    if not any(conflict.stages):  # files were added to a folder that the other side split up
        lost = [path for path in given if decision.names(path) and path not in files and given[path].sha not in kept]
        return f"{lost[0]} is gone. Move it, unchanged, or leave it." if lost else None
    was_moved = any(entry and entry.sha in kept for entry in decision.versions)
    if not (was_moved or any(map(decision.names, files))):
        return "This file was deleted, though neither side deleted it."
    return None


def _dropped_sides(decision: ToDecide, files: Mapping[str, Entry], base_name: str) -> Iterator[Finding]:
    """With no lines to combine, taking one side is a fair decision, but one that a reviewer should hear of."""
    if decision.pieces or decision.conflict.kind == "directory-rename":
        return
    result = files.get(decision.conflict.path)
    _, branch, remote = decision.versions
    for side, version, other in (("the branch", branch, remote), (base_name, remote, branch)):
        if result == other and version not in files.values():
            yield finding_in(decision.conflict.path, f"The result drops what {side} did to this file.", "warning")


def _rewrites_of(decision: ToDecide, files: Mapping[str, Entry], base_name: str) -> Iterator[_Rewrite]:
    ancestor, branch, remote = decision.versions
    named = (("the branch", branch), (base_name, remote))
    sides = {name: entry for name, entry in named if entry and entry.is_file}
    for path in decision.conflict.all_paths:
        result = files.get(path)
        is_this_file = path == decision.conflict.path or decision.conflict.kind in ("rename/rename", "directory-rename")
        if not (result and result.is_file and is_this_file):
            continue
        if decision.pieces or result not in (branch, remote):
            yield _Rewrite(path, result, ancestor, sides, decision.pieces)


def _ancestor_of(trial: Trial, path: str, given: Entry) -> Entry | None:
    old = trial.path_in_ancestor(path)
    change = trial.branch.touched.get(old) or trial.base.touched.get(old)
    return change.old if change else given


def _check_rewrites(scratch: Scratch, rewrites: Sequence[_Rewrite], conflicted: set[str]) -> list[Finding]:
    findings = _check_lines(scratch, rewrites)
    reported = {finding.file_path for finding in findings}
    for name in dict.fromkeys(name for rewrite in rewrites for name in rewrite.sides):
        resolutions = [
            Resolution(
                each.path, Stages(each.ancestor, each.result, each.sides[name]), each.path in conflicted, each.may_go
            )
            for each in rewrites
            if name in each.sides and valid_unicode(each.path) not in reported
        ]
        findings += check_resolutions(scratch, resolutions, name)
    return findings


def _check_lines(scratch: Scratch, rewrites: Sequence[_Rewrite]) -> list[Finding]:
    comparable = [each for each in rewrites if each.pieces or len(each.sides) == 1]
    versions = {place: [each.result, each.ancestor, *each.sides.values()] for place, each in enumerate(comparable)}
    texts = []
    for place, (result, ancestor, *sides) in sorted(read_within_limits(scratch, versions).items()):
        pieces = comparable[place].pieces or [*sides]
        if not is_binary(merged_text(pieces)):
            texts.append((comparable[place], ancestor, pieces, result))
    all_edits = scratch.line_edits([(merged_text(pieces), result) for _, _, pieces, result in texts])
    findings = []
    for (rewrite, ancestor, pieces, result), edits in zip(texts, all_edits, strict=True):
        path = rewrite.path
        if is_binary(result):
            findings.append(finding_in(path, "This file is no longer text. Save it in the encoding that it had."))
        elif len(pieces) > 1 and has_markers(pieces, result):
            findings.append(finding_in(path, "This file still has a conflict marker."))
        else:
            findings += [finding_in(path, message) for message in cuts(ancestor, pieces, result, edits, rewrite.may_go)]
    return findings
