"""Our one comment in a pull request's conversation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.model.github import WORKFLOW_BOT, Comment, Pull
from merge_gate.notify.comment_notes import RECORD, CommentNote, read_notes, with_notes
from merge_gate.notify.comment_state import STATE_PREFIX, Audience, CommentState, read_state
from merge_gate.notify.wording import COMMENT_LIMIT, LANDED_MARKER_START, Call, call_body

if TYPE_CHECKING:
    from merge_gate.adapters.github.client import GitHubClient


@dataclass
class Conversation:
    _github: "GitHubClient"
    _number: int
    _label: str | None
    _comments: list[Comment]

    @classmethod
    def read(cls, github: "GitHubClient", number: int, label: str | None) -> Self:
        return cls(github, number, label, github.comments.on(number))

    def _ours(self, matches: Callable[[str], bool]) -> list[Comment]:
        # Anyone can paste or quote a marker, so the author counts too.
        return [each for each in self._comments if matches(each.body) and self._is_by_us(each)]

    def _is_by_this_token(self, comment: Comment) -> bool:
        return comment.author.lower() == self._github.login.lower()

    def _is_by_us(self, comment: Comment) -> bool:
        """By this token, or by an earlier one: the workflows' own, or one whose account also put our label on."""
        if self._is_by_this_token(comment) or comment.author == WORKFLOW_BOT:
            return True
        return bool(self._label and comment.author in self._github.labellers(self._number, self._label))

    @property
    def comment(self) -> Comment | None:
        return next(iter(self._ours(_holds_state)), None)

    @property
    def state(self) -> CommentState | None:
        return read_state(self.comment.body) if self.comment else None

    @property
    def notes(self) -> list[CommentNote]:
        return read_notes(self.comment.body) if self.comment else []

    def note(self, kind: str) -> CommentNote | None:
        return next((note for note in self.notes if note.kind == kind), None)

    @property
    def records(self) -> list[CommentNote]:
        return [note for note in self.notes if note.kind == RECORD]

    def put_note(self, note: CommentNote, state: CommentState | None = None) -> None:
        """In place of the one of its kind, and with this state if one is given. A verdict that leaves no room goes."""
        comment = self.ensure(note)
        body = self._body_with(state) if state else comment.body
        notes = [note, *(each for each in self.notes if each.kind != note.kind)]
        if len(with_notes(body, notes).encode()) > COMMENT_LIMIT:
            body = body.partition("\n")[0] + "\n"
        self.edit(with_notes(body, notes))

    def replace_verdict(self, note: CommentNote) -> None:
        """Of all that our comment showed, only the records stay. Its state counts on."""
        self.ensure(note)
        records = [each for each in self.records if (each.kind, each.commit) != (note.kind, note.commit)]
        self.edit(body_without_verdict(self.state, [note, *records]))

    @property
    def has_been_told_of_a_landing(self) -> bool:
        """GitHub shows a member of a squashed batch as closed, and not as merged."""
        return bool(self._ours(lambda body: LANDED_MARKER_START in body))

    def _body_with(self, state: CommentState) -> str:
        assert self.comment
        return state.as_line() + "\n" + self.comment.body.partition("\n")[2]

    def set_state(self, state: CommentState) -> None:
        self.edit(self._body_with(state))

    def has_told(self, call: Call) -> bool:
        return self.has_said(call.marker) or bool(self.state and self.state.told == call.key)

    def call_a_person(self, call: Call, audience: Audience, pull: Pull, *, needs_a_name: bool = False) -> bool:
        """In a new comment, since an edit notifies nobody. Whether one was written."""
        if self.has_told(call):
            return False
        names = _names_to_tell(self._github, audience, pull)
        if needs_a_name and not names:
            return False
        self.say(call_body(names, call, self.notes, self.comment.url if self.comment else None), call.marker)
        return True

    def has_said(self, marker: str) -> bool:
        return bool(self._ours(_ends_with(marker)))

    def edit(self, body: str) -> None:
        comment = self._ours(_holds_state)[0]
        if body == comment.body:
            return
        self._github.comments.edit(self._number, comment.id, body)
        self._comments[self._comments.index(comment)] = comment._replace(body=body)

    def open(self, body: str) -> bool:
        """Creates our comment. False if a parallel run's came first."""
        return self._post_once(body, _holds_state)

    def ensure(self, note: CommentNote) -> Comment:
        """Our comment, which is created with this note if there is none."""
        if not self.comment:
            self.open(body_without_verdict(None, [note]))
        assert self.comment
        return self.comment

    def say(self, body: str, marker: str) -> None:
        self._post_once(body, _ends_with(marker))

    def remove_duplicates(self, matches: Callable[[str], bool] | None = None) -> None:
        """Every run keeps the oldest, so parallel runs agree on which one stays."""
        for extra in self.duplicates(matches):
            self._github.comments.delete(self._number, extra.id)
            self._comments.remove(extra)

    def duplicates(self, matches: Callable[[str], bool] | None = None) -> list[Comment]:
        """Only this token's. A run with another token may not know the oldest for ours, and would write its again."""
        return [each for each in self._ours(matches or _holds_state)[1:] if self._is_by_this_token(each)]

    def _post_once(self, body: str, matches: Callable[[str], bool], *, may_retry: bool = True) -> bool:
        """GitHub has no upsert, and a failed request may have gone through. So we look after every try."""
        try:
            created = self._github.comments.create(self._number, body)
        except GitHubError as error:
            if not error.is_transient:
                raise
            self._comments = self._github.comments.on(self._number)
            if self._ours(matches):
                self.remove_duplicates(matches)
                return True
            if not may_retry:
                raise
            return self._post_once(body, matches, may_retry=False)
        self._github.login = created.author
        listed = {each.id: each for each in self._github.comments.on(self._number)}
        listed.setdefault(created.id, created)  # the listing can lag behind the write
        self._comments = sorted(listed.values())
        self.remove_duplicates(matches)
        return any(each.id == created.id for each in self._comments)


def body_without_verdict(state: CommentState | None, notes: Iterable[CommentNote]) -> str:
    return with_notes(f"{(state or CommentState()).as_line()}\n", notes)


def _names_to_tell(github: "GitHubClient", audience: Audience, pull: Pull) -> str:
    """Empty where only bots have had to do with it. A new comment then still reaches those who watch."""
    if audience.names:
        return " ".join(f"@{name}" for name in audience.names)
    labellers = github.labellers(pull.number, audience.label) if audience.label else []
    for login in (*reversed(labellers), pull.author):
        if login and not login.endswith("[bot]") and login.lower() not in ("copilot", *audience.agents):
            return f"@{login}"
    return ""


def _holds_state(body: str) -> bool:
    return body.startswith(STATE_PREFIX)


def _ends_with(marker: str) -> Callable[[str], bool]:
    return lambda body: body.rstrip().endswith(marker)
