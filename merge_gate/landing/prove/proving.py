"""Checks each change of a batch, tests the batch once and, if it fails, finds the change to blame."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from merge_gate.adapters.git.batches import diff_all, workers
from merge_gate.adapters.git.scratch import FIND_RENAMES
from merge_gate.checks.recipes import STEPS
from merge_gate.checks.registry import Merged, Validator, verdict_of
from merge_gate.checks.testers import Answer, LocalTester
from merge_gate.landing.assemble.batch import Step
from merge_gate.landing.change import Change, Failed, Held
from merge_gate.landing.prove.evidence import Requirements, failures_in
from merge_gate.landing.reasons import not_its_turn
from merge_gate.model.config import CONFIG_PATH
from merge_gate.model.facts import Base
from merge_gate.model.inputs import LandingInput
from merge_gate.model.validation import Check, CheckName, Validation, validation_of, why_untested
from merge_gate.render.names import name_of
from merge_gate.repository.workspace import Workspace

# Of the changes in a test run, in the line that says what is running.
_MOST_NAMED = 5


@dataclass(frozen=True)
class Proof:
    answer: Answer
    # Of the batch's last commit. None where changes were blamed.
    validation: Validation | None = None
    # The steps whose changes have been set aside.
    blamed: Sequence[Step] = ()

    @property
    def base_fails(self) -> bool:
        return self.answer is Answer.FAILED and not self.blamed


class Prover:
    def __init__(
        self, workspace: Workspace, options: LandingInput, base: Base, tester: LocalTester, needs: Requirements
    ) -> None:
        self._workspace = workspace
        self._options = options
        self._base = base
        self._tester = tester
        self._needs = needs
        self._validator = Validator(workspace, options, base)
        self._known: dict[tuple[Merged, bool], list[Check]] = {}

    def prove(self, steps: Sequence[Step], *, with_names: bool = False) -> Proof:
        """A use of a removed name blocks only where no test passes. `with_names` looks for one anyway, to warn."""
        contents = self._check_contents(steps, with_names=with_names or len(steps) == 1)
        blamed = [step for step, checks in zip(steps, contents, strict=True) if self._blame_for_content(step, checks)]
        if blamed:
            return Proof(Answer.FAILED, blamed=blamed)
        content = combined(contents)
        if refusal := next((step.change.refusal for step in steps if step.change.refusal), None):
            return Proof(Answer.PASSED, validation_of([*content, *self._skipped(refusal)]))
        self._label(steps)
        search = self._tester.search(self._base.sha, [step.commit for step in steps])
        if search.culprit is None:
            return Proof(search.answer, verdict_of([*content, *self._tester.validation(steps[-1].commit).checks]))
        culprit, earlier = steps[search.culprit], steps[: search.culprit]
        if earlier and self._only_mends_the_install(culprit, earlier[-1]):
            text = f"It cannot be installed without {_name_of(culprit.change)}. It is tested in a later run."
            for step in earlier:
                step.change.set_aside(Held([not_its_turn(text)]))
            return Proof(search.answer, blamed=earlier)
        commands = self._tester.validation(culprit.commit).checks
        self._blame(culprit, verdict_of([*self._check_content(culprit, with_names=True), *commands]))
        return Proof(search.answer, blamed=[culprit])

    def _only_mends_the_install(self, first_to_fail: Step, before: Step) -> bool:
        """Then the fault lies with an earlier change, whose tests could not run without it."""
        could_not_install, change = self._tester.builder.could_not_install, first_to_fail.change
        if not (change.merges and could_not_install(before.commit)) or could_not_install(first_to_fail.commit):
            return False
        alone = self._alone(change).commit
        self._tester.labels[alone] = _name_of(change)
        return self._tester.answer(alone) is Answer.PASSED

    @contextmanager
    def checking_ahead(self, changes: Sequence[Change]) -> Iterator[None]:
        """A batch is put together one merge after another. Meanwhile the other cores check each change by itself."""
        scratch = self._workspace.scratch
        is_wanted = len(changes) > 1 and not self._known
        merges = [self._alone(each) for each in changes if is_wanted and self._is_checked_alone(each)]
        diffs = diff_all(scratch, [(merged.start, merged.commit) for merged in merges], *FIND_RENAMES)
        with workers() as pool:
            for merged, diff in zip(merges, diffs, strict=True):
                scratch.known["changes", merged.start, merged.commit] = diff
                pool.submit(self._checks_of, merged, with_names=False)  # after an error, `prove` meets it again
            yield

    def outside_the_tests(self, steps: Sequence[Step]) -> dict[str, str]:
        """The heads that edit a project whose tests no command runs, each with the words for that. It runs nothing."""
        heads = {}
        for project, why in self._tester.builder.not_run(steps[-1].commit).items():
            for step in steps:
                edits = self._workspace.scratch.changes(step.onto, step.joined)
                if any(each.path.startswith(f"{project.folder}/") for each in edits):
                    heads[step.change.head] = why
        return heads

    def first_untested(self, steps: Sequence[Step]) -> dict[str, str]:
        """For a batch whose tests did not run, the head that stopped them, and how. Empty if the base's do not run."""

        def is_untested(commit: str) -> bool:
            validation = self._tester.validation(commit)
            return not (validation.tested or validation.failures)

        if not self._tester.builder.finds_tests(steps[-1].commit) or is_untested(self._base.sha):
            return {}
        first = steps[bisect_left(steps, True, hi=len(steps) - 1, key=lambda step: is_untested(step.commit))]
        return {first.change.head: why_untested(self._tester.validation(first.commit))}

    def learns_of_no_tests(self, validation: Validation) -> bool:
        """True, once, if this shows that the tests which were counted on do not run here."""
        has_run = validation.tested or any(check.command for check in validation.failures)
        if has_run or self._needs.why_no_tests:
            return False
        self._needs = replace(self._needs, why_no_tests=why_untested(validation))
        return True

    def check_alone(self, change: Change) -> None:
        """For a change that is held for want of a test. What the other checks find is still worth hearing."""
        commit = self._alone(change).commit
        step = Step(change, self._base.sha, change.merged_tree, commit, commit)
        checks = [*self._check_content(step, with_names=True), *self._skipped(self._needs.why_untested(change))]
        if not self._blame(step, verdict_of(checks)):
            change.state = replace(change.state, validation=verdict_of(checks))

    def blames_for_content(self, step: Step) -> bool:
        """Whether it fails a check that only reads files, and so has been set aside."""
        return self._blame_for_content(step, self._check_content(step, with_names=False))

    def find_fix(self, tries: Iterable[list[Step]]) -> list[Step]:
        """For a base that fails: the first of these small batches that passes. Halving cannot find it."""
        for steps in filter(None, tries):
            self._label(steps)
            if self._tester.answer(steps[-1].commit) is Answer.PASSED:
                return steps
        return []

    def _alone(self, change: Change) -> Merged:
        commit = self._workspace.scratch.commit(change.merged_tree, self._base.sha, change.head)
        return Merged(commit, change.head, self._base.sha, change.target.title)

    def _is_checked_alone(self, change: Change) -> bool:
        """Against the base alone, the answer holds wherever it comes in the batch.

        But where no test runs, an earlier change may remove a name that it uses. And two can break the config together.
        """
        edits_the_config = any(each.path == CONFIG_PATH for each in change.diff)
        return change.merges and self._needs.is_tested_here(change) and not edits_the_config

    def _label(self, steps: Sequence[Step]) -> None:
        """A step before the last is tested only to narrow a failure down."""
        names = []
        for step in steps:
            names.append(_name_of(step.change))
            label = ", ".join(names)
            if len(names) > _MOST_NAMED:
                label = f"{len(names)} changes, from {names[0]} to {names[-1]}"
            if len(names) < len(steps):
                label += f" (part of a batch of {len(steps)} that failed)"
            self._tester.labels[step.commit] = label

    def _check_contents(self, steps: Sequence[Step], *, with_names: bool) -> list[list[Check]]:
        contents = []
        with workers() as pool:
            for checks in pool.map(partial(self._check_content, with_names=with_names), steps):
                contents.append(checks)
                self._workspace.context.progress("Checking", len(contents), len(steps))
        return contents

    def _check_content(self, step: Step, *, with_names: bool) -> list[Check]:
        """The checks that only read files."""
        if step.resolved:
            return [check for check in step.resolved.validation.checks if check.name not in STEPS]
        change = step.change
        if self._is_checked_alone(change) and not (with_names or step.below):
            return self._checks_of(self._alone(change), with_names=False)
        merged = Merged(step.joined, change.head, step.onto, change.target.title)
        return self._checks_of(merged, with_names=with_names or not self._needs.is_tested_here(change))

    def _checks_of(self, merged: Merged, *, with_names: bool) -> list[Check]:
        if (merged, with_names) not in self._known:
            self._known[merged, with_names] = self._validator.check_content(merged, with_names=with_names)
        return self._known[merged, with_names]

    def _blame_for_content(self, step: Step, checks: Sequence[Check]) -> bool:
        all_checks = [*checks, *self._skipped(step.change.refusal or "Another check has failed.")]
        if self._needs.is_tested_here(step.change):
            return self._blame(step, validation_of(all_checks))
        return self._blame(step, verdict_of(all_checks))

    def _blame(self, step: Step, validation: Validation) -> bool:
        """False if it has failed nothing."""
        reasons = failures_in(validation, allows_undone=self._options.allow_undone)
        if reasons:
            step.change.set_aside(Failed(reasons, step.files, validation))
        return bool(reasons)

    def _skipped(self, why: str) -> list[Check]:
        return [Check.skipped(name, why) for name in self._tester.builder.steps]


def _name_of(change: Change) -> str:
    return name_of(change.id, change.work.local_branch)


def combined(contents: Sequence[Sequence[Check]]) -> list[Check]:
    """One check of each name, with the findings of all the changes."""
    by_name: dict[CheckName, list[Check]] = defaultdict(list)
    for checks in contents:
        for check in checks:
            by_name[check.name].append(check)
    together = []
    for name, checks in by_name.items():
        findings = [finding for check in checks for finding in check.findings]
        skipped = [check for check in checks if check.status == "skipped"]
        together.append(skipped[0] if skipped and not findings else Check.of(name, findings))
    return together
