"""Tells every pull request of a scan, with few calls for those that have nothing to hear."""

from collections.abc import Sequence

from merge_gate.core.facts import Pull
from merge_gate.core.inputs import DeliveryInput
from merge_gate.core.standing import STATE_PREFIX, Verdict, read_standing
from merge_gate.delivery.courier import deliver
from merge_gate.delivery.outbox import Outbox
from merge_gate.delivery.verdicts import conflict_verdict
from merge_gate.merging.judge import Judgement
from merge_gate.merging.workspace import Workspace

_RECENT_COMMENTS = 300


def tell_pulls(workspace: Workspace, options: DeliveryInput, judged: Sequence[tuple[Pull, Judgement]]) -> set[int]:
    """Returns the broken pull requests for which an agent may be started."""
    outbox = Outbox(workspace, options)
    counts_attempts = options.comment and not outbox.is_closed
    if not outbox.is_closed:
        verdicts = [(pull, conflict_verdict(judgement, judgement.as_task())) for pull, judgement in judged]
        told_before = _told_before(outbox, [pull for pull, verdict in verdicts if not verdict.directive])
        # The broken ones first, in case the rate limit runs out.
        for pull, verdict in sorted(verdicts, key=_is_passing):
            deliver(outbox, verdict, pull, may_have_comment=pull.number in told_before)
    broken = {
        pull.number for pull, judgement in judged if judgement.directive and (options.allow_forks or not pull.is_fork)
    }
    # One whose comment could not be read may have been handed to a person, so it waits for the next run.
    return {number for number in broken if not outbox.needs_a_person.get(number, counts_attempts)}


def _is_passing(told: tuple[Pull, Verdict]) -> bool:
    return not told[1].directive


def _told_before(outbox: Outbox, pulls: Sequence[Pull]) -> set[int]:
    """Those whose comment may still speak of a conflict. The label shows most; someone may have taken it off."""
    label = outbox.options.label
    found = {pull.number for pull in pulls if label and label.lower() in pull.labels}
    if not outbox.options.comment or len(found) == len(pulls):
        return found
    is_complete = False
    with outbox.warning_only():
        recent = outbox.workspace.hub.recent_comments(_RECENT_COMMENTS)
        found |= {
            number for number, body in recent if body.startswith(STATE_PREFIX) and read_standing(body).directive_id
        }
        is_complete = len(recent) < _RECENT_COMMENTS
    return found if label or is_complete else {pull.number for pull in pulls}
