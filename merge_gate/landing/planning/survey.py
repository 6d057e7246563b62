"""Judges every change of one base against it, in batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from merge_gate.adapters.git.batches import diff_all, merge_all
from merge_gate.adapters.git.output import Change
from merge_gate.adapters.git.trees import list_files
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base, Work
from merge_gate.repository.ancestry import settle_history, unrelated
from merge_gate.repository.attributes import MergeRules, merge_rules
from merge_gate.repository.landed import MergeEffect, TriedMerge, earlier_landings, merge_effect
from merge_gate.repository.lineage import lineages
from merge_gate.repository.open_changes import OpenChange
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace

Status = Literal["clean", "conflict", "landed"]
_STATUS_OF: dict[MergeEffect, Status] = {
    MergeEffect.ADDS_WORK: "clean",
    MergeEffect.ADDS_NOTHING: "landed",
    MergeEffect.CONFLICTS: "conflict",
}


@dataclass(frozen=True)
class History:
    time: int
    own_commits: frozenset[str]
    ancestors: Sequence[str]
    # Since the ancestor, with an entry for each folder too.
    diff: Sequence[Change]
    # Of its last commit. None if it has no commit of its own.
    author: str | None = None


@dataclass(frozen=True)
class SurveyedChange:
    """A change, with what its history and its merge into the base have shown."""

    id: str
    target: Target
    history: History
    status: Status
    # False if git stops, which it may also do on work that has landed.
    merges: bool
    # With markers in it, if it does not merge.
    merged_tree: str

    @property
    def work(self) -> Work:
        return self.target.work

    @property
    def head(self) -> str:
        return self.target.work.commit


@dataclass(frozen=True)
class Survey:
    base: Base
    base_files: list[str]
    rules: MergeRules
    # Oldest first.
    changes: list[SurveyedChange]
    # By id, the changes that could not be judged.
    errors: dict[str, GateError]

    def with_status(self, status: Status) -> list[SurveyedChange]:
        return [change for change in self.changes if change.status == status]


def survey(workspace: Workspace, base: Base, changes: Sequence[OpenChange]) -> Survey:
    scratch = workspace.scratch
    errors: dict[str, GateError] = {}
    histories = _in_batches(lambda some: _read_histories(workspace, base, some), changes, errors)
    base_files = list(list_files(scratch, base.sha))
    changed_paths = {each.path for history in histories.values() for each in history.diff}
    rules = merge_rules(scratch, base.sha, {*base_files, *changed_paths})
    base_tree = scratch.tree_of(base.sha)

    def merge(some: Sequence[OpenChange]) -> list[SurveyedChange]:
        merges = merge_all(scratch, [(base.sha, change.target.work.commit) for change in some], rules.options)
        surveyed = []
        for change, merged in zip(some, merges, strict=True):
            effect = merge_effect(merged.tree if merged.is_clean else None, base_tree)
            status = _STATUS_OF[effect]
            history = histories[change.id]
            surveyed.append(SurveyedChange(change.id, change.target, history, status, merged.is_clean, merged.tree))
        return surveyed

    related = [change for change in changes if change.id in histories]
    surveyed = sorted(_in_batches(merge, related, errors).values(), key=_age)
    return Survey(base, base_files, rules, _with_earlier_landings(workspace, base, surveyed), errors)


def _age(change: SurveyedChange) -> tuple[int, int, str]:
    return change.work.pull_number or 0, change.history.time, change.id


_Answer = TypeVar("_Answer")


def _in_batches(
    step: Callable[[Sequence[OpenChange]], Sequence[_Answer | GateError]],
    changes: Sequence[OpenChange],
    errors: dict[str, GateError],
) -> dict[str, _Answer]:
    """Each change's answer by its id. One bad head fails a whole batch, which is halved until that head is alone."""
    if not changes:
        return {}
    try:
        answers = step(changes)
    except GateError as error:
        if len(changes) > 1:
            middle = len(changes) // 2
            return _in_batches(step, changes[:middle], errors) | _in_batches(step, changes[middle:], errors)
        answers = [error]
    found: dict[str, _Answer] = {}
    for change, answer in zip(changes, answers, strict=True):
        if isinstance(answer, GateError):
            errors[change.id] = answer
        else:
            found[change.id] = answer
    return found


def _read_histories(workspace: Workspace, base: Base, changes: Sequence[OpenChange]) -> list[History | GateError]:
    scratch = workspace.scratch
    works = [change.target.work for change in changes]
    heads = list(dict.fromkeys(work.commit for work in works))
    if scratch.shallow_commits():
        settle_history(workspace, [base.sha, *heads])
    lines = lineages(scratch, base.sha, heads)
    related = [head for head in heads if lines[head].ancestors]
    diffs = diff_all(scratch, [(lines[head].ancestors[0], head) for head in related], "-t")
    diff_of = dict(zip(related, diffs, strict=True))
    histories: list[History | GateError] = []
    for work in works:
        line = lines[work.commit]
        if not line.ancestors:
            histories.append(unrelated(work.commit, base.sha))
            continue
        # A snapshot of uncommitted work has no true date, so its last real commit speaks for it.
        dated = line.own.get(work.head_sha) or line.own.get(work.commit)
        time = dated.time if dated else 0
        author = line.own[work.head_sha].author if work.head_sha in line.own else None
        histories.append(History(time, frozenset(line.own), line.ancestors, diff_of[work.commit], author))
    return histories


def _with_earlier_landings(workspace: Workspace, base: Base, changes: list[SurveyedChange]) -> list[SurveyedChange]:
    """Work that was squashed conflicts with itself once the base has changed its lines again."""
    merges = []
    for change in changes:
        ancestor = change.history.ancestors[0]
        if change.status == "conflict":
            merges.append(TriedMerge(change.head, ancestor, MergeEffect.CONFLICTS))
        elif change.head == ancestor != base.sha:
            merges.append(TriedMerge(change.head, ancestor, MergeEffect.ADDS_NOTHING))
    landings = earlier_landings(workspace.scratch, base.sha, merges)
    settled = []
    for change in changes:
        landed = landings.get(change.head)
        if landed and landed.reverted_in:
            workspace.context.warn(f"{change.id} landed, and was reverted in {landed.reverted_in[:7]}.")
        elif landed:
            change = replace(change, status="landed")
        settled.append(change)
    return settled
