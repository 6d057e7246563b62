"""Keeps a directive within what an agent's tool shows whole. Paths are the last thing to be cut."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

# In bytes. The first leaves room for the rest of a brief report, and is passed only to name more paths.
ROOM_FOR_DETAIL = 5_500
DIRECTIVE_LIMIT = 9_600


class Detail(NamedTuple):
    """How much a directive says."""

    # Of each list of commits, findings or uses.
    list_items: int = 5
    hunks_per_file: int = 3
    # Of each side of a hunk, and of a failed command's log.
    side_bytes: int = 500
    log_bytes: int = 2500
    files_with_hunks: int = 6
    files_explained: int = 40
    files_named: int = 1000


def fitted(write: Callable[[Detail], str]) -> str:
    """The fullest text that fits."""
    for detail, room in _ever_shorter():
        text = write(detail)
        if len(text.encode()) <= room:
            break
    return text


def _ever_shorter() -> Iterator[tuple[Detail, int]]:
    detail = Detail()
    yield detail, ROOM_FOR_DETAIL
    detail = detail._replace(hunks_per_file=2, side_bytes=300, log_bytes=1500)
    yield detail, ROOM_FOR_DETAIL
    detail = detail._replace(hunks_per_file=1, side_bytes=200, log_bytes=1000)
    for files in (6, 3, 1):
        detail = detail._replace(files_with_hunks=files)
        yield detail, ROOM_FOR_DETAIL
    for files in (20, 10):
        detail = detail._replace(files_explained=files)
        yield detail, ROOM_FOR_DETAIL
    yield detail, DIRECTIVE_LIMIT
    detail = detail._replace(list_items=2, files_with_hunks=0, log_bytes=300)
    for files in (10, 5, 2, 0):
        detail = detail._replace(files_explained=files)
        yield detail, DIRECTIVE_LIMIT
    detail = detail._replace(list_items=1)
    while detail.files_named:
        detail = detail._replace(files_named=detail.files_named * 9 // 10)
        yield detail, DIRECTIVE_LIMIT
