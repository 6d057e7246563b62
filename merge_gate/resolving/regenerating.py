"""Makes generated files anew, each by its own command, and refuses a result that would lose a change."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from merge_gate.adapters.git.lfs import POINTER
from merge_gate.adapters.git.plain_checkout import LINK, read_files
from merge_gate.adapters.git.trees import edit_tree, list_files, write_files
from merge_gate.checks.outcomes import NOT_FOUND
from merge_gate.checks.recipes import ROOT, Install
from merge_gate.checks.running import Runner, variables_for
from merge_gate.conflicts.generated import (
    command_in_throwaway,
    has_source_among,
    is_lock_file,
    regenerate_commands,
    with_locks_unfrozen,
)
from merge_gate.conflicts.packages import lines_of, why_format_is_lost, why_versions_are_lost
from merge_gate.model.config import path_matcher
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Entry, RawConflict
from merge_gate.model.text import is_binary
from merge_gate.resolving.merge import Merge
from merge_gate.resolving.remembered import recall_generated, remember_generated


class Regenerated(NamedTuple):
    tree: str
    # For each path that was not rebuilt, why.
    failures: dict[str, str]


def regenerate(merge: Merge, tree: str, conflicts: Sequence[RawConflict]) -> Regenerated:
    """Each starts from the base's version. One command runs once, however many files it writes."""
    by_command: dict[str, list[RawConflict]] = {}
    for conflict in conflicts:
        assert conflict.regenerate
        by_command.setdefault(conflict.regenerate, []).append(conflict)
    failures: dict[str, str] = {}
    # Locks come first, since another generator may install from them.
    for command in sorted(by_command, key=lambda each: not is_lock_file(by_command[each][0].path)):
        try:
            tree, failed = _regenerate_by(merge, tree, command, by_command[command])
        except GateError as error:
            if error.code is not Code.TESTS_NOT_RUN:
                raise
            failed = {conflict.path: error.message for conflict in by_command[command]}
        failures |= failed
    return Regenerated(tree, failures)


def _regenerate_by(merge: Merge, tree: str, command: str, conflicts: Sequence[RawConflict]) -> Regenerated:
    context, scratch = merge.workspace.context, merge.workspace.scratch
    context.stop_if_cancelled()
    if remembered := recall_generated(merge, tree, command, conflicts):
        return Regenerated(remembered, {})
    context.announce(f"Regenerating {conflicts[0].path}")
    start = edit_tree(scratch, tree, {conflict.path: conflict.stages.remote for conflict in conflicts})
    root = _run(merge, start, command, conflicts[0].path)
    outputs = _outputs_of(merge, start, command)
    after = {found.path: found.content for found in read_files(root, outputs) if found.mode != LINK}
    before = {path: scratch.read_file(outputs[path]) for path in after}
    changed = [path for path in after if not _is_as_stored(after[path], before[path])]
    files = {
        path: (outputs[path].mode, _with_stored_line_ends(after[path], before[path]))
        for path in changed
        if not POINTER.fullmatch(before[path])
    }
    # With the base's sources, the base's version is right.
    differing = [change.path for change in scratch.changes(merge.target.base.sha, start)]
    failures = {}
    for conflict in conflicts:
        path = conflict.path
        if path not in after:
            failures[path] = f"`{command}` did not write it."
        elif path in changed and path not in files:
            failures[path] = "It is an LFS file, whose new content merge-gate does not store."
        elif is_lock_file(path) and (loss := _why_lock_loses(merge, start, conflict, after[path])):
            failures[path] = loss
        elif path not in changed and has_source_among(path, differing) and not _base_has_it_all(merge, conflict):
            failures[path] = f"`{command}` left the base's version as it was, which would lose the branch's change."
    result = edit_tree(scratch, start, write_files(scratch, files))
    if not failures:
        remember_generated(merge, tree, command, conflicts, result)
    return Regenerated(result, failures)


def _run(merge: Merge, tree: str, command: str, path: str) -> Path:
    """The folder in which the generator of `path` has run. Raises TESTS_NOT_RUN if it could not run, or failed."""
    scratch, recipes = merge.workspace.scratch, merge.recipes
    commit = scratch.commit(with_locks_unfrozen(scratch, tree), merge.target.work.commit, merge.target.base.sha)
    # A lock's own tool needs nothing installed, and nothing can be installed from a lock that is out of date.
    setup = None if is_lock_file(path) else merge.config.validation.setup
    installs = [Install(ROOT, setup)] if setup else []
    runner = Runner(recipes, commit, installs, merge.target.work.title)
    ran = runner.run_line(command_in_throwaway(path, command), variables_for(installs[0]) if installs else {})
    if ran.status == 0:
        return runner.root
    ending = ran.ending(recipes.timeout)
    if ran.status == NOT_FOUND:
        ending += ", since a program that it needs is not installed here"
    why = f"`{command}` {ending}. {ran.output.strip()[-1000:]}".strip()
    for failure in runner.failed_installs.values():
        why += f" Before that, the config's `setup` {failure.ending(recipes.timeout)}."
    why += merge.workspace.context.kept_back(recipes.passed_variables)
    raise GateError(Code.TESTS_NOT_RUN, why, "Mend the generator.")


def _outputs_of(merge: Merge, tree: str, command: str) -> dict[str, Entry]:
    """The tree's files that this command generates, and that `never` does not protect."""
    tracked = list_files(merge.workspace.scratch, tree)
    commands = regenerate_commands(tracked, merge.config.conflicts.regenerate)
    is_protected = path_matcher(merge.config.resolve.never)
    return {path: tracked[path] for path in commands if commands[path] == command and not is_protected(path)}


def _base_has_it_all(merge: Merge, conflict: RawConflict) -> bool:
    """Whether the branch only added lines to a lock, and the base added those too."""
    old, branch, base = (lines_of(merge.workspace.scratch.read_file(entry)) for entry in conflict.stages)
    return is_lock_file(conflict.path) and old <= branch and (branch - old).keys() <= base.keys()


def _why_lock_loses(merge: Merge, tree: str, conflict: RawConflict, regenerated: bytes) -> str | None:
    scratch = merge.workspace.scratch
    read = scratch.read_file
    declared: set[bytes] = set()
    for change in (*merge.trial.branch.changes, *scratch.changes(merge.target.base.sha, tree)):
        if has_source_among(conflict.path, [change.path]):
            declared.update(lines_of(read(change.new)) - lines_of(read(change.old)))
    locks = [*map(read, conflict.stages), regenerated]
    declared_text = b"\n".join(declared).decode(errors="replace")
    return why_format_is_lost(locks) or why_versions_are_lost(conflict.path, locks, declared_text)


def _is_as_stored(content: bytes, stored: bytes) -> bool:
    if pointer := POINTER.fullmatch(stored):
        return hashlib.sha256(content).hexdigest() == pointer[1].decode()
    return stored in (content, _with_stored_line_ends(content, stored))


def _with_stored_line_ends(content: bytes, stored: bytes) -> bytes:
    """An `eol=crlf` attribute gives the tool line ends that git does not store."""
    if b"\r\n" in stored or is_binary(stored) or is_binary(content):
        return content
    return content.replace(b"\r\n", b"\n")
