"""The note on a pull request that gets no verdict: it could not be merged at all, or it no longer waits."""

from collections.abc import Collection
from functools import partial

from merge_gate.landing.run import Run
from merge_gate.model.github import Pull
from merge_gate.notify.comment_notes import RECORD, WAITING, new_note, with_notes
from merge_gate.notify.comment_state import CommentState
from merge_gate.notify.conversation import Conversation
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.waits import Wait, marker_start
from merge_gate.notify.wording import landed_heading, stall_call
from merge_gate.render.document import Paragraph


def tell_of_wait(notifier: Notifier, pull: Pull, wait: Wait) -> None:
    call = stall_call(wait)
    seen = notifier.seen_conversations.get(pull.number)
    if seen and seen.note(WAITING) == wait.as_note(seen.note(WAITING)) and (not call or seen.has_told(call)):
        return
    conversation = notifier.read_conversation(pull)
    conversation.put_note(wait.as_note(conversation.note(WAITING)))
    if call:
        conversation.call_a_person(call, notifier.audience, pull)


def end_waits(notifier: Notifier, run: Run, opt_in: str, waiting: Collection[int]) -> None:
    """For those that someone else has merged, closed or opted out, and those whose landing was not told."""
    github, marker = run.workspace.github, marker_start(opt_in)
    numbers = []
    for number, comments in notifier.recent_comments.items():
        if number not in waiting and any(marker in comment.body for comment in comments):
            note = Conversation(github, number, notifier.options.label, comments).note(WAITING)
            if note and marker in note.markdown:
                numbers.append(number)
    if numbers and run.workspace.inputs.base:  # those for another base are not this run's
        others = {pull.number for pull in github.open_pulls() if f"#{pull.number}" not in run.changes}
        numbers = [number for number in numbers if number not in others]
    for number in numbers:
        notifier.attempt(partial(_end_wait, notifier, run, number))


def _end_wait(notifier: Notifier, run: Run, number: int) -> None:
    pull = run.workspace.github.pull(number)
    if pull.is_open and f"#{number}" not in run.changes:
        return  # it was reopened while we ran
    conversation = notifier.read_conversation(pull)
    present = conversation.note(WAITING)
    if not present:
        return
    if pull.merged_sha or run.has_landed(f"#{number}") or conversation.has_been_told_of_a_landing:
        landed = new_note(WAITING, present.commit, [landed_heading(pull.base)])
        records = [note for note in conversation.notes if note.kind == RECORD]
        conversation.edit(with_notes(f"{(conversation.state or CommentState()).as_line()}\n", [landed, *records]))
        return
    why = "It is no longer opted in" if pull.is_open else "It was closed"
    conversation.put_note(new_note(WAITING, present.commit, [Paragraph(f"{why}, so merge-gate will not land it.")]))
