"""One round with `--batch-pr`: follows the open batches, and opens the next. What cannot join one lands by itself."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache

from merge_gate.landing.assemble.batch import Step
from merge_gate.landing.assess.assessing import confirm
from merge_gate.landing.assess.survey import Survey, survey
from merge_gate.landing.batches.batch import base_of, whole_branch
from merge_gate.landing.batches.building import BatchBuilder, checks_it_lacks
from merge_gate.landing.batches.commits import write_commits
from merge_gate.landing.batches.following import follow
from merge_gate.landing.batches.open_batches import OpenBatches
from merge_gate.landing.batches.outcomes import REMEMBERED_BATCHES
from merge_gate.landing.batches.publishing import BatchPublisher
from merge_gate.landing.batches.ways import Way, choose_way, one_at_a_time
from merge_gate.landing.change import Change, Failed, Held, Testing
from merge_gate.landing.ci.results import FOR_CI_TO_START
from merge_gate.landing.prove.evidence import failures_in
from merge_gate.landing.publish.refusals import changes_a_workflow, lacks_workflows_permission
from merge_gate.landing.reasons import Cause, Need, Reason, has_cause, not_its_turn
from merge_gate.landing.repairs import awaits_agent, has_no_turn
from merge_gate.landing.rounds import take_a_round
from merge_gate.landing.run import BrokenBase, Run
from merge_gate.model.clock import now
from merge_gate.model.errors import GateError
from merge_gate.model.facts import Base
from merge_gate.model.github import WORKFLOW_BOT
from merge_gate.model.record import read_record
from merge_gate.model.validation import validation_of
from merge_gate.repository.bases import branch_spellings, present_tip
from merge_gate.repository.pushing import Moved, Push, Refused, prepare_push


def take_batch_rounds(run: Run, surveys: Sequence[Survey]) -> bool:
    """Whether something has changed, so that all must be looked at again. Raises Moved."""
    workspace = run.workspace
    remote = workspace.require_remote("A batch")
    branches = remote.branches()
    by_name = {surveyed.base.name: surveyed for surveyed in surveys}
    # A batch may have outlived all of its members.
    named = workspace.inputs.base
    for branch, head in branches.items():
        name = base_of(branch)
        if not name or name in by_name or (named and name not in branch_spellings(named, remote.name)):
            continue
        if tip := present_tip(workspace, name):
            by_name[name] = survey(workspace, run.imagined_bases.get(name) or Base(name, tip, remote.name), [])
        elif _has_lost_its_base(run, branch, head) and not run.options.dry_run:
            with suppress(GateError):  # another run came first
                remote.delete_branch(branch, head)
    has_changed = False
    for surveyed in by_name.values():
        has_changed |= _BatchRound(run, surveyed).take(branches)
    return has_changed


def _has_lost_its_base(run: Run, branch: str, head: str) -> bool:
    """GitHub has then closed its pull request, which keeps the commit. Any other branch of this name is left alone."""
    return any(
        not pull.is_open and pull.head_sha == head
        for pull in run.workspace.github.pulls_from(branch, REMEMBERED_BATCHES)
    )


class _BatchRound:
    def __init__(self, run: Run, surveyed: Survey) -> None:
        self._run = run
        self._survey = surveyed
        self._base = surveyed.base
        self._builder = BatchBuilder(run, surveyed)
        self._way = cache(self._choose_way)
        self._batches = OpenBatches(run, surveyed, self._builder)

    @property
    def _queued(self) -> list[Change]:
        return [change for change in self._survey.changes if change.is_queued]

    def take(self, branches: Mapping[str, str]) -> bool:
        run, changes = self._run, self._survey.changes
        if run.options.dry_run:
            run.remark(self._way().text)
        BatchPublisher(run, self._base).finish_what_has_landed(changes)
        self._wait_for_pushes_to_show(branches)
        self._keep_out()
        if self._base.name in run.refused_batches:
            self._spare_the_agent()
            run.remark(self._way().text)
            return self._take_a_round(changes)
        try:
            self._batches.read(branches)
            if reasons := self._batches.reasons_to_pause():
                self._pause(reasons)
            elif self._follow_and_go_on():
                return True
        except Refused as refusal:
            run.refused_batches[self._base.name] = str(refusal)
            run.workspace.context.warn(f"No batch can be made for {self._base.name}. {refusal}")
            raise Moved from None
        self._builder.leave_waiting(self._queued)
        # What is left to do is for those that have failed, and moves no base.
        return self._take_a_round([change for change in changes if not isinstance(change.state, Testing)])

    def _follow_and_go_on(self) -> bool:
        """Whether something has landed. Raises Moved or Refused."""
        if follow(self._batches, self._way):
            return True
        self._keep_out()
        self._mark_the_members()
        self._spare_the_agent()
        return not self._batches.whole and self._go_on()

    def _wait_for_pushes_to_show(self, branches: Mapping[str, str]) -> None:
        """If GitHub has lost the event of a push, each batch with that member would pass and then not land."""
        for change in self._survey.changes:
            tip = change.push_not_shown(branches)
            if tip and (change.is_queued or isinstance(change.state, Testing)):
                text = f"Its branch is at {tip[:7]}, which GitHub does not yet show as its head."
                change.hold(Reason(Need.WAIT, Cause.PUSH_NOT_SHOWN, text))

    def _pause(self, reasons: Sequence[Reason]) -> None:
        for batch in self._batches.all:
            self._run.note_batch(batch, "testing")
        for change in self._queued:
            change.hold(*reasons)
        self._spare_the_agent()

    def _keep_out(self) -> None:
        """Holds those for which another batch would fail in the same way, or whose own checks are about to start."""
        run, base = self._run, self._base
        for change in self._queued:
            if (missing := checks_it_lacks(change)) and not _may_need_an_update(change):
                change.hold(*missing)
        for outcome in self._batches.standing_holds():
            assert outcome.failure and outcome.hold
            broken = BrokenBase.as_found(base, validation_of([outcome.failure]))
            for change in self._queued:
                if change.head in outcome.hold.heads and not _has_passed_on_the_tip(change):
                    change.state = Failed([broken.reason], validation=broken.validation)
                    run.broken_bases[base.name] = broken
        for change in self._queued:
            if failure := self._batches.history.failure_of(change.head):
                validation = validation_of([failure])
                change.has_failed_a_batch = True
                change.state = Failed(failures_in(validation, allows_undone=True), validation=validation)

    def _spare_the_agent(self) -> None:
        """Notes the heads on which it has had its attempts. That costs a call for each that it could get."""
        run = self._run
        if not run.agent_for(self._base):
            return
        for change in self._survey.changes:
            is_for_it = awaits_agent(run, change) or (change.is_queued and self._builder.needs_the_agent(change))
            if is_for_it and run.request.agent_has_tried(change.target):
                run.done_with_the_agent.add(change.head)

    def _mark_the_members(self) -> None:
        """A member of several names the whole batch, which comes last."""
        for batch in self._batches.all:
            self._run.note_batch(batch, "testing")
            for change, member in zip(self._batches.members_of(batch), batch.members, strict=True):
                change.state = Testing([_in_a_batch(batch.name)], read_record(member.commit.message))

    def _go_on(self) -> bool:
        """With no whole batch open. Whether something has landed."""
        may_move_the_base = not self._batches.all
        if not self._queued:
            return False
        way = self._way()
        if not way.is_open:
            self._run.remark(way.text)
        alone = self._those_that_land_alone() if way.is_open else self._survey.changes
        if may_move_the_base and self._take_a_round(alone):
            return True
        if way.is_open:  # one that was updated only to start its checks may yet join a batch
            alone = list(filter(self._lands_alone, alone))
        if ahead := self._those_ahead(alone):
            for change in (each for each in self._queued if each not in ahead):
                change.hold(not_its_turn(f"It waits for {ahead[0].id}, which lands by itself."))
            return False
        joining = sorted((change for change in self._queued if change not in alone), key=_starts_no_test)
        steps = self._builder.build(joining)
        members = [step.change for step in steps]
        if may_move_the_base and len(members) == 1 and _has_passed_on_the_tip(members[0]):
            return self._take_a_round(members)  # its own CI has tested just what a batch would hold
        if all(map(_starts_no_test, members)):
            return may_move_the_base and self._take_a_round(members)
        self._open(steps)
        return False

    def _those_ahead(self, alone: Sequence[Change]) -> list[Change]:
        """Those that are about to land by themselves. A batch would move the base, and make their checks stale."""
        if not self._queued:
            return []
        updated = [change for change in alone if _awaits_its_checks(change) and not has_no_turn(self._run, change)]
        left_to_the_next_run = [change for change in alone if change.is_queued and self._run.room == 0]
        return updated + left_to_the_next_run

    def _those_that_land_alone(self) -> list[Change]:
        changes = self._survey.changes
        if any(not change.needs_resolving for change in self._queued):
            # A glance does not show a rule that we cannot judge, and a batch would cost such a change its turn.
            for change in filter(_awaits_its_checks, changes):
                confirm(self._run, change)
        alone = list(filter(self._lands_alone, changes))
        for change in alone:
            if rule := change.readiness.unjudged_rule:
                self._run.remark(f"Some pull requests join no batch. {rule}")
        return alone

    def _lands_alone(self, change: Change) -> bool:
        if (change.is_queued and checks_it_lacks(change)) or change.readiness.unjudged_rule:
            return True
        if self._batches.history.lands_alone(change.last_own_commit):
            return True
        if any(each.hold and change.head in each.hold.heads for each in self._batches.standing_holds()):
            return True  # its own CI shows that it repairs the base
        # With no sign that the project's CI tests anything, a batch would wait for nothing.
        is_ci_testing = any(each.readiness.tests_passed for each in self._queued)
        return change.is_queued and _starts_no_test(change) and not is_ci_testing

    def _take_a_round(self, changes: Sequence[Change]) -> bool:
        return take_a_round(self._run, self._survey, changes)

    def _open(self, steps: Sequence[Step]) -> None:
        run = self._run
        reason = not_its_turn("It would join the next batch.")
        if not run.options.dry_run:
            commit = write_commits(run.workspace, self._base, steps, self._builder.method)
            try:
                reason = _in_a_batch(self._batches.push(whole_branch(self._base.name), commit).name)
            except Refused as refusal:
                self._set_aside_what_cannot_be_pushed(steps, str(refusal))
                raise
            if run.workspace.github.login == WORKFLOW_BOT:
                run.workspace.context.warn(
                    "The batch was opened with the workflow's own token, which starts no workflow to test it. "
                    "Give `github-token` an App's token."
                )
        for step in steps:
            step.change.state = Testing([reason], step.record)

    def _set_aside_what_cannot_be_pushed(self, steps: Sequence[Step], said: str) -> None:
        """As for LFS content that is missing. Raises Moved if there is one, so that the others get their batch."""
        for step in steps:
            push = Push(step.joined, whole_branch(self._base.name), None, step.onto, runs_hook=False)
            try:
                prepare_push(self._run.workspace, push)
            except Refused as refusal:
                step.refuse(refusal)
            if "workflow" in said.lower() and changes_a_workflow(step.change):
                step.change.set_aside(Held([lacks_workflows_permission(said)], step.files))
        if any(step.change.is_set_aside for step in steps):
            raise Moved

    def _choose_way(self) -> Way:
        github, name = self._run.workspace.github, self._base.name
        if refusal := self._run.refused_batches.get(name):
            return one_at_a_time(f"no batch can be made. {refusal}")
        rules, in_force = github.rules.of(name), github.rules.in_force(name)
        return choose_way(name, rules, in_force, self._builder.method, github.rules.allowed_methods())


def _in_a_batch(name: str) -> Reason:
    return Reason(Need.WAIT, Cause.IN_A_BATCH, f"It is in batch {name}, and lands once that has passed.", (name,))


def _may_need_an_update(change: Change) -> bool:
    """Whether only an update would start its checks, as after a push that conflicted. It gets just one."""
    updated_at = change.pull.updated_at if change.pull else None
    is_quiet = not updated_at or now() - updated_at >= FOR_CI_TO_START
    return is_quiet and not change.was_updated


def _starts_no_test(change: Change) -> bool:
    """As far as its own CI shows. One that conflicts has had none."""
    return not (change.readiness.tests_passed or change.needs_resolving)


def _has_passed_on_the_tip(change: Change) -> bool:
    return change.holds_base_tip and bool(change.readiness.green) and not change.needs_resolving


def _awaits_its_checks(change: Change) -> bool:
    """It was brought up to date, and waits for its checks."""
    is_a_member = has_cause(change.state.reasons, Cause.IN_A_BATCH)
    return isinstance(change.state, Testing) and change.was_updated and not is_a_member
