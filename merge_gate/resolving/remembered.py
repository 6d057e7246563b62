"""What the store keeps of a resolution: an agent's accepted answer, a dry run's generated files, an agent's failure."""

import base64
import os
from collections.abc import Sequence
from datetime import timedelta
from typing import TypeAlias

from merge_gate.adapters.git.trees import edit_tree, write_files
from merge_gate.checks.folders.copies import fingerprint_of
from merge_gate.model.errors import Code, GateError
from merge_gate.model.facts import Entry, RawConflict
from merge_gate.model.secrets import MODEL_KEYS, secrets_in
from merge_gate.repository.store import key_of, surroundings
from merge_gate.resolving.accept.edits import AgentAnswer
from merge_gate.resolving.draft import Draft
from merge_gate.resolving.merge import Merge

_PAUSE = timedelta(hours=1)
_SUBMODULE = "160000"
# By path: the mode, and the content in base64 or a submodule's commit. None for a file that was deleted.
_Edits: TypeAlias = dict[str, Sequence[str] | None]


def recall_answer(merge: Merge, draft: Draft) -> AgentAnswer | None:
    """The caller must judge it again."""
    entry = merge.workspace.store.recall(_answer_key(merge))
    if not entry:
        return None
    return AgentAnswer(
        _with_edits(merge, draft.tree, entry.value["edits"]), entry.value["reasons"], entry.value["chosen"]
    )


def remember_answer(merge: Merge, draft: Draft, answer: AgentAnswer) -> None:
    if (edits := _edits_between(merge, draft.tree, answer.tree)) is not None:
        reasons = merge.workspace.context.redact(dict(answer.reasons))
        value = {"edits": edits, "reasons": reasons, "chosen": dict(answer.chosen)}
        merge.workspace.store.remember(_answer_key(merge), value)


def forget_answer(merge: Merge) -> None:
    merge.workspace.store.forget(_answer_key(merge))


def _answer_key(merge: Merge) -> str:
    """It goes by trees, since a dry run's base is another commit than the real one. The base's holds its config."""
    scratch, checks, failed_ci = merge.workspace.scratch, merge.options.checks, merge.options.failed_ci
    sides = (merge.target.work.commit, merge.target.base.sha)
    trees = [scratch.tree_of(commit) for commit in (*sides, merge.trial.ancestor)]
    commands = (sorted({"markers", *checks.checks}), checks.build, checks.test)
    copies = fingerprint_of(merge.recipes.copies)
    return key_of("answer", trees, commands, failed_ci and failed_ci.message, _the_agent(merge), copies)


def recall_generated(merge: Merge, tree: str, command: str, conflicts: Sequence[RawConflict]) -> str | None:
    """A generator may write the time, or pick a newer version. So the run after a dry run takes its files, once."""
    workspace, key = merge.workspace, _generated_key(merge, tree, command, conflicts)
    if not _is_dry_run(merge):
        if entry := workspace.store.recall(key):
            workspace.scratch.known["generated", key] = _with_edits(merge, tree, entry.value)
        workspace.store.forget(key)
    known: str | None = workspace.scratch.known.get(("generated", key))
    return known


def remember_generated(merge: Merge, tree: str, command: str, conflicts: Sequence[RawConflict], result: str) -> None:
    workspace, key = merge.workspace, _generated_key(merge, tree, command, conflicts)
    workspace.scratch.known["generated", key] = result
    if _is_dry_run(merge) and (edits := _edits_between(merge, tree, result)) is not None:
        workspace.store.remember(key, edits)


def _generated_key(merge: Merge, tree: str, command: str, conflicts: Sequence[RawConflict]) -> str:
    files = [(conflict.path, conflict.stages) for conflict in conflicts]
    generator = _as_run(merge, command, merge.recipes.passed_variables)
    return key_of("generated", tree, files, generator, fingerprint_of(merge.recipes.copies))


def _is_dry_run(merge: Merge) -> bool:
    return bool(getattr(merge.workspace.inputs, "dry_run", False))


def recall_agent_failure(merge: Merge) -> GateError | None:
    entry = merge.workspace.store.recall(_failure_key(merge), _PAUSE)
    if not entry:
        merge.workspace.store.forget(_failure_key(merge))  # --no-cache replaces it
        return None
    suggestion = f"It is not started for this head until {entry.time + _PAUSE:%H:%M} UTC, unless you give --no-cache."
    return GateError(Code.AGENT_FAILED, entry.value, suggestion, recoverable=True)


def remember_agent_failure(merge: Merge, error: GateError) -> None:
    merge.workspace.store.remember(_failure_key(merge), merge.workspace.context.redact_log(error.message))


def _failure_key(merge: Merge) -> str:
    return key_of("agent failure", merge.target.work.commit, _the_agent(merge))


def _the_agent(merge: Merge) -> object:
    """Another command, script, model or key is another agent."""
    return _as_run(merge, str(merge.options.agent), [*MODEL_KEYS, *merge.recipes.passed_variables])


def _as_run(merge: Merge, command: str, passed: Sequence[str]) -> object:
    return command, merge.recipes.timeout, surroundings([command], merge.workspace.context.environment(passed), passed)


def _edits_between(merge: Merge, old: str, new: str) -> _Edits | None:
    """None if they hold a secret."""
    scratch, secrets = merge.workspace.scratch, merge.workspace.context.distinctive_secrets
    edits: _Edits = {}
    for change in scratch.changes(old, new):
        if not change.new or change.new.mode == _SUBMODULE:
            edits[change.path] = change.new
            continue
        content = scratch.read_blobs([change.new.sha])[change.new.sha]
        if secrets_in(f"{change.path}\n{os.fsdecode(content)}", secrets):
            return None
        edits[change.path] = (change.new.mode, base64.b64encode(content).decode())
    return edits


def _with_edits(merge: Merge, tree: str, edits: _Edits) -> str:
    scratch = merge.workspace.scratch
    entries: dict[str, Entry | None] = {}
    for path, edit in edits.items():
        if not edit:
            entries[path] = None
        elif edit[0] == _SUBMODULE:
            entries[path] = Entry(*edit)
        else:
            entries |= write_files(scratch, {path: (edit[0], base64.b64decode(edit[1]))})
    return edit_tree(scratch, tree, entries)
