"""Reads the history of every change of one base, and merges each into it, in batches."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from merge_gate.adapters.git.batches import diff_all, merge_all
from merge_gate.adapters.git.output import FileChange, TreeMerge
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import list_files
from merge_gate.conflicts.clashes.finding import clashes_of_branch
from merge_gate.landing.change import Change
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base, Clash, MergeSides
from merge_gate.repository.ancestry import settle_history, unrelated
from merge_gate.repository.attributes import MergeRules, merge_rules
from merge_gate.repository.landed.copies import with_landed
from merge_gate.repository.landed.progress import read_progress
from merge_gate.repository.lineage import Lineage, lineages, without_updates
from merge_gate.repository.workspace import Workspace


@dataclass(frozen=True)
class Survey:
    base: Base
    base_files: list[str]
    rules: MergeRules
    # Those that could be judged, oldest first.
    changes: list[Change]

    @property
    def clean(self) -> list[Change]:
        """Those that have work to land, and merge."""
        return [change for change in self.changes if not (change.conflicts or change.has_nothing_to_land)]


def survey(
    workspace: Workspace, base: Base, changes: Sequence[Change], merged_as: Mapping[str, str] | None = None
) -> Survey:
    """`merged_as` has the heads that this run has landed, each with its commit on the base."""
    scratch = workspace.scratch
    changes = _in_batches(partial(_read_histories, workspace, base, merged_as or {}), changes)
    base_files = list(list_files(scratch, base.sha))
    changed_paths = {each.path for change in changes for each in change.diff}
    rules = merge_rules(scratch, base.sha, {*base_files, *changed_paths})
    changes = _in_batches(partial(_merge, scratch, base, rules), changes)
    changes = _in_batches(partial(_find_clashes, workspace, base), changes)
    return Survey(base, base_files, rules, sorted(changes, key=_age))


def _age(change: Change) -> tuple[int, int, str]:
    return change.work.pull_number or 0, change.last_commit.time if change.last_commit else 0, change.id


def _in_batches(step: Callable[[Sequence[Change]], None], changes: Sequence[Change]) -> list[Change]:
    """Gives those that the step could judge. One bad head fails a whole batch, which is halved until it is alone."""
    try:
        if changes:
            step(changes)
    except GateError as error:
        if len(changes) > 1:
            middle = len(changes) // 2
            return _in_batches(step, changes[:middle]) + _in_batches(step, changes[middle:])
        changes[0].could_not_judge(error)
    return [change for change in changes if change.is_judged]


def read_lineages(workspace: Workspace, base: str, heads: Sequence[str]) -> dict[str, Lineage]:
    """A shallow clone is first deepened, as far as the heads' ancestors."""
    distinct = list(dict.fromkeys(heads))
    if workspace.scratch.shallow_commits():
        settle_history(workspace, [base, *distinct])
    return lineages(workspace.scratch, base, distinct)


def _read_histories(workspace: Workspace, base: Base, merged_as: Mapping[str, str], changes: Sequence[Change]) -> None:
    scratch = workspace.scratch
    lines = read_lineages(workspace, base.sha, [change.head for change in changes])
    for change in changes:
        if not lines[change.head].ancestors:
            change.could_not_judge(unrelated(change.head, base.sha))
    changes = [change for change in changes if change.is_judged]
    branches = {change.head: change.work.branch for change in changes if change.work.branch}
    progress = read_progress(workspace, base.sha, lines, branches=branches, merged_as=merged_as)
    diffs = diff_all(scratch, [(lines[change.head].ancestors[0], change.head) for change in changes], "-t")
    for change, diff in zip(changes, diffs, strict=True):
        own, change.ancestors = lines[change.head]
        change.own_commits = frozenset(own)
        change.commits = own
        # A snapshot of uncommitted work has no true date or author, so its last real commit speaks for it.
        change.last_own_commit = without_updates(own, change.work.head_sha)
        change.last_commit = own.get(change.last_own_commit)
        change.holds_base_tip = change.ancestors[0] == base.sha
        change.progress = progress[change.head]
        change.planned_commit = change.head
        change.diff = diff


def _merge(scratch: Scratch, base: Base, rules: MergeRules, changes: Sequence[Change]) -> None:
    base_tree = scratch.tree_of(base.sha)
    plain_merges = merge_all(scratch, [(base.sha, change.head) for change in changes], rules.options)
    for change, plain in zip(changes, plain_merges, strict=True):
        merged = _merge_what_is_new(scratch, base, rules, change) if change.progress.earlier else plain
        change.merge = merged
        change.adds_nothing = merged.is_clean and merged.tree == base_tree
        change.conflicts = not (merged.is_clean and plain.is_clean)


def _merge_what_is_new(scratch: Scratch, base: Base, rules: MergeRules, change: Change) -> TreeMerge:
    """For a change whose earlier work has landed under other ids."""
    merged = scratch.merge(with_landed(scratch, base.sha, change.progress.earlier), change.head, *rules.options)
    if merged.is_clean:
        # A plan merges it as it would be once it is up to date, and so needs to know of no squash.
        change.planned_commit = scratch.commit(merged.tree, base.sha, change.head)
        change.ancestors = [base.sha]
        (change.diff,) = diff_all(scratch, [(base.sha, change.planned_commit)], "-t")
    return merged


def _find_clashes(workspace: Workspace, base: Base, changes: Sequence[Change]) -> None:
    for change in changes:
        if not change.has_nothing_to_land:
            change.clashes = clashes_onto(
                workspace, change, base.sha, change.merged_tree, change.progress.earlier, change.merge.unmerged
            )


def clashes_onto(
    workspace: Workspace, change: Change, onto: str, tree: str, below: Sequence[str], conflicted: Collection[str] = ()
) -> list[Clash]:
    """`tree` is the change merged into `onto`. `below` are commits that land first, and share work with it."""
    scratch = workspace.scratch
    ancestor = change.ancestors[0]
    diff: list[FileChange] | None = [each for each in change.diff if each.path not in conflicted]
    if below:
        onto = with_landed(scratch, onto, change.progress.earlier)
        ancestor, diff = scratch.merge_bases(change.head, onto)[0], None
    sides = MergeSides(ancestor, change.head, onto)
    return clashes_of_branch(scratch, sides, tree, workspace.context.warn, change.commits, diff)
