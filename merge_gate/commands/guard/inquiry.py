"""Finds the commit that broke the base, and makes a revert of it that passes."""

from bisect import bisect_left
from dataclasses import dataclass

from merge_gate.adapters.git.authoring import author_commit
from merge_gate.adapters.git.log import Commit, read_commits
from merge_gate.checks.validator import Validator
from merge_gate.core.reverts import DECLARATION
from merge_gate.core.validation import Validation, validation_of
from merge_gate.merging.ancestry import settle_history

REVERT_TRAILER = "Reverted-By: merge-gate guard"


@dataclass
class Inquiry:
    validator: Validator
    since: str

    def validate(self, commit: str) -> Validation:
        return self.validator.result(commit, commit, start=self.since)

    def _fails_again(self, commit: str) -> bool:
        """Only a command can be flaky."""
        if any(not check.command for check in self.validate(commit).failures):
            return True
        return bool(validation_of(self.validator.builder.run(commit, self.since, again=True)).failures)

    def find_culprit(self, tip: str) -> Commit | str:
        """For a tip that fails: the first bad commit, or why none is blamed."""
        workspace = self.validator.workspace
        if any(check.base_fails for check in self.validate(tip).failures):
            return f"It was already failing at {self.since[:7]}."
        if not self._fails_again(tip):
            return "The failure does not repeat, so a test may be flaky."
        if settle_history(workspace, [tip, self.since]) != [self.since]:
            return f"{self.since[:7]} is not in its history, which was perhaps rewritten."
        pushed = self._tips_up_to(tip)
        culprit = pushed[bisect_left(pushed, True, key=lambda commit: bool(self.validate(commit.sha).failures))]
        if culprit.sha != tip and not self._fails_again(culprit.sha):
            return f"{culprit.sha[:7]} failed once and then passed, so a test may be flaky."
        return culprit

    def _tips_up_to(self, tip: str) -> list[Commit]:
        """What the base was after each step, oldest first, each with the step before it as its only parent.

        That is not always the first parent: `git pull` makes a merge whose second parent is the base.
        """
        commits = read_commits(self.validator.workspace.scratch, [tip, f"^{self.since}"], "--ancestry-path")
        steps = []
        while tip != self.since:
            before = next(parent for parent in commits[tip].parents if parent == self.since or parent in commits)
            steps.append(commits[tip]._replace(parents=[before]))
            tip = before
        return steps[::-1]

    def passing_revert(self, tip: str, culprit: Commit) -> tuple[str | None, str]:
        """The revert commit, or None and why there is none."""
        workspace, scratch = self.validator.workspace, self.validator.workspace.scratch
        if REVERT_TRAILER in culprit.body:
            return None, "That is our own revert, which is never reverted."
        # The culprit's parent, as a child of the culprit: merging that undoes the culprit and nothing else.
        merged = scratch.merge(tip, scratch.commit(scratch.tree_of(culprit.parents[0]), culprit.sha))
        if not merged.is_clean:
            return None, "Its revert conflicts with later commits."
        message = f'Revert "{culprit.subject}"\n\n{DECLARATION} {culprit.sha}.\n\n{REVERT_TRAILER}'
        revert = author_commit(scratch, workspace.user_config, merged.tree, [tip], message)
        validation = self.validate(revert)
        if validation.failures or any(
            validation.status_of(check.name) == "skipped" for check in self.validate(tip).failures
        ):
            return None, "Reverting it does not make the base pass."
        return revert, ""
