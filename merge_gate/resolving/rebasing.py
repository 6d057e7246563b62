"""Replays a branch's commits so that they end in a tree which is resolved and checked already.

So a conflict is decided once, however many commits meet it, and what an earlier merge settled is not lost.
"""

from collections.abc import Sequence

from merge_gate.adapters.git.authoring import read_authored
from merge_gate.adapters.git.log import read_commits
from merge_gate.adapters.git.trees import edit_tree, list_files, write_files
from merge_gate.conflicts.generated import with_regenerate_commands
from merge_gate.conflicts.hunks import take_side
from merge_gate.conflicts.judge import run_trial
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.facts import Base, Entry, Work
from merge_gate.model.record import read_record, with_record
from merge_gate.repository.replaying import Stop, replay_commits
from merge_gate.resolving.draft import make_draft
from merge_gate.resolving.merge import Merge


def rebase_onto_resolution(merge: Merge, tree: str, files: Sequence[ResolvedFile]) -> str:
    """The last commit gets the record."""
    workspace, target, may_sign = merge.workspace, merge.target, merge.options.may_sign
    scratch, base = workspace.scratch, target.base
    tip = replay_commits(
        workspace,
        target.work.head_sha,
        base.sha,
        after=merge.landed_up_to,
        settle=lambda stop: _settle(merge, tree, stop),
        may_sign=may_sign,
    )
    assert isinstance(tip, str)
    if tip == base.sha and scratch.tree_of(tip) == tree:
        return tip
    if tip == base.sha:
        message = _with_records(merge, f"Apply {target.work.title} to {base.name}", files)
        return workspace.committer.commit(tree, [tip], message, may_sign=may_sign)
    (last,) = read_authored(scratch, [f"{tip}^!"])
    message = _with_records(merge, last.message, files)
    return workspace.committer.commit(
        tree, last.parents, message, author=last.author, date=last.date, may_sign=may_sign
    )


def _with_records(merge: Merge, message: str, files: Sequence[ResolvedFile]) -> str:
    """A rebase drops the branch's merges, and must not drop what they say of an agent's work."""
    target = merge.target
    landed = [f"^{sha}" for sha in (target.base.sha, merge.landed_up_to) if sha]
    merges = read_commits(merge.workspace.scratch, [target.work.head_sha, *landed], "--merges")
    for commit in reversed(merges.values()):
        message = with_record(message, read_record(commit.body))
    return with_record(message, files)


def _settle(merge: Merge, resolved: str, stop: Stop) -> str:
    """The tree for a commit that conflicts: by the rules, or else the final resolution without the later commits."""
    scratch = merge.workspace.scratch
    own = scratch.commit(scratch.tree_of(stop.commit.sha), stop.ancestor)
    trial, conflicts = run_trial(merge.workspace, Work(own, own), Base.at(stop.onto), stop.ancestor)
    conflicts = with_regenerate_commands(conflicts, merge.config.conflicts.regenerate)
    draft = make_draft(scratch, trial, conflicts, merge.config.resolve, merge.target.base.name)
    if not draft.decisions:
        return draft.tree
    earlier = _without_later_commits(merge, resolved, stop.commit.sha)
    edits: dict[str, Entry | None] = {}
    for decision in draft.decisions:
        edits |= {path: earlier.get(path) for path in decision.paths}
    return edit_tree(scratch, draft.tree, edits)


def _without_later_commits(merge: Merge, resolved: str, commit: str) -> dict[str, Entry]:
    """The resolved files, with all that followed `commit` taken back. Where the two meet, the commit's lines hold."""
    scratch, head = merge.workspace.scratch, merge.target.work.head_sha
    own = scratch.commit(scratch.tree_of(commit), head)
    trial, conflicts = run_trial(merge.workspace, Work(own, own), Base.at(scratch.commit(resolved, head)), head)
    no_rules = merge.config.resolve.model_copy(update={"rules": []})
    draft = make_draft(scratch, trial, conflicts, no_rules, merge.target.base.name)
    files = list_files(scratch, draft.tree)
    texts = {}
    for decision in draft.decisions:
        path, version = decision.conflict.path, decision.versions.branch
        if version and decision.pieces:
            texts[path] = (version.mode, take_side(decision.pieces, "branch").text)
        elif version:
            files[path] = version
        else:
            files.pop(path, None)
    return files | write_files(scratch, texts)
