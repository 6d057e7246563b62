"""Work that is not in git yet: a patch, or a Jules session."""

from dataclasses import replace

from merge_gate.model.errors import invalid_input
from merge_gate.model.facts import Base, Work
from merge_gate.model.inputs import SourceInput
from merge_gate.repository.patches import from_the_root, is_patch_text, load_patch, patch_work
from merge_gate.repository.revisions import find_revision
from merge_gate.repository.workspace import Workspace


def patch_or_session_work(workspace: Workspace, inputs: SourceInput, base: Base) -> Work:
    if inputs.session:
        return _session_work(workspace, inputs.session, base)
    assert inputs.patch
    work = patch_work(workspace, load_patch(workspace, inputs.patch), inputs.patch_base or "HEAD")
    if is_patch_text(inputs.patch) or inputs.patch.strip() == "-":
        return work
    return replace(work, patch_file=from_the_root(workspace, inputs.patch))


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
        work = find_revision(workspace, session.base_commit)
    return replace(work, source="patch", session=session_id)
