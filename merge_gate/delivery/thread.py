"""Our one comment in a pull request's conversation."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from merge_gate.adapters.github.errors import HubError
from merge_gate.core.facts import Comment
from merge_gate.core.standing import STATE_PREFIX, Standing, read_standing

if TYPE_CHECKING:
    from merge_gate.adapters.github.hub import Hub


class Thread:
    def __init__(self, hub: "Hub", number: int) -> None:
        self._hub = hub
        self._number = number
        self._comments = hub.comments(number)

    def _ours(self, matches: Callable[[str], bool]) -> list[Comment]:
        # Anyone can paste or quote a marker, so the author counts too.
        return [
            each for each in self._comments if matches(each.body) and each.author.lower() == self._hub.login.lower()
        ]

    @property
    def comment(self) -> Comment | None:
        return next(iter(self._ours(_holds_state)), None)

    @property
    def standing(self) -> Standing | None:
        return read_standing(self.comment.body) if self.comment else None

    def has_said(self, marker: str) -> bool:
        return bool(self._ours(_ends_with(marker)))

    def edit(self, body: str) -> None:
        comment = self._ours(_holds_state)[0]
        self._hub.edit_comment(self._number, comment.id, body)
        self._comments[self._comments.index(comment)] = comment._replace(body=body)

    def open(self, body: str) -> bool:
        """Creates our comment. False if a parallel run's came first."""
        return self._post_once(body, _holds_state)

    def say(self, body: str, marker: str) -> None:
        self._post_once(body, _ends_with(marker))

    def remove_duplicates(self, matches: Callable[[str], bool] | None = None) -> None:
        """Every run keeps the oldest, so parallel runs agree on which one stays."""
        for extra in self._ours(matches or _holds_state)[1:]:
            self._hub.delete_comment(self._number, extra.id)
            self._comments.remove(extra)

    def _post_once(self, body: str, matches: Callable[[str], bool], *, may_retry: bool = True) -> bool:
        """GitHub has no upsert, and a failed request may have gone through. So we look after every try."""
        try:
            created = self._hub.create_comment(self._number, body)
        except HubError as error:
            if not error.is_transient:
                raise
            self._comments = self._hub.comments(self._number)
            if self._ours(matches):
                self.remove_duplicates(matches)
                return True
            if not may_retry:
                raise
            return self._post_once(body, matches, may_retry=False)
        self._hub.login = created.author
        listed = {each.id: each for each in self._hub.comments(self._number)}
        self._comments = sorted(({created.id: created} | listed).values())  # the listing can lag behind the write
        self.remove_duplicates(matches)
        return any(each.id == created.id for each in self._comments)


def _holds_state(body: str) -> bool:
    return body.startswith(STATE_PREFIX)


def _ends_with(marker: str) -> Callable[[str], bool]:
    return lambda body: body.rstrip().endswith(marker)
