"""Sees to it that the remote has the content behind the LFS pointers that a push brings."""

import shutil
from collections.abc import Sequence
from typing import NamedTuple

from merge_gate.adapters.git.access import REMOTE
from merge_gate.adapters.git.lfs import LARGEST_POINTER, POINTER, download_store, lfs_git, lfs_stores, stored_file
from merge_gate.adapters.git.process import terminated
from merge_gate.adapters.git.scratch import Scratch, spread_name
from merge_gate.adapters.git.sources import Source
from merge_gate.model.errors import Code, GateError

_SMALLEST_POINTER = 120
_IDS_IN_A_CALL = 1000


class Pointer(NamedTuple):
    path: str
    oid: str
    text: bytes


def new_pointers(scratch: Scratch, revisions: Sequence[str]) -> list[Pointer]:
    """In any of these commits. A blob that a partial clone lacks came from the remote, and is passed over."""
    listed = scratch.git.offline().run(
        "rev-list", "--objects", "--missing=allow-any", "--stdin", stdin=terminated(revisions)
    )
    paths = dict(line.split(" ", 1) for line in listed.lines if " " in line)
    small = [sha for sha, size in scratch.sizes(paths).items() if _SMALLEST_POINTER <= size <= LARGEST_POINTER]
    return [
        Pointer(paths[sha], found[1].decode(), content)
        for sha, content in scratch.read_blobs(small).items()
        if (found := POINTER.fullmatch(content))
    ]


def upload(source: Source, commit: str, pointers: Sequence[Pointer]) -> list[Pointer]:
    """Returns those whose content is not on this machine."""
    left = list(pointers)
    for store in lfs_stores(source):
        here = {pointer.oid for pointer in left if stored_file(store, pointer.oid).is_file()}
        if not here:
            continue
        if not shutil.which("git-lfs"):
            raise _not_uploaded("git-lfs is not installed here.")
        git = lfs_git(source, commit, store)
        ids = sorted(here)
        for start in range(0, len(ids), _IDS_IN_A_CALL):
            source.context.stop_if_cancelled()
            sent = git.run("lfs", "push", "--object-id", REMOTE, *ids[start : start + _IDS_IN_A_CALL], ok=None)
            if sent.status:
                raise _not_uploaded(sent.stderr.strip()[-1000:])
        left = [pointer for pointer in left if pointer.oid not in here]
    return left


def not_served(source: Source, commit: str, pointers: Sequence[Pointer]) -> list[Pointer]:
    """Those whose content the remote does not give us. git-lfs has no way to ask but to download."""
    (only_these,) = source.scratch.flat_commits({spread_name(n): pointer.text for n, pointer in enumerate(pointers)})
    store = download_store(source)
    lfs_git(source, commit, store).run("lfs", "fetch", "--include=", "--exclude=", REMOTE, only_these, ok=None)
    return [pointer for pointer in pointers if not stored_file(store, pointer.oid).is_file()]


def _not_uploaded(why: str) -> GateError:
    message = f"The LFS files could not be uploaded, so nothing was pushed. {why}"
    return GateError(Code.GIT_FAILED, message, "Check that `git lfs push` works here.", recoverable=True)
