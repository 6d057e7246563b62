"""Whether a maintainer has vouched for a fork's head, by approving it or by putting the opt-in label on it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import takewhile

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.landing.assess.reviews import approvals_among
from merge_gate.landing.change import Change
from merge_gate.landing.reasons import Cause, Need, Reason
from merge_gate.model.github import CiRuns, PullEvent, Push, Review


def is_approved(scratch: Scratch, change: Change, reviews: Sequence[Review]) -> bool:
    approved = {each.commit for each in approvals_among(reviews) if each.is_by_a_maintainer}
    return bool(approved) and any(head in approved for head in _heads_with_this_work(scratch, change))


def is_labelled(
    scratch: Scratch,
    change: Change,
    label: str,
    events: Sequence[PullEvent],
    ci_of: Callable[[str], CiRuns],
    read_pushes: Callable[[], Sequence[Push]],
) -> bool:
    """Whether the label came after this head. No push has a time, but a check's start shows that it was there."""
    pull = change.require_pull()
    labelled_at = last_time(each for each in events if each.kind == "labeled" and each.label == label.lower())
    if not labelled_at:
        return False
    if pull.head_sha == change.head and pull.updated_at and pull.updated_at <= labelled_at:
        return True
    # A head that was checked, forced away and pushed again was not there in between.
    forced_at = last_time(each for each in events if each.kind == "head_ref_force_pushed")
    heads = list(_heads_with_this_work(scratch, change))
    for ci in map(ci_of, heads):
        times = [run.created_at for run in ci.workflows if run.branch in (None, pull.head_ref)]
        times += [each.started_at for each in ci.results if not each.workflow]
        if any(time and (not forced_at or forced_at <= time) and time <= labelled_at for time in times):
            return True
    if heads == [change.head] and ci_of(change.head).workflows and not change.needs_resolving:
        return False
    # It gets no CI while it conflicts, so the fork itself is asked.
    pushes = list(takewhile(lambda push: push.commit in heads, read_pushes()))
    pushed_at = pushes[-1].time if pushes and pushes[0].commit == change.head else None
    return bool(pushed_at and max(pushed_at, forced_at or pushed_at) <= labelled_at)


def not_covered(label: str) -> Reason:
    text = f"On a fork's pull request, {label} covers only the head that it was put on, and that may not be this one."
    advice = "Review it, then approve it, or take the label off and put it on again."
    return Reason(Need.SKIP, Cause.LABEL_OUTDATED, f"{text} {advice}")


def last_time(events: Iterable[PullEvent]) -> datetime | None:
    return max((event.time for event in events if event.time), default=None)


def _heads_with_this_work(scratch: Scratch, change: Change) -> Iterator[str]:
    head: str | None = change.head
    while head:
        yield head
        head = _before_plain_update(scratch, head, change.own_commits)


def _before_plain_update(scratch: Scratch, head: str, own_commits: Collection[str]) -> str | None:
    """The head before this one, if this one only merges the base into that."""
    parents = scratch.stored_parents(head)
    own = [parent for parent in parents if parent in own_commits]
    if len(parents) != 2 or len(own) != 1:
        return None
    merged = scratch.merge(*sorted(parents))
    return own[0] if merged.is_clean and merged.tree == scratch.tree_of(head) else None
