"""How much of each head's work has reached the base. What it has still to land is the difference from that."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.log import read_commits
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.worktrees import read_reflogs
from merge_gate.repository.landed.copies import Copies, Copy, with_landed
from merge_gate.repository.landed.relatives import find_relatives
from merge_gate.repository.landed.reverts import Reverted
from merge_gate.repository.landed.stretch import Stretch
from merge_gate.repository.lineage import Lineage, lineages, walk_from
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class Landing:
    # The commit of the base that brought the work.
    commit: str
    # True if the work's own commits are in the base. False for a squash or a rebase.
    by_merge: bool
    reverted_in: str | None = None


@dataclass(frozen=True)
class Progress:
    # Of the head as it is.
    landing: Landing | None = None
    # Commits that the base has under other ids, and that a merge must take for the base's own: see `with_landed`.
    earlier: Sequence[str] = ()
    # Its earlier work, if that stands reverted and the head would land without it, or restore it with no fix.
    reverted: Landing | None = None
    # The files in which its own merge of the base, knowing nothing of the squash, brought back what was taken out.
    brought_back: Sequence[str] = ()
    # The commits of the base that landed its earlier work, or reverted that. The branch is free to take them back.
    own_on_the_base: Collection[str] = ()

    @property
    def undoes_work(self) -> bool:
        return bool(self.reverted or self.brought_back)


def read_progress(
    workspace: Workspace,
    base: str,
    lines: Mapping[str, Lineage],
    *,
    branches: Mapping[str, str] | None = None,
    merged_as: Mapping[str, str] | None = None,
) -> dict[str, Progress]:
    """By head. `branches` gives a head's local branch, and `merged_as` the commit as which GitHub merged it."""
    scratch = workspace.scratch
    related = {head: line for head, line in lines.items() if line.ancestors}
    found = dict.fromkeys(lines, Progress())
    if not related:
        return found
    stretch = Stretch(scratch, base, related)
    everyone = related
    if relatives := find_relatives(workspace, stretch, related, merged_as or {}):
        everyone = related | lineages(scratch, base, relatives)
        stretch = Stretch(scratch, base, everyone)
    reverted = Reverted(stretch)
    copies = Copies(stretch, reverted, everyone, merged_as or {})
    for head, line in related.items():
        if not line.own:
            found[head] = Progress(_merged(stretch, reverted, head))
            continue
        found[head] = _copied(stretch, copies, head)
        if reverted and not found[head].reverted:
            branch = (branches or {}).get(head)
            found[head] = replace(found[head], reverted=_reverted_start(workspace, stretch, reverted, head, branch))
    return found


def find_reverts(workspace: Workspace, base: str, merged_as: Mapping[str, str]) -> dict[str, str]:
    """For heads that GitHub says it merged as these commits, a revert of each one that no longer stands whole."""
    scratch = workspace.scratch
    # A head may be gone, and then its commit on the base speaks for it.
    asked = {head: head if scratch.has_commit(head) else merged for head, merged in merged_as.items()}
    progress = read_progress(workspace, base, lineages(scratch, base, set(asked.values())), merged_as=merged_as)
    landings = {head: progress[commit].landing for head, commit in asked.items()}
    return {head: landing.reverted_in for head, landing in landings.items() if landing and landing.reverted_in}


def find_squashed_commit(scratch: Scratch, base: str, head: str, among: Collection[str]) -> Copy | None:
    """The last of these commits of the head that the base has, alone or as part of a larger commit."""
    ancestors = scratch.last_merge_bases(head, base)
    own, _ = walk_from(read_commits(scratch, [head, f"^{base}"]), head)
    stretch = Stretch(scratch, base, {head: Lineage(own, ancestors)})
    copies = Copies(stretch, Reverted(stretch), [head], {})
    standing = [copy for copy in copies.related_to(head) if not copy.reverted_in]
    held = copies.inside_a_larger_commit(head, copies.counting_for(head, standing), needs_a_new_file=False)
    return next((copy for copy in [held, *reversed(standing)] if copy and copy.commit in among), None)


def never_had_commits(checkout: Checkout, branch: str, base: str) -> bool:
    """A branch that was started on the base looks like one that was fast-forwarded into it, but for its reflog."""
    entries = [said for _, said in read_reflogs(checkout, [branch])[branch]]
    if not entries or not re.fullmatch(rf"branch: Created from (HEAD|(.+/)?{re.escape(base)})", entries[-1]):
        return False
    follows_the_base = rf"(merge|pull|reset)\b.*\b{re.escape(base)}\b.*|reset: moving to HEAD|Branch: renamed .*"
    return all(re.fullmatch(follows_the_base, said) or said.startswith("rebase") for said in entries[:-1])


def commits_made_on(checkout: Checkout | None, branch: str | None) -> set[str]:
    """Git's history does not say on which branch a commit was made. A local branch's reflog does."""
    if not (checkout and branch):
        return set()
    return commits_made_in(read_reflogs(checkout, [branch])[branch])


def commits_made_in(reflog: Iterable[tuple[str, str]]) -> set[str]:
    return {sha for sha, said in reflog if re.match(r"commit|cherry-pick|revert|am\b", said)}


def _merged(stretch: Stretch, reverted: Reverted, head: str) -> Landing:
    """For a commit that is in the base: the merge that brought it, or itself after a fast-forward."""
    merge = head
    if head not in stretch.trunk:
        merge = stretch.first_merges.get(head, head)
    return Landing(merge, by_merge=True, reverted_in=reverted.work(head, merge))


