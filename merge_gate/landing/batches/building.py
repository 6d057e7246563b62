"""Chooses a batch's members and puts them together. Before a batch is believed, it is built again in the same way."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from merge_gate.checks.testers import Answer
from merge_gate.checks.trust import why_not_run
from merge_gate.landing.assemble.batch import AgentJob, Assembler, Order, RecordedWork, Step, in_plan_order
from merge_gate.landing.assemble.commits import landing_method
from merge_gate.landing.assess.assessing import confirm
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.batches.batch import Batch, Member
from merge_gate.landing.batches.commits import is_as_written
from merge_gate.landing.change import Change, Held, NeedsResolution, Queued, State
from merge_gate.landing.prove.evidence import Requirements
from merge_gate.landing.prove.proving import Prover
from merge_gate.landing.reasons import Cause, Reason, after_parents, not_its_turn
from merge_gate.landing.rounds import take_a_round
from merge_gate.landing.run import Run
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.github import Method
from merge_gate.model.record import read_record
from merge_gate.repository.pushing import Moved, Refused
from merge_gate.resolving.writing import remote_branch

DEFAULT_SIZE = 20
NEXT_BATCH = not_its_turn("It is ready, and waits for the next batch.")


class Differs(Exception):
    """A batch is not what its members give."""

    def __init__(self, change: Change) -> None:
        super().__init__(f"Built again, the batch did not come out the same at {change.id}.")
        self.change = change


class BatchBuilder:
    def __init__(self, run: Run, surveyed: Survey) -> None:
        workspace, base = run.workspace, surveyed.base
        self._run = run
        self._survey = surveyed
        self._base = base
        for change in surveyed.changes:
            change.refusal = why_not_run(workspace, change.work, change.pull, found_as=change.id)
        self._size = run.request.most or DEFAULT_SIZE
        # The batch's own checks are the tests, so a member needs no more evidence here.
        self._needs = Requirements(requires_approvals=workspace.github.rules.of(base.name).approvals_needed > 0)
        self._prover = Prover(workspace, run.options, base, run.testers.on(base), self._needs)
        self._assembler = Assembler(run, surveyed, "merge", self._needs, Order([], base.sha, {}), for_ci=True)

    @cached_property
    def method(self) -> Method:
        return landing_method(self._run.workspace, self._run.options, self._base, is_pull=True)

    def build(self, changes: Sequence[Change]) -> list[Step]:
        """First what the rules settle, then an agent's work. A fork comes last, so that nothing runs on its code."""
        oldest = in_plan_order(self._run.workspace, self._survey, changes[: self._size]).changes
        changes = [*oldest, *changes[self._size :]]
        own = [change for change in changes if not change.refusal]
        steps = self._checked([], own)
        for change in own:
            if len(steps) < self._size and isinstance(change.state, NeedsResolution):
                steps += self._with_the_agent(change, steps)
        steps = self._checked(steps, [change for change in changes if change.refusal])
        members = [step.change for step in steps]
        # One that was left out may conflict only with a member, and then needs no fix.
        if steps:
            self.leave_waiting([each for each in changes if each not in members and _is_for_a_later_batch(each)])
        return steps

    def leave_waiting(self, changes: Sequence[Change]) -> None:
        """Each is judged against the base alone, so that what needs a fix does not wait for a batch to hear of it."""
        for change in changes:
            if change.parents:
                change.hold(after_parents(change.parents))
                continue
            step = self._assembler.alone(change)
            if isinstance(step, NeedsResolution) and self._agent_for(change):
                change.hold(not_its_turn("It waits for the next batch, for which the agent will resolve it."))
            elif isinstance(step, State):
                change.state = step
            elif not self._prover.blames_for_content(step):
                change.hold(NEXT_BATCH)

    def build_again(self, batch: Batch, members: Sequence[Change]) -> list[Step]:
        """Raises Differs."""
        steps: list[Step] = []
        for change, member in zip(members, batch.members, strict=False):
            follows_a_fork = steps and steps[-1].change.refusal and not change.refusal
            if follows_a_fork or not {step.change.id for step in steps}.issuperset(_parents_ahead(change, members)):
                raise Differs(change)
            step = self._assembler.on_top(change, steps, work_of(member))
            if not isinstance(step, Step) or self._needs.needs_new_approval(step.files):
                raise Differs(change)
            if not is_as_written(self._run.workspace, self._base, step, self.method, member):
                raise Differs(change)
            steps.append(step)
        return steps

    def passes_here(self, steps: Sequence[Step]) -> bool:
        """The checks that read files, and a test that is named. What fails one is set aside. Raises Refused."""
        own = [step for step in steps if not step.change.refusal]
        for part in filter(None, (own, steps[len(own) :])):
            proof = self._prover.prove(part)
            if proof.base_fails:
                raise Refused(f"{self._base.name} itself fails the test that is named.")
            if proof.answer is not Answer.PASSED:
                return False
        return True

    def needs_the_agent(self, change: Change) -> bool:
        """For a conflict with the base itself."""
        return change.needs_resolving and isinstance(self._assembler.alone(change), NeedsResolution)

    def _checked(self, under: Sequence[Step], changes: Sequence[Change]) -> list[Step]:
        """One that turns out not to be ready, or to fail a check, is left out. The rest are put together again."""
        while changes:
            steps = self._assembler.batch(changes, under, self._size)
            added = [step.change for step in steps[len(under) :]]
            if not added:
                break
            if self._may_join(added) and self.passes_here(steps[len(under) :]):
                return steps
            changes = [change for change in changes if change.is_queued or change not in added]
        return list(under)

    def _may_join(self, changes: Sequence[Change]) -> bool:
        ready = [change for change in changes if confirm(self._run, change)]
        if any(map(why_no_member, ready)):
            raise Moved  # the next round knows that it joins no batch
        return len(ready) == len(changes)

    def _with_the_agent(self, change: Change, under: Sequence[Step]) -> list[Step]:
        """Only for a conflict with the base itself. One with a member waits until that has landed."""
        run, agent = self._run, self._agent_for(change)
        if not (agent and self.needs_the_agent(change) and self._may_join([change])):
            return []
        change.state = Queued()
        earlier = run.work_in_batches.get(change.head)
        step = self._assembler.on_top(change, under, earlier) if earlier else None
        if not isinstance(step, Step):
            step = self._assembler.on_top(change, under, AgentJob(agent, run.options.attempts))
        if isinstance(step, State):
            change.set_aside(step)
            run.done_with_the_agent.add(change.head)
            return []
        if self._needs.needs_new_approval(step.files):
            self._push_for_approval(step)
            return []
        return [step] if self.passes_here([*under, step]) else []

    def _agent_for(self, change: Change) -> str | None:
        """Where approvals are required, its work may have to be pushed to the pull request."""
        if change.refusal or change.head in self._run.done_with_the_agent:
            return None
        with suppress(Refused):
            if self._needs.requires_approvals:
                remote_branch(self._run.workspace, change.target)
            return self._run.agent_for(self._base)
        return None

    def _push_for_approval(self, step: Step) -> None:
        """Pushes the agent's work to its pull request. It was made on top of the batch, so is redone on the base."""
        run, change = self._run, step.change
        own = self._assembler.on_top(change, [], RecordedWork(step.joined, step.onto, _by_the_agent(step.files)))
        if not isinstance(own, Step):
            change.set_aside(Held([NEXT_BATCH]))
            return
        assert own.resolved
        run.agent_work[change.head] = (self._base.sha, own.resolved)
        take_a_round(run, self._survey, [change])


