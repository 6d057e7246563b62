"""Chooses among the sources of work."""

from dataclasses import replace

from merge_gate.core.errors import invalid_input
from merge_gate.core.facts import Base, Work
from merge_gate.core.inputs import SourceInput
from merge_gate.merging.patches import from_the_root, is_patch_text, load_patch, patch_work
from merge_gate.merging.work import head_or_working_tree, revision_work
from merge_gate.merging.workspace import Workspace


def source_work(workspace: Workspace, inputs: SourceInput, base: Base) -> Work:
    if inputs.session:
        return _session_work(workspace, inputs.session, base)
    if inputs.patch:
        work = patch_work(workspace, load_patch(workspace, inputs.patch), inputs.patch_base or "HEAD")
        is_file = not is_patch_text(inputs.patch) and inputs.patch.strip() != "-"
        return replace(work, patch_file=from_the_root(workspace, inputs.patch)) if is_file else work
    return head_or_working_tree(workspace, inputs.head)


def _session_work(workspace: Workspace, session_id: str, base: Base) -> Work:
    from merge_gate.adapters.jules import read_session  # brings in requests

    session, warn = read_session(workspace.context, session_id), workspace.context.warn
    if session.repo and workspace.repo and session.repo.lower() != workspace.repo.lower():
        message = f"Session {session_id} belongs to {session.repo}, not to {workspace.repo}."
        raise invalid_input(message, "Check the session id and --repo.")
    if not workspace.inputs.base and session.starting_branch not in (None, base.name):
        warn(f"The session started from {session.starting_branch}, but was judged against {base.name}. See --base.")
    if session.diff.strip():
        advice = "Jules gives a patch as text, which can lose bytes. Have the session push a branch, and use --head."
        work = patch_work(workspace, session.diff.encode(errors="replace"), session.base_commit, advice)
    else:
        warn(f"Session {session_id} has changed nothing yet.")
        work = revision_work(workspace, session.base_commit)
    return replace(work, source="patch", session=session_id)
