"""What a landing has resolved, landed in a batch or had its agent try, as the pull requests' comments keep it."""

from dataclasses import replace

from merge_gate.landing.change import State
from merge_gate.landing.reasons import Cause, has_cause
from merge_gate.landing.run import Run
from merge_gate.model.errors import Code, GateError
from merge_gate.model.github import Pull
from merge_gate.model.inputs import DeliveryInput
from merge_gate.notify.comment_notes import TRIED, new_note
from merge_gate.notify.comment_state import Audience, CommentState
from merge_gate.notify.conversation import Conversation
from merge_gate.notify.resolutions import failure_in, standing_failure, tell_of_no_push, tell_of_push, warning_only
from merge_gate.notify.wording import LANDED_MARKER_START
from merge_gate.render.document import Mono, Paragraph
from merge_gate.render.markdown import inline
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace


def tell_of_resolutions(run: Run, options: DeliveryInput) -> None:
    workspace, label = run.workspace, options.label
    for target, commit, resolved in run.pushed_resolutions:
        assert target.pull
        _, as_returned = run.agent_work.get(target.work.commit, ("", resolved))
        if not isinstance(as_returned, State):  # the agent's diff is not to show what has landed since it worked
            resolved = replace(as_returned, files=resolved.files)
        tell_of_push(workspace, target.pull, commit, resolved, label)
    for change in run.changes.values():
        _, outcome = run.agent_work.get(change.head, ("", None))
        if not (change.pull and isinstance(outcome, State)):
            continue
        reasons = [reason.text for reason in outcome.reasons]
        if not has_cause(outcome.reasons, Cause.AGENT_FAILED):
            tell_of_no_push(workspace, change.target, reasons, label=label)
            if run.request.in_batches and change.head in run.used_its_attempts:
                _note_used_attempts(workspace, label, change.target)
        elif not standing_failure(workspace, change.target, label):
            audience = Audience.of(options.escalate, run.request.only_label, options.mention)
            tell_of_no_push(workspace, change.target, reasons, "agent_failed", audience, label)


def agent_has_tried(workspace: Workspace, label: str | None, target: Target) -> bool:
    """Whether it has had its attempts on this head. A runner keeps no store, so only the comment remembers that."""
    note = _as_this_run_found_it(workspace, label, target).note(TRIED)
    return bool(note and note.commit == target.work.head_sha)


def _as_this_run_found_it(workspace: Workspace, label: str | None, target: Target) -> Conversation:
    """Each round asks, and nothing is written before the last has ended."""
    assert target.pull
    github, number = workspace.github, target.pull.number
    return github.once(("conversation", number), lambda: Conversation.read(github, number, label))


def _note_used_attempts(workspace: Workspace, label: str | None, target: Target) -> None:
    """Batches are built every few minutes, and each run would pay for the same attempts."""
    assert target.pull
    head = target.work.head_sha
    text = "The agent has had its attempts on this head, and is not started for it again."
    with warning_only(workspace):
        conversation = Conversation.read(workspace.github, target.pull.number, label)
        conversation.put_note(new_note(TRIED, head, [Paragraph(text)]), conversation.state or CommentState())


def agent_failure_in_comment(workspace: Workspace, label: str | None, target: Target) -> GateError | None:
    """A runner keeps no store, so there only the comment remembers it."""
    pause = None
    with warning_only(workspace):
        pause = failure_in(_as_this_run_found_it(workspace, label, target), target)
    if not pause:
        return None
    message = "The agent has failed on this head. Its last words are on the pull request."
    suggestion = f"It is not started for this head until {pause.until:%H:%M} UTC, unless you give --no-cache."
    return GateError(Code.AGENT_FAILED, message, suggestion, recoverable=True)


def tell_of_landing(workspace: Workspace, label: str | None, pull: Pull, commit: str) -> None:
    """For a member of a batch, whose pull request GitHub will show as closed and not as merged."""
    conversation = Conversation.read(workspace.github, pull.number, label)
    marker = f"{LANDED_MARKER_START}{commit} -->"
    if not conversation.has_said(marker):
        said = f"This landed on {inline(Mono(pull.base))} as {commit}, in a batch that passed CI, and so is closed."
        conversation.say(f"{said}\n\n{marker}", marker)
