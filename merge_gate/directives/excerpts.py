"""Shows a conflict's hunks as git marks them."""

from merge_gate.directives.sizing import Detail
from merge_gate.model.facts import Base, RawConflict, RawHunk
from merge_gate.model.text import count, one_line, shorten
from merge_gate.render.quoting import fenced, printable_lines


def excerpt(conflict: RawConflict, base: Base, detail: Detail) -> list[str]:
    shown = conflict.marked[: detail.hunks_per_file]
    parts = []
    for hunk in shown:
        sides = fenced(_with_ancestor(hunk, base, detail.side_bytes), "text")
        parts.append(f"Line {hunk.in_branch.start + 1}:\n{sides}")
    if len(conflict.marked) > len(shown):
        parts.append(f"And {count(len(conflict.marked) - len(shown), 'more hunk')}.")
    return parts


def _with_ancestor(hunk: RawHunk, base: Base, room: int) -> str:
    lines = [
        "<<<<<<< branch",
        *_first_lines(hunk.branch, room),
        "||||||| ancestor",
        *_first_lines(hunk.ancestor, room),
        "=======",
        *_first_lines(hunk.remote, room),
        f">>>>>>> {one_line(base.name)}",
    ]
    return "\n".join(lines)


def _first_lines(side: bytes, room: int) -> list[str]:
    """Whole lines. Each side has its own room, so that a long one cannot push another out."""
    if not side:
        return []
    lines = side.removesuffix(b"\n").split(b"\n")
    kept: list[str] = []
    for line in lines:
        room -= len(line) + 1
        if room < 0 and kept:
            break
        # Only a first line can be longer than the room. A minified file has nothing shorter.
        kept.append(printable_lines(shorten(line[:4000].decode(errors="replace"), 500)))
    if len(kept) < len(lines):
        kept.append(f"[{count(len(lines) - len(kept), 'more line')}]")
    return kept


def markers(hunk: RawHunk, base: Base) -> bytes:
    """The whole hunk, without the ancestor."""
    branch = _with_final_newline(hunk.branch)
    remote = _with_final_newline(hunk.remote)
    return b"<<<<<<< branch\n%s=======\n%s>>>>>>> %s\n" % (branch, remote, one_line(base.name).encode())


def _with_final_newline(side: bytes) -> bytes:
    if side and not side.endswith(b"\n"):
        return side + b"\n"
    return side