def _copied(stretch: Stretch, copies: Copies, head: str) -> Progress:
    related = copies.related_to(head)
    reverted = [copy for copy in related if copy.reverted_in]
    for copy in related:
        work = stretch.work_of(copy.commit)
        # A stacked branch lands with the one on top of it, unless that took some of it back.
        if copy.commit == head or (head in work and copies.holds(copy._replace(commit=head))):
            # A revert that the head holds is part of its work.
            reverts = (each.reverted_in for each in reverted if each.commit in work)
            revert = next((each for each in reverts if each and not stretch.is_in(each, head)), None)
            return Progress(Landing(copy.landed_in, by_merge=False, reverted_in=revert))
    standing = [copy for copy in related if not copy.reverted_in]
    earlier = copies.counting_for(head, standing)
    # Two people may make one edit by chance, but they do not write one new file.
    if held := copies.inside_a_larger_commit(head, earlier, needs_a_new_file=True):
        earlier += copies.counting_for(head, [held])
    for copy in reverted:
        landing = Landing(copy.landed_in, by_merge=False, reverted_in=copy.reverted_in)
        is_counted = any(copy.commit in stretch.work_of(sha) for sha in earlier)
        would_lack_it = _would_lack_it(stretch, head, landing, is_counted=is_counted)
        if would_lack_it or _would_restore_it(stretch, head, copy, standing):
            return Progress(reverted=landing)
    own_on_the_base = {sha for copy in related for sha in (copy.landed_in, copy.reverted_in) if sha}
    brought_back = _brought_back(stretch, copies, head, standing)
    return Progress(earlier=earlier, brought_back=brought_back, own_on_the_base=own_on_the_base)


def _would_lack_it(stretch: Stretch, head: str, landing: Landing, *, is_counted: bool) -> bool:
    """Whether the head has commits that were made for this reverted work, and would land without it.

    `is_counted` says that a merge takes the work for the base's own, also where the head lacks its landing.
    """
    scratch, revert = stretch.scratch, landing.reverted_in
    assert revert
    if not stretch.is_in(revert, head):
        return is_counted or stretch.is_in(landing.commit, head)
    # A merge of the base has taken the work out of the branch. What was written after that was written without it.
    before = [sha for sha in stretch.work_of(head) if not stretch.is_in(revert, sha)]
    if not any(is_counted or stretch.is_in(landing.commit, sha) for sha in before):
        return False
    taken_out = {change.path for change in scratch.changes(scratch.first_parent(revert), revert)}
    return not taken_out <= {change.path for change in scratch.changes(stretch.ancestor_of(head), head)}


def _would_restore_it(stretch: Stretch, head: str, copy: Copy, standing: Sequence[Copy]) -> bool:
    """Whether the head would bring reverted work back as it was. Only a commit made since the revert can be its fix."""
    assert copy.reverted_in
    work = stretch.work_of(head)
    shared = work.intersection(stretch.work_of(copy.commit))
    if not shared.difference(*(stretch.work_of(each.commit) for each in standing)):
        return False
    reverted_at = stretch.commits[copy.reverted_in].time
    return all(stretch.own[sha].time < reverted_at for sha in work if len(stretch.own[sha].parents) == 1)


def _brought_back(stretch: Stretch, copies: Copies, head: str, standing: Sequence[Copy]) -> list[str]:
    scratch = stretch.scratch
    paths: set[str] = set()
    for merge in sorted(stretch.work_of(head)) if standing else ():
        parents = stretch.own[merge].parents
        if len(parents) != 2 or parents[0] not in stretch.own or parents[1] in stretch.own:
            continue
        own, base = parents
        taken_in = [copy for copy in standing if stretch.is_in(copy.landed_in, merge)]
        if not (landed := copies.counting_for(own, [copy for copy in taken_in if copy.commit in stretch.work_of(own)])):
            continue
        plain, right = scratch.merge(base, own), scratch.merge(with_landed(scratch, base, landed), own)
        wrong = {change.path for change in scratch.changes(plain.tree, right.tree)}
        # Whatever the author has edited, in that merge or since, is the author's decision.
        edited = {change.path for change in scratch.changes(plain.tree, head)}
        paths |= wrong - edited - plain.unmerged.keys()
    return sorted(paths)


def _reverted_start(
    workspace: Workspace, stretch: Stretch, reverted: Reverted, head: str, branch: str | None
) -> Landing | None:
    """For a branch that went on after it was merged, or that is stacked on one that was."""
    start = head
    while start in stretch.own and stretch.own[start].parents:
        start = stretch.own[start].parents[0]
    if start in stretch.own:
        return None
    landing = _merged(stretch, reverted, start)
    if start in stretch.trunk:
        # Any branch may have been started from a tip of the base that held the work. Its reflog says if it made that.
        undone = reverted.across(start)
        made = sorted(undone & commits_made_on(workspace.checkout, branch)) if undone else []
        own = next((sha for sha in made if stretch.scratch.is_ancestor(sha, start)), None)
        if not own:
            return None
        landing = Landing(own, by_merge=True, reverted_in=reverted.commit(own))
    if not (landing.reverted_in and _would_lack_it(stretch, head, landing, is_counted=True)):
        return None
    return landing