def why_no_member(change: Change) -> str | None:
    """For one that would be ready to land by itself."""
    missing = checks_it_lacks(change)
    return missing[0].text if missing else change.readiness.unjudged_rule


def checks_it_lacks(change: Change) -> list[Reason]:
    """A batch's cannot stand in for these, since one may judge the pull request itself, as a licence's check does."""
    if change.needs_resolving:  # GitHub starts none
        return []
    return [reason for reason in change.readiness.reasons if reason.cause is Cause.CHECK_MISSING]


def work_of(member: Member) -> RecordedWork | None:
    """An agent's, if the commit says that there is any."""
    commit = member.commit
    files = _by_the_agent(read_record(commit.message))
    return RecordedWork(commit.sha, commit.parents[0], files) if files else None


def _by_the_agent(files: Sequence[ResolvedFile]) -> list[ResolvedFile]:
    return [file for file in files if file.resolved_by == "agent"]


def _is_for_a_later_batch(change: Change) -> bool:
    is_left_out = isinstance(change.state, Queued | NeedsResolution) or change.resolves_to_nothing
    return is_left_out and not change.is_set_aside


def _parents_ahead(change: Change, members: Sequence[Change]) -> set[str]:
    """Branches that have merged each other are each other's parents, and either may go first."""
    return set(change.parents) - {each.id for each in members if change.id in each.parents}
