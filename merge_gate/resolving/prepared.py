"""Leaves the agent's checkout for a step of its own, and goes on from it in another process or job.

The folder says only which commits it was made from. All else is worked out again, so nothing in it needs trust.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from merge_gate.adapters.files import make_folder, return_to_owner
from merge_gate.directives.agent_task import OWN_FOLDER, TASK_FILE
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.facts import Base
from merge_gate.model.json_model import Model
from merge_gate.model.text import shell_word, some_of
from merge_gate.repository.ancestry import find_ancestor
from merge_gate.resolving.accept.accepting import accept
from merge_gate.resolving.accept.edits import AgentAnswer
from merge_gate.resolving.agent_folder import AgentFolder
from merge_gate.resolving.agent_runs import why_no_agent
from merge_gate.resolving.answer_files import read_own_file
from merge_gate.resolving.engine import (
    Blocked,
    Resolved,
    blocked,
    check_draft,
    needs_repair,
    resolve_merge,
    resolved,
    resolved_files,
    untouched,
    why_no_repair,
)
from merge_gate.resolving.merge import Merge, start_merge
from merge_gate.resolving.rule_work import apply_rules
from merge_gate.resolving.tasks import agent_task

_STATE_FILE = f"{OWN_FOLDER}/state.json"
_CommitId = Annotated[str, Field(pattern="^([0-9a-f]{40}|[0-9a-f]{64})$")]


class FolderState(Model):
    version: Literal[1] = 1
    head_sha: _CommitId
    base_sha: _CommitId
    method: Literal["merge", "rebase"]


@dataclass(frozen=True)
class Prepared:
    task: str
    files: list[ResolvedFile]


def require_empty_folder(folder: Path) -> None:
    if folder.is_symlink() or (folder.exists() and (not folder.is_dir() or any(folder.iterdir()))):
        raise invalid_input(f"{folder} is not an empty folder, and is never overwritten.", "Choose a new name.")


def prepare(merge: Merge, folder: Path | None) -> Prepared | Blocked:
    """With no folder, as in a dry run, it only gives the task."""
    context = merge.workspace.context
    draft = apply_rules(merge)
    # With nothing left to edit, a failed check is all that an agent could be told.
    checked = check_draft(merge, draft) if draft.is_finished else None
    if refusal := why_no_repair(merge, draft, checked):
        return blocked(merge, draft, checked, [refusal])
    files = resolved_files(merge, draft)
    validation = checked.validation if checked else None
    agents_folder = AgentFolder(merge, draft)
    task = agent_task(merge, draft, agents_folder.other_names)
    if not folder:
        return Prepared(context.redact(task.text((), validation)), files)
    context.stop_if_cancelled()
    state = FolderState(
        head_sha=merge.target.work.head_sha, base_sha=merge.target.base.sha, method=merge.options.method
    )
    try:
        make_folder(folder)
        # We do not start this agent, so only its task can set the variable.
        if task.test_commands and (python_path := agents_folder.python_path(folder, task.test_commands)):
            task = replace(task, test_commands=[f"export PYTHONPATH={shell_word(python_path)}", *task.test_commands])
        text = context.redact(task.text((), validation))
        agents_folder.write(folder, {TASK_FILE: text, _STATE_FILE: state.model_dump_json(by_alias=True)})
        return_to_owner(folder)
    except OSError as error:
        message = f"Could not write {folder}: {error.strerror}."
        raise GateError(Code.FILE_WRITE_FAILED, message, "Check the path and the disk.") from error
    return Prepared(text, files)


def read_state(folder: Path) -> FolderState:
    if folder.is_symlink():
        raise invalid_input(f"{folder} is a symbolic link, which is never followed.", "Name the folder itself.")
    try:
        return FolderState.model_validate_json(read_own_file(folder, _STATE_FILE))
    except ValidationError:
        raise invalid_input(
            f"{folder} is not a folder that --prepare left: {_STATE_FILE} is missing or damaged.",
            "Run --prepare again. Between jobs, pass the folder as a tar archive, which keeps hidden files.",
        ) from None


def continue_from(now: Merge, folder: Path, state: FolderState) -> Resolved | Blocked:
    """`now` is the merge with the base as it is now, whose config holds."""
    work = now.target.work
    if state.head_sha != work.head_sha:
        reason = (
            f"{folder} was prepared for commit {state.head_sha[:7]}, but {work.title} is at {work.head_sha[:7]}. "
            "Give the same --head or --pr as to --prepare. If that work has moved, prepare it again."
        )
        return untouched(now, reason)
    merge = _as_prepared(now, state)
    if not merge:
        return untouched(now, f"The base was rewritten since {folder} was prepared. Prepare it again.")
    draft = apply_rules(merge)
    if refusal := why_no_agent(merge, draft):
        return blocked(merge, draft, None, [refusal])
    answer = AgentFolder(merge, draft).read(folder)
    is_untouched = answer == AgentAnswer(draft.tree)
    checked = accept(merge, draft, None if is_untouched and draft.is_finished else answer)
    if not checked.has_passed or (is_untouched and needs_repair(merge, checked)):
        advice = [f"Fix the files in {folder}, and continue again."]
        if checked.to_restore:
            advice.append(
                f"`git checkout -- PATH` there puts a file back. Do so for {some_of(checked.to_restore, 10)}."
            )
        return blocked(merge, draft, checked, advice)
    result = resolved(merge, draft, checked)
    if merge is now:
        return result
    return _catch_up(now, result)


def _as_prepared(now: Merge, state: FolderState) -> Merge | None:
    workspace, target = now.workspace, now.target
    if state.base_sha == target.base.sha:
        return now
    is_known = workspace.scratch.has_commit(state.base_sha)
    if not is_known or find_ancestor(workspace, state.base_sha, target.base.sha) != state.base_sha:
        return None
    earlier = replace(target, base=Base(target.base.name, state.base_sha, target.base.remote))
    return start_merge(workspace, earlier, now.options, rules=target.base)


def _catch_up(now: Merge, earlier: Resolved) -> Resolved | Blocked:
    """The base moved while the agent worked, so its tip is merged too, by the rules alone."""
    work = replace(now.target.work, commit=earlier.commit, head_sha=earlier.commit)
    merge = start_merge(now.workspace, replace(now.target, work=work), replace(now.options, failed_ci=None))
    # The commit is our own, and is trusted as the head that it was made from is.
    result = resolve_merge(replace(merge, validator=now.validator))
    if isinstance(result, Blocked):
        refusal = untouched(now, f"{now.target.base.name} has moved, and the resolution no longer fits. Prepare again.")
        return replace(refusal, reasons=[*result.reasons, *refusal.reasons], validation=result.validation)
    files = {file.file_path: file for file in [*result.files, *earlier.files]}
    return replace(
        earlier, tree=result.tree, commit=result.commit, validation=result.validation, files=[*files.values()]
    )
