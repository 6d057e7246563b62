"""Judges every change of one base against it, in batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from merge_gate.adapters.git.batches import diff_all, merge_all
from merge_gate.adapters.git.output import Change
from merge_gate.adapters.git.trees import list_files
from merge_gate.core.errors import GateError
from merge_gate.core.facts import Base, Work
from merge_gate.merging.ancestry import settle_history, unrelated
from merge_gate.merging.attributes import MergeRules, merge_rules
from merge_gate.merging.lineage import lineages
from merge_gate.merging.workspace import Workspace


@dataclass
class Entrant:
    """A change, with what its history and its merge into the base have shown."""

    id: str
    work: Work
    time: int = 0
    own_commits: frozenset[str] = frozenset()
    ancestors: Sequence[str] = ()
    # Since the ancestor, with an entry for each folder too.
    changes: Sequence[Change] = ()
    # None if it conflicts.
    merged_tree: str | None = None
    error: GateError | None = None

    @property
    def head(self) -> str:
        return self.work.commit


@dataclass
class Survey:
    base: Base
    base_tree: str
    base_files: list[str]
    rules: MergeRules
    entrants: list[Entrant] = field(default_factory=list)

    def status(self, entrant: Entrant) -> str:
        return {None: "conflict", self.base_tree: "landed"}.get(entrant.merged_tree, "clean")


def survey(workspace: Workspace, base: Base, entrants: list[Entrant]) -> Survey:
    scratch = workspace.scratch

    def read_history(some: Sequence[Entrant]) -> None:
        _read_history(workspace, base, some)
        related = [each for each in some if not each.error]
        diffs = diff_all(scratch, [(each.ancestors[0], each.head) for each in related], "-t")
        for entrant, changes in zip(related, diffs, strict=True):
            entrant.changes = changes

    def merge(some: Sequence[Entrant]) -> None:
        merges = merge_all(scratch, [(base.sha, each.head) for each in some], rules.options)
        for entrant, merged in zip(some, merges, strict=True):
            entrant.merged_tree = merged.tree if merged.is_clean else None

    base_files = list(list_files(scratch, base.sha))
    _isolating_faults(read_history, entrants)
    rules = merge_rules(
        scratch, base.sha, {*base_files, *(change.path for each in entrants for change in each.changes)}
    )
    _isolating_faults(merge, [each for each in entrants if not each.error])
    return Survey(base, scratch.tree_of(base.sha), base_files, rules, entrants)


def _isolating_faults(step: Callable[[Sequence[Entrant]], None], entrants: Sequence[Entrant]) -> None:
    """One bad head fails a whole batch, so a failed batch is halved until that head is alone."""
    try:
        if entrants:
            step(entrants)
    except GateError as error:
        if len(entrants) == 1:
            entrants[0].error = error
            return
        _isolating_faults(step, entrants[: len(entrants) // 2])
        _isolating_faults(step, entrants[len(entrants) // 2 :])


def _read_history(workspace: Workspace, base: Base, entrants: Sequence[Entrant]) -> None:
    scratch, heads = workspace.scratch, list(dict.fromkeys(each.head for each in entrants))
    if scratch.shallow_commits():
        settle_history(workspace, [base.sha, *heads])
    lines = lineages(scratch, base.sha, heads)
    for entrant in entrants:
        own, entrant.ancestors = lines[entrant.head]
        entrant.own_commits = frozenset(own)
        # A snapshot of uncommitted work has no true date, so its last real commit speaks for it.
        dated = own.get(entrant.work.head_sha) or own.get(entrant.head)
        entrant.time = dated.time if dated else 0
        entrant.error = None if entrant.ancestors else unrelated(entrant.head, base.sha)
