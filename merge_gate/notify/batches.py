"""Tells a member of a batch where its work is, since GitHub will show its pull request as closed and not as merged."""

from merge_gate.model.github import Pull
from merge_gate.notify.conversation import Conversation
from merge_gate.notify.wording import LANDED_MARKER_START
from merge_gate.render.document import Mono
from merge_gate.render.markdown import inline
from merge_gate.repository.workspace import Workspace


def tell_of_landing(workspace: Workspace, label: str | None, pull: Pull, commit: str) -> None:
    conversation = Conversation.read(workspace.github, pull.number, label)
    marker = f"{LANDED_MARKER_START}{commit} -->"
    if not conversation.has_said(marker):
        said = f"This landed on {inline(Mono(pull.base))} as {commit}, in a batch that passed CI, and so is closed."
        conversation.say(f"{said}\n\n{marker}", marker)
