"""Tells a pull request what came of resolving it: the record of what was pushed, or why nothing was."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from merge_gate.adapters.git.trees import readable_diff
from merge_gate.model.clock import now
from merge_gate.model.errors import GateError
from merge_gate.model.github import CONFLICT_LABEL, Pull
from merge_gate.model.record import how_resolved
from merge_gate.model.text import shorten
from merge_gate.notify.comment_notes import RECORD, UNPUSHED, new_note
from merge_gate.notify.comment_state import Audience, CommentState, Pause, PauseKind, paused
from merge_gate.notify.conversation import Conversation
from merge_gate.notify.wording import pause_call
from merge_gate.render.document import Block, CodeBlock, Details, Heading, Line, Mono, Paragraph, Table
from merge_gate.repository.bases import present_tip
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace

if TYPE_CHECKING:
    from merge_gate.resolving.engine import Resolved

_DIFF_CHARACTERS = 8_000
_REASON_CHARACTERS = 3_500


def tell_of_push(
    workspace: Workspace, pull: Pull, commit: str, resolved: "Resolved", label: str | None = CONFLICT_LABEL
) -> None:
    """The verdict that the comment showed was about the head before, so it goes."""
    with warning_only(workspace):
        record = new_note(RECORD, commit, _record_view(workspace, commit, resolved), f"See commit {commit}.")
        Conversation.read(workspace.github, pull.number, label).replace_verdict(record)


def tell_of_no_push(
    workspace: Workspace,
    target: Target,
    reasons: Sequence[str],
    kind: PauseKind | None = None,
    audience: Audience | None = None,
    label: str | None = CONFLICT_LABEL,
) -> None:
    """With a `kind`, the head gets no agent for a while, and a person is told: by default, the state's audience."""
    assert target.pull
    with warning_only(workspace):
        if kind and not target.pull.is_fork and present_tip(workspace, target.pull.head_ref) != target.work.head_sha:
            kind = None  # a newer push has made all of this moot
        conversation = Conversation.read(workspace.github, target.pull.number, label)
        _note(workspace, conversation, target, reasons, kind)
        state = conversation.state
        audience = audience or (state.audience if state else None)
        if kind and state and state.pause and audience:
            call = pause_call(state.pause)
            if conversation.call_a_person(call, audience, target.pull, needs_a_name=True):
                conversation.set_state(state.model_copy(update={"told": call.key}))


def tell_of_nothing_to_repair(workspace: Workspace, target: Target, message: str, *, had_an_agent: bool) -> None:
    """Only where our comment speaks of a failure. A rerun may have cleared it, so only the next verdict can tell."""
    assert target.pull
    with warning_only(workspace):
        conversation = Conversation.read(workspace.github, target.pull.number, CONFLICT_LABEL)
        state = conversation.state
        if state and state.directive_id and state.head_sha == target.work.head_sha:
            _note(workspace, conversation, target, [message], "refused" if had_an_agent else None)


def standing_failure(workspace: Workspace, target: Target, label: str | None) -> Pause | None:
    """That of an agent on this head, for as long as it is not to be tried again."""
    assert target.pull
    with warning_only(workspace):
        return failure_in(Conversation.read(workspace.github, target.pull.number, label), target)
    return None


def failure_in(conversation: Conversation, target: Target) -> Pause | None:
    pause = conversation.state.pause if conversation.state else None
    if pause and pause.kind == "agent_failed" and pause.holds(target.work.head_sha, target.base.sha, now()):
        return pause
    return None


@contextmanager
def warning_only(workspace: Workspace) -> Iterator[None]:
    """What was pushed must be reported, whatever happens here."""
    try:
        yield
    except GateError as error:
        workspace.context.warn(f"{error.message} {error.suggestion}")


def _note(
    workspace: Workspace, conversation: Conversation, target: Target, reasons: Sequence[str], kind: PauseKind | None
) -> None:
    head = target.work.head_sha
    said = shorten(_fit_to_publish(workspace, "\n".join(reasons)), _REASON_CHARACTERS)
    note = new_note(UNPUSHED, head, [Heading(("Nothing was pushed on top of ", Mono(head[:7]))), CodeBlock(said)])
    conversation.ensure(note)
    state = conversation.state or CommentState()
    if kind:
        problem = state.directive_id if state.head_sha == head else None
        state = paused(state, Pause(kind=kind, head_sha=head, base_sha=target.base.sha, problem=problem, since=now()))
    conversation.put_note(note, state)


def _fit_to_publish(workspace: Workspace, text: str) -> str:
    """The agent's command may hold a key that is in no variable, and so cannot be redacted."""
    from merge_gate.resolving.agent_runs import COMMAND_CHARACTERS  # the rules are slow to load

    if command := getattr(workspace.inputs, "agent", None):
        text = text.replace(f"`{shorten(command, COMMAND_CHARACTERS)}`", "as given to --agent")
    return workspace.context.redact(text)


def _record_view(workspace: Workspace, commit: str, resolved: "Resolved") -> list[Block]:
    """Each text is redacted before it is cut or escaped, which would hide a secret from a later pass."""
    context = workspace.context
    rows: list[list[Line]] = []
    # The agent's files come first, since a long table is cut.
    for file in sorted(
        context.redact(resolved.files), key=lambda file: (not file.dropped, file.resolved_by != "agent")
    ):
        how = how_resolved(file.model_copy(update={"dropped": None}))
        rows.append([Mono(shorten(file.file_path, 200)), how, Mono(shorten(file.dropped or "", 500))])
    blocks: list[Block] = [Heading(("merge-gate pushed a resolution, ", Mono(commit[:7])))]
    if rows:
        blocks.append(Table(["File", "Resolved", "Why lines were dropped"], rows))
    if not resolved.given:
        return blocks
    diff = context.redact(readable_diff(workspace.scratch, resolved.given, resolved.tree))
    blocks.append(Details("The agent's edits", [CodeBlock(shorten(diff, _DIFF_CHARACTERS), "diff")]))
    if len(diff) > _DIFF_CHARACTERS:
        blocks.append(Paragraph(("The diff is cut. For all of it: ", Mono(f"git show --remerge-diff {commit}"))))
    return blocks
