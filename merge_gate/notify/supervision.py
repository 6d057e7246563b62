"""Tells every pull request of a fleet, with no call for one that has nothing to hear, and says who must act."""

from collections.abc import Sequence
from functools import partial

from merge_gate.model.github import Pull
from merge_gate.notify.fixing import Fixing, fixing_of
from merge_gate.notify.news import state_after
from merge_gate.notify.notification import deliver
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.turns import JudgedPull, take_turns
from merge_gate.notify.wording import wake_marker

_RECENT_COMMENTS = 300


def supervise(notifier: Notifier, judged: Sequence[JudgedPull], *, applies_rules: bool = False) -> dict[int, Fixing]:
    """Returns the broken pull requests, by number. Call `read_recent_comments` first."""
    notifier.turns = {}
    notifier.needing_no_fix = {each.pull.number for each in judged if not each.needs_a_fix}
    broken = sorted((each for each in judged if each.verdict.directive), key=lambda each: each.pull.number)
    sound = [each for each in judged if not each.verdict.directive]
    _read_older_comments(notifier, judged)
    if notifier.options.wake == "next":
        wakeable, at_work = _agents_to_wake(notifier, broken)
        with notifier.warning_only():
            notifier.turns = take_turns(notifier.workspace, judged, wakeable, at_work, applies_rules=applies_rules)
    for each in (*broken, *sound):  # the broken ones first, in case the rate limit runs out
        deliver(notifier, each.verdict, each.pull, may_have_comment=_may_have_comment(notifier, each))
    return {
        each.pull.number: fixing_of(notifier, each.pull, each.verdict, notifier.states.get(each.pull.number))
        for each in broken
        if each.needs_a_fix
    }


def read_recent_comments(notifier: Notifier, pulls: Sequence[Pull]) -> None:
    """Keeps the conversation of each pull request for which they show our comment, or that there is none."""
    if notifier.is_closed or not notifier.options.comment:
        return
    with notifier.warning_only():
        notifier.recent_comments = notifier.workspace.github.comments.recent(_RECENT_COMMENTS)
        for pull in pulls:
            conversation = notifier.conversation_of(pull.number, notifier.recent_comments.get(pull.number, []))
            if _are_all_recent(notifier) or conversation.comment:
                notifier.seen_conversations[pull.number] = conversation


def _are_all_recent(notifier: Notifier) -> bool:
    return sum(map(len, notifier.recent_comments.values())) < _RECENT_COMMENTS


def _read_older_comments(notifier: Notifier, judged: Sequence[JudgedPull]) -> None:
    """In a busy repository, each pull request that has waited for a while would otherwise cost a call in every run."""
    if notifier.is_closed or _are_all_recent(notifier):
        return
    numbers = []
    for each in judged:
        wait = each.verdict.wait
        may_have_more = each.verdict.directive or (wait and wait.stall_key)  # a mention, or a call for a person
        if may_have_more or (wait and each.pull.number not in notifier.seen_conversations):
            numbers.append(each.pull.number)
    if len(numbers) < 2:
        return
    for number, comments in notifier.workspace.github.comments.on_each(numbers).items():
        notifier.seen_conversations[number] = notifier.conversation_of(number, comments)


def _may_have_comment(notifier: Notifier, judged: JudgedPull) -> bool:
    """Whether a comment may still speak of a failure or a wait. The label shows most failures, unless it is gone."""
    label, pull = notifier.options.label, judged.pull
    if label and label.lower() in pull.labels:
        return True
    if seen := notifier.seen_conversations.get(pull.number):
        return seen.comment is not None
    return judged.verdict.has_landed or not label


def _agents_to_wake(notifier: Notifier, broken: Sequence[JudgedPull]) -> tuple[set[int], set[int]]:
    """The numbers of those that an agent may fix, and of those among them whose agent is at work."""
    wakeable, at_work = set(), set()
    for each in broken:
        pull, verdict = each.pull, each.verdict
        if not each.needs_a_fix or notifier.is_left_to_its_author(pull, verdict.base):
            continue
        if notifier.why_no_agent(pull, verdict):
            continue
        if notifier.options.posts_directives and pull.number not in notifier.seen_conversations:
            notifier.attempt(partial(notifier.keep_conversation, pull))
        conversation = notifier.seen_conversations.get(pull.number)
        state = state_after(notifier, conversation.state, verdict, pull) if conversation else None
        if state and (state.needs_a_person or state.pause):
            continue
        wakeable.add(pull.number)
        if conversation and state and (state.has_woken or conversation.has_said(wake_marker(state))):
            at_work.add(pull.number)
    return wakeable, at_work
