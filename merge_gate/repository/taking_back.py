"""Finds heads whose later commits remove some of their own work, after that had landed.

What is left of such a head can be just what one commit of the base brought, and yet the base lacks the removal.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from merge_gate.adapters.git.batches import diff_all, merge_all
from merge_gate.adapters.git.log import Node, read_graph
from merge_gate.adapters.git.scratch import Scratch

_MOST_COMMITS = 100


class _Replay(NamedTuple):
    """The commits after `earlier`, up to `head`, put on a commit of the base."""

    head: Node
    earlier: Node
    onto: Node


def own_commits(scratch: Scratch, base: str, heads: Sequence[str]) -> dict[str, list[Node]]:
    """Each head's first-parent line, newest first, down to where it leaves the base."""
    if not heads:
        return {}
    nodes = {node.sha: node for node in read_graph(scratch, [*heads, f"^{base}"], "--first-parent")}
    lines = {}
    for head in heads:
        line = [nodes[head]]
        while line[-1].parents and line[-1].parents[0] in nodes:
            line.append(nodes[line[-1].parents[0]])
        lines[head] = line
    return lines


def heads_that_take_back(
    scratch: Scratch, base: str, landed: Mapping[str, Node], own: Mapping[str, list[Node]]
) -> set[str]:
    """`landed` gives the base's commit that seems to have each head's work."""
    lines = {head: _since_last_merge(own[head]) for head in landed}
    replays = [_Replay(line[0], earlier, landed[head]) for head, line in lines.items() for earlier in line[1:]]
    # What was taken back may have landed after that commit. A merge with the tip is slow, so few heads get one.
    restoring = _heads_that_restore_a_file(scratch, lines)
    if restoring:
        (tip,) = read_graph(scratch, [base], "-1")
        replays += [_Replay(lines[head][0], earlier, tip) for head in restoring for earlier in lines[head][1:]]

    merges = merge_all(scratch, [(each.onto.sha, each.earlier.sha) for each in replays], (), keep=False)
    from_landed = [
        each for each, merged in zip(replays, merges, strict=True) if merged.is_clean and merged.tree == each.onto.tree
    ]
    merges = merge_all(scratch, [_as_merge(scratch, each) for each in from_landed], (), keep=False)
    return {
        each.head.sha
        for each, merged in zip(from_landed, merges, strict=True)
        if merged.is_clean and merged.tree != each.onto.tree
    }


def _since_last_merge(line: Sequence[Node]) -> list[Node]:
    """A replay from further back would also repeat what the merge took from the base."""
    recent = []
    for node in line[:_MOST_COMMITS]:
        recent.append(node)
        if len(node.parents) != 1:
            break
    return recent


def _heads_that_restore_a_file(scratch: Scratch, lines: Mapping[str, list[Node]]) -> list[str]:
    steps = {node.sha: node.parents[0] for line in lines.values() if len(line) > 1 for node in line if node.parents}
    diffs = dict(zip(steps, diff_all(scratch, [(parent, sha) for sha, parent in steps.items()]), strict=True))
    heads = []
    for head, line in lines.items():
        replaced = set()
        for node in reversed(line):
            changes = diffs.get(node.sha, [])
            if any((change.path, change.new) in replaced for change in changes):
                heads.append(head)
                break
            replaced |= {(change.path, change.old) for change in changes}
    return heads


def _as_merge(scratch: Scratch, replay: _Replay) -> tuple[str, str]:
    """With the earlier commit as the ancestor, a merge replays only what came after it."""
    root = scratch.commit(replay.earlier.tree)
    return scratch.commit(replay.onto.tree, root), scratch.commit(replay.head.tree, root)
