"""Tells every pull request of a fleet, with no call for one that has nothing to hear, and says who must act."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from merge_gate.landing.planning.fixes import ExpectedResults
from merge_gate.model.config import is_long_lived
from merge_gate.model.facts import Clash
from merge_gate.model.github import Pull
from merge_gate.model.reports import Actor
from merge_gate.notify.conversation import Conversation
from merge_gate.notify.notification import deliver, is_awake, state_after
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.verdict import Verdict
from merge_gate.repository.dependency_bots import dependency_bot
from merge_gate.repository.workspace import Workspace

_RECENT_COMMENTS = 300


@dataclass(frozen=True)
class JudgedPull:
    pull: Pull
    verdict: Verdict
    # True if it is expected to land as it is, and so before any fix.
    is_ahead: bool = False
    # False if it is told of a conflict that no agent has to clear.
    needs_a_fix: bool = True
    clashes: Sequence[Clash] = ()


@dataclass(frozen=True)
class Fixing:
    """How the fix of a broken pull request stands."""

    verdict: Verdict
    must_act: Actor
    waits_for: str
    attempts: int | None = None
    needs_agent: bool = False

    def fields(self) -> dict[str, Any]:
        """Those of its change in a report."""
        return {
            "must_act": self.must_act,
            "waits_for": self.waits_for,
            "attempts": self.attempts,
            "needs_agent": self.needs_agent,
            "task_directive": self.verdict.directive,
            "directive_id": self.verdict.directive_id,
        }


def supervise(
    notifier: Notifier, judged: Sequence[JudgedPull], settled_paths: Collection[str] = ()
) -> dict[int, Fixing]:
    """Returns the broken pull requests, by number. A collision in `settled_paths` needs no agent."""
    notifier.turns = {}
    notifier.needing_no_fix = {each.pull.number for each in judged if not each.needs_a_fix}
    broken = sorted((each for each in judged if each.verdict.directive), key=lambda each: each.pull.number)
    sound = [each for each in judged if not each.verdict.directive]
    _read_recent_comments(notifier, [each.pull for each in judged])
    if notifier.options.wake == "next":
        notifier.turns = _turns(notifier, judged, broken, settled_paths)
    for each in (*broken, *sound):  # the broken ones first, in case the rate limit runs out
        may_have_comment = _may_have_comment(notifier, each.pull)
        deliver(notifier, each.verdict, each.pull, may_have_comment=may_have_comment)
    return {each.pull.number: _fixing(notifier, each) for each in broken if each.needs_a_fix}


def _read_recent_comments(notifier: Notifier, pulls: Sequence[Pull]) -> None:
    """Keeps the conversation of each pull request for which they show our comment, or that there is none."""
    if notifier.is_closed or not (notifier.options.comment and pulls):
        return
    with notifier.warning_only():
        github = notifier.workspace.github
        recent = github.recent_comments(_RECENT_COMMENTS)
        has_seen_all = sum(map(len, recent.values())) < _RECENT_COMMENTS
        for pull in pulls:
            conversation = Conversation(github, pull.number, notifier.options.label, recent.get(pull.number, []))
            if has_seen_all or conversation.comment:
                notifier.seen_conversations[pull.number] = conversation


def _may_have_comment(notifier: Notifier, pull: Pull) -> bool:
    """Whether a comment may still speak of a failure. The label shows most, but someone may have taken it off."""
    label = notifier.options.label
    if label and label.lower() in pull.labels:
        return True
    if seen := notifier.seen_conversations.get(pull.number):
        return seen.comment is not None
    return not label


def _turns(
    notifier: Notifier, judged: Sequence[JudgedPull], broken: Sequence[JudgedPull], settled_paths: Collection[str]
) -> Mapping[int, int | None]:
    wakeable, at_work = set(), set()
    for each in broken:
        if not each.needs_a_fix or notifier.is_left_to_its_author(each.pull, each.verdict.base):
            continue
        if notifier.why_no_agent(each.pull, each.verdict):
            continue
        conversation = _conversation(notifier, each.pull)
        state = state_after(notifier, conversation.state, each.verdict, each.pull) if conversation else None
        if state and (state.needs_a_person or state.pause):
            continue
        wakeable.add(each.pull.number)
        if conversation and state and is_awake(conversation, state):
            at_work.add(each.pull.number)
    with notifier.warning_only():
        return _take_turns(notifier.workspace, judged, wakeable, at_work, settled_paths)
    return {}


def _conversation(notifier: Notifier, pull: Pull) -> Conversation | None:
    if notifier.options.posts_directives and not notifier.is_closed and pull.number not in notifier.seen_conversations:
        with notifier.warning_only():
            notifier.seen_conversations[pull.number] = notifier.read_conversation(pull)
    return notifier.seen_conversations.get(pull.number)


def _fixing(notifier: Notifier, judged: JudgedPull) -> Fixing:
    options, pull, verdict = notifier.options, judged.pull, judged.verdict
    state = notifier.states.get(pull.number)
    attempts = state.attempts if state else None
    if state and state.needs_a_person:
        return Fixing(verdict, "maintainer", "a person, since the attempts are used up", attempts)
    why = notifier.why_no_agent(pull, verdict)
    if notifier.is_left_to_its_author(pull, verdict.base) or (why and dependency_bot(pull.head_ref, pull.author)):
        return Fixing(verdict, "author", "a fix", attempts)
    if why:
        return Fixing(verdict, "maintainer", f"a person. {why}", attempts)
    if state and state.pause and state.pause.kind == "refused":
        return Fixing(verdict, "maintainer", "a person, since the agent's job could not repair it", attempts)
    if state and state.pause:
        waits_for = f"an agent that works; the one that failed is tried again after {state.pause.until:%H:%M} UTC"
        return Fixing(verdict, "maintainer", waits_for, attempts)
    if rival := notifier.turns and notifier.turns.get(pull.number):
        return Fixing(verdict, "nobody", f"#{rival} to land, then a fix", attempts)
    if state and options.wake_timeout is not None and state.woken_at:
        return Fixing(verdict, "agent", f"a push from the agent, woken at {state.woken_at:%H:%M} UTC", attempts)
    # One whose comment could not be read may have been handed to a person, so it waits for the next run.
    is_unread = notifier.counts_attempts and not state
    return Fixing(verdict, "agent", "a fix", attempts, needs_agent=not is_unread and notifier.has_the_turn(pull, state))


def _take_turns(
    workspace: Workspace,
    judged: Sequence[JudgedPull],
    wakeable: Collection[int],
    at_work: Collection[int],
    settled_paths: Collection[str],
) -> dict[int, int | None]:
    """For each wakeable pull request, the one that must land before its fix is worth making. None if it is next.

    An agent that is at work keeps its turn. After those, the oldest comes first.
    """
    by_base: dict[str, list[JudgedPull]] = defaultdict(list)
    judged = [each for each in judged if not each.verdict.has_landed]
    for each in sorted(judged, key=lambda each: (each.pull.number not in at_work, each.pull.number)):
        by_base[each.verdict.base.sha].append(each)
    stuck_branches = {
        each.pull.head_ref: each.pull.number
        for each in judged
        if not (each.is_ahead or each.pull.is_fork or each.pull.head_ref == each.pull.default_branch)
        and not is_long_lived(each.pull.head_ref, workspace.config(each.verdict.base))
    }
    turns: dict[int, int | None] = {}
    for base, group in by_base.items():
        candidates = [each for each in group if each.pull.number in wakeable]
        if not candidates:
            continue
        numbers = {each.verdict.head_sha: each.pull.number for each in group}
        results = ExpectedResults(workspace.scratch, base, numbers, settled_paths)
        stuck = [each.verdict.head_sha for each in group if not each.is_ahead]
        ahead = [each.verdict.head_sha for each in group if each.is_ahead]
        # One that is stacked on a stuck change lands after it, and must not make that one wait.
        ahead = [head for head in ahead if not any(results.is_stacked_on(head, other) for other in stuck)]
        for each in candidates:
            number, head = each.pull.number, each.verdict.head_sha
            parents = [numbers[other] for other in stuck if results.is_stacked_on(head, other)]
            if number in at_work:
                turns[number] = None
            elif each.pull.base in stuck_branches:
                turns[number] = stuck_branches[each.pull.base]
            elif parents:
                turns[number] = parents[0]
            else:
                rival = results.first_collision(head, ahead) or results.first_to_number(each.clashes, ahead)
                turns[number] = numbers[rival] if rival else None
            if turns[number] is None:
                ahead.append(head)
    return turns
