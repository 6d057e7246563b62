"""The checks that only read files, which judge each change of a batch by itself."""

from collections.abc import Sequence

from merge_gate.adapters.git.batches import workers
from merge_gate.checks.registry import Merged, Validator
from merge_gate.landing.batch.outcomes import Obstacle
from merge_gate.landing.batch.resolutions import without_commands
from merge_gate.landing.batch.state import Run
from merge_gate.landing.batch.steps import Step
from merge_gate.landing.batch.terms import Terms
from merge_gate.landing.candidate import objections
from merge_gate.landing.readiness import Readiness
from merge_gate.model.config import CONFIG_PATH
from merge_gate.model.validation import Validation, validation_of
from merge_gate.repository.pushing import why_hook_may_not_run


class Contents:
    def __init__(self, run: Run, terms: Terms) -> None:
        self._run = run
        self._terms = terms
        # Whether a test ran is for the batch as a whole to answer.
        self._options = without_commands(run.options).model_copy(update={"allow_untested": True})
        self._validator = Validator(run.workspace, self._options, terms.base)
        self._known: dict[Merged, Validation] = {}

    def faults(self, steps: Sequence[Step]) -> list[tuple[Step, Obstacle]]:
        faults = []
        with workers() as pool:
            for done, (step, validation) in enumerate(zip(steps, pool.map(self._validate, steps), strict=True), 1):
                self._run.workspace.context.progress("Checking", done, len(steps))
                if reasons := objections(self._options, validation, Readiness()):
                    faults.append((step, Obstacle("blocked", reasons, step.files, validation)))
        return faults or self._changing_the_hook(steps)

    def _validate(self, step: Step) -> Validation:
        if step.resolved:
            return step.resolved.validation
        candidate, base = step.candidate, self._terms.base.sha
        change, is_tested = candidate.change, self._terms.tests(candidate)
        merged = Merged(step.tip.joined, change.head, step.onto, change.target.title)
        # Against the base alone, the answer holds wherever it comes in the batch. A use of a removed name blocks only
        # where no test runs, and then the change must be read in its place, since an earlier one may remove the name.
        # So must an edit of the config, which two changes can break together.
        edits_the_config = any(each.path == CONFIG_PATH for each in change.history.diff)
        if is_tested and change.merges and not (candidate.squashed or edits_the_config):
            commit = self._run.workspace.scratch.commit(change.merged_tree, base, change.head)
            merged = Merged(commit, change.head, base, change.target.title)
        if merged not in self._known and is_tested:
            self._known[merged] = validation_of(self._validator.check_content(merged, with_names=False))
        elif merged not in self._known:
            self._known[merged] = self._validator.validate(merged)
        return self._known[merged]

    def _changing_the_hook(self, steps: Sequence[Step]) -> list[tuple[Step, Obstacle]]:
        """The push would refuse the whole batch for it."""
        workspace = self._run.workspace
        if self._run.request.takes_pulls or self._options.no_verify or not steps:
            return []
        if not why_hook_may_not_run(workspace, self._terms.base.sha, steps[-1].tip.commit):
            return []
        reasons = ((step, why_hook_may_not_run(workspace, step.onto, step.tip.joined)) for step in steps)
        return [(step, Obstacle("blocked", [reason], step.files)) for step, reason in reasons if reason]
