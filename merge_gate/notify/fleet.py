"""What a scan, or a run of `land --all`, has to tell each pull request, and whose agent it may wake."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from merge_gate.conflicts.judge import Judgement
from merge_gate.landing.assess.pulls import readiness_at_a_glance, why_approved_again
from merge_gate.landing.assess.readiness import Readiness
from merge_gate.landing.change import Change
from merge_gate.landing.ci.jobs import workflow_jobs
from merge_gate.landing.reasons import Cause, Need, Reason, has_cause
from merge_gate.landing.run import BrokenBase, Run
from merge_gate.landing.scan import BaseScan
from merge_gate.model.facts import Base
from merge_gate.model.github import STATUS_CONTEXT, CiRuns, PostedStatus, Pull
from merge_gate.model.inputs import DeliveryInput
from merge_gate.model.validation import Validation
from merge_gate.notify.commit_status import read_status
from merge_gate.notify.conversation import names_to_tell
from merge_gate.notify.notifier import Notifier
from merge_gate.notify.supervision import Fixing, JudgedPull, supervise
from merge_gate.notify.verdict import (
    Verdict,
    conflict_verdict,
    failed_ci_verdict,
    fleet_validation_verdict,
    name_failures,
)
from merge_gate.notify.wording import broken_base_body, failing_base_call


def read_fleet(
    notifier: Notifier, changes: Sequence[Change], *, validates: bool, is_a_scan: bool = False
) -> dict[str, Readiness]:
    """By id, for each pull request. A run that `validates` does not go by what an earlier validation found."""
    pulls = [change for change in changes if change.pull and change.is_judged]
    if not pulls:
        return {}
    from merge_gate.adapters.github.ci import HeadsCi, read_ci

    workspace = notifier.workspace
    bases = {change.target.base.name for change in pulls}
    ci = HeadsCi()
    if not workspace.context.github_token:
        notifier.warn("CI was not read, since there is no token. The plan may hold changes whose checks have failed.")
    else:
        ci = read_ci(workspace.github, [change.head for change in pulls], bases.pop() if len(bases) == 1 else None)
    if ci.error:
        notifier.warn(f"{ci.error.message} {ci.error.suggestion} The plan may hold changes whose checks have failed.")
        notifier.is_closed |= ci.error.is_rate_limit
    notifier.seen_statuses = ci.own_statuses
    jobs_on = cache(lambda base: workflow_jobs(workspace.scratch, [base]))
    found = {}
    for change in pulls:
        runs = ci.runs.get(change.head, CiRuns())
        jobs = jobs_on(change.target.base.sha) if runs.results else ()
        found[change.id] = readiness_at_a_glance(workspace, change, runs, jobs, ci.reviews.get(change.head, ()))
        if not validates and (posted := ci.own_statuses.get(change.head)):
            found[change.id] = _with_our_failures(found[change.id], posted)
        if is_a_scan and change.head in ci.runs:  # a landing has judged the approvals itself
            with notifier.warning_only():
                lacking = why_approved_again(
                    workspace, change.target, ci.reviews.get(change.head), may_regenerate=False
                )
                found[change.id] = replace(found[change.id], reasons=(*lacking, *found[change.id].reasons))
    return found


def supervise_scan(
    notifier: Notifier, scans: Sequence[BaseScan], readiness: Mapping[str, Readiness], flags: str
) -> dict[int, Fixing]:
    """Returns the broken pull requests, by number. `flags` are those that `validate` needs to repeat the checks."""
    judged = []
    for scan in scans:
        landing = {scan.clean.changes[position] for position in scan.plan.land}
        for change in scan.changes:
            # One that landed earlier and conflicts now needs no fix, but must not be told that it merges.
            if not change.pull or (change.has_nothing_to_land and change.conflicts):
                continue
            validation = None
            if has_cause(change.state.reasons, Cause.FAILED) or (
                change.clashes and not scan.needs_nobody(change)
            ):  # failing only after another change is no fault
                validation = change.state.validation
            elif change in landing and scan.validation and not scan.validation.failures:
                validation = scan.validation
            tells_of_ci = notifier.options.wake == "next" and not change.has_nothing_to_land
            verdict = _verdict(change, validation, readiness[change.id], flags, tells_of_ci=tells_of_ci)
            is_ahead = change in landing or change.has_nothing_to_land
            judged.append(JudgedPull(change.pull, verdict, is_ahead, clashes=change.clashes))
    return supervise(notifier, judged)


def supervise_landing(run: Run, options: DeliveryInput) -> dict[int, Fixing]:
    """The same, for what a landing has merged or left."""
    notifier = Notifier(run.workspace, options, run.request.only_label)
    left = [change for change in run.changes.values() if change.judgement]
    readiness = read_fleet(notifier, left, validates=True)
    judged = []
    for change in run.landed_now:
        if change.pull and change.state.status == "landed":
            judgement = Judgement(change.work, change.target.base)
            verdict = replace(conflict_verdict(judgement, judgement.as_task()), has_landed=True, is_ci_green=True)
            judged.append(JudgedPull(change.pull, verdict))
    for change in left:
        assert change.pull
        state = change.state
        # Rules settle a waiting one's conflict at its turn, and a base that fails is no fault of a pull request.
        is_its_own = has_cause(state.reasons, Cause.FAILED) or change.has_only_a_clash
        is_its_own_failure = is_its_own and state.validation and state.validation.failures
        validation = state.validation if is_its_own_failure else None
        is_blocked = state.status == "blocked"
        verdict = _verdict(change, validation, readiness[change.id], run.options.as_flags(), tells_of_ci=is_blocked)
        verdict = replace(verdict, approval=verdict.approval or "")  # a landing has the last word on this
        is_ahead = state.status == "waiting" and not (verdict.directive or verdict.approval)
        needs_a_fix = is_blocked and not (run.error or change.target.base.name in run.broken_bases)
        judged.append(JudgedPull(change.pull, verdict, is_ahead, needs_a_fix, change.clashes))
    for broken in run.broken_bases.values():
        if broken.merged:
            _tell_a_person(notifier, run, broken)
        elif options.comment and notifier.wakes_agents:
            notifier.attempt(partial(_tell_of_a_failing_base, notifier, run, broken.base))
    files = (file for change in run.changes.values() for file in change.state.files)
    return supervise(notifier, judged, {file.file_path for file in files if file.resolved_by in ("rule", "regenerate")})


def _verdict(
    change: Change, validation: Validation | None, readiness: Readiness, flags: str, *, tells_of_ci: bool
) -> Verdict:
    judgement = change.judgement
    assert judgement
    if validation and not judgement.conflicts:
        verdict = fleet_validation_verdict(validation, judgement.work, judgement.base, flags)
        if change.clashes:  # a fix that meets a new clash, on a newer base, has not failed
            verdict = replace(verdict, ancestor=change.ancestors[0])
    elif readiness.failed and tells_of_ci and not judgement.conflicts:
        verdict = failed_ci_verdict(readiness.failed, judgement.work, judgement.base)
    else:
        verdict = conflict_verdict(judgement, judgement.as_task())
    texts = {reason.cause: reason.text for reason in change.state.reasons}
    approval, used_up = texts.get(Cause.APPROVAL_OUTDATED), texts.get(Cause.REPAIRS_USED_UP)
    return replace(verdict, is_ci_green=readiness.is_ci_green, approval=approval, used_up=used_up)


def _with_our_failures(readiness: Readiness, posted: PostedStatus) -> Readiness:
    """An earlier validation that failed on this head counts as a failed check."""
    failed = read_status(posted).failed
    if not failed:
        return readiness
    reasons = (*readiness.reasons, Reason(Need.ACT, Cause.CHECK_FAILED, f"{name_failures(failed)}.", failed))
    return replace(readiness, reasons=reasons, failed=(*readiness.failed, (STATUS_CONTEXT, posted.link)))


def _tell_of_a_failing_base(notifier: Notifier, run: Run, base: Base) -> None:
    """Once, on the oldest pull request that it holds up."""
    held = [each.pull for each in run.changes.values() if has_cause(each.state.reasons, Cause.BASE_FAILS)]
    pulls = [pull for pull in held if pull and pull.base == base.name]
    if not pulls:
        return
    pull = min(pulls, key=lambda pull: pull.number)
    conversation, call = notifier.read_conversation(pull), failing_base_call(base)
    if not conversation.has_told(call):
        names = names_to_tell(run.workspace.github, notifier.audience, pull)
        conversation.say(f"{names} {call.text}\n\n{call.marker}".strip(), call.marker)


def _tell_a_person(notifier: Notifier, run: Run, broken: BrokenBase) -> None:
    """A batch has left the base failing. That is said on each pull request that was, or has to be, taken back."""
    github = run.workspace.github

    def say(pull: Pull) -> None:
        names = names_to_tell(github, notifier.audience, pull)
        github.create_comment(pull.number, broken_base_body(names, broken.base.name, broken.text, broken.revert))

    if notifier.options.comment:
        for change in broken.merged:
            if change.pull:
                notifier.attempt(partial(say, change.pull))
