"""`union`: the base's attributes say that both sides' lines are to be kept."""

from merge_gate.resolving.rules.text import Merged, TextConflict, TextHunk, settle_each_hunk, shared_start, split_lines


def settle(conflict: TextConflict) -> Merged | None:
    if not conflict.declares_union:
        return None
    return settle_each_hunk(conflict.merged, _both_sides)


def _both_sides(hunk: TextHunk) -> str:
    """The base's lines first. As in git's own union, lines that both sides start or end with stand once."""
    remote = split_lines(hunk.remote)
    branch = split_lines(hunk.branch)
    start = shared_start(remote, branch)
    end = shared_start(remote[start:][::-1], branch[start:][::-1])
    return "".join(remote[: len(remote) - end] + branch[start:])
