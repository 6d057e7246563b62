"""Finds the commit that broke the base, and makes a revert of it that passes."""

import re
from bisect import bisect_left
from dataclasses import dataclass

from merge_gate.adapters.git.log import Commit, read_commits, read_graph
from merge_gate.adapters.git.reverts import DECLARATION, KEPT_PARENT
from merge_gate.checks.registry import Merged, Validator
from merge_gate.model.urls import parse_repo
from merge_gate.model.validation import Validation, validation_of
from merge_gate.repository.ancestry import settle_history

REVERT_TRAILER = "Reverted-By: merge-gate guard"


def merges_the_base_in(subject: str, base: str, url: str) -> bool:
    """True for the merge of a `git pull`, or of `git merge main` on a branch. `url` is that of the base's remote."""
    name = re.escape(base)
    found = re.fullmatch(
        rf"Merge (?:branch '{name}'(?: of (?P<url>\S+))?|remote-tracking branch '(?:refs/remotes/)?[^/']+/{name}'"
        rf"|(?:branch )?'?(?:origin/)?{name}'?)(?: into .+)?",
        subject,
    )
    if not found:
        return False
    # A contributor's fork can have a branch of the same name.
    pulled, own = parse_repo(found["url"] or ""), parse_repo(url)
    return not (pulled and own and pulled.host and own.host) or pulled.slug.lower() == own.slug.lower()


@dataclass
class CulpritSearch:
    validator: Validator
    since: str

    def validate(self, commit: str) -> Validation:
        return self.validator.validate(Merged(commit, commit, self.since))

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
            parents = [parent for parent in commits[tip].parents if parent == self.since or parent in commits]
            before = parents[-1] if self._took_in_the_base(commits[tip]) else parents[0]
            steps.append(commits[tip]._replace(parents=[before]))
            tip = before
        return steps[::-1]

    def _took_in_the_base(self, merge: Commit) -> bool:
        """Where both parents are newer than `since`, only the subject that git wrote says which was the base."""
        remote = self.validator.workspace.remote
        return merges_the_base_in(merge.subject, self.validator.rules.name, remote.url if remote else "")

    def passing_revert(self, tip: str, culprit: Commit, *, may_sign: bool) -> tuple[str | None, str]:
        """The revert commit, or None and why there is none."""
        workspace, scratch = self.validator.workspace, self.validator.workspace.scratch
        if REVERT_TRAILER in culprit.body:
            return None, "That is our own revert, which is never reverted."
        # The culprit's parent, as a child of the culprit: merging that undoes the culprit and nothing else.
        merged = scratch.merge(tip, scratch.commit(scratch.tree_of(culprit.parents[0]), culprit.sha))
        if not merged.is_clean:
            return None, "Its revert conflicts with later commits."
        declaration = f"{DECLARATION} {culprit.sha}"
        if len(read_graph(scratch, [culprit.sha], "--no-walk")[0].parents) > 1:
            declaration += f", {KEPT_PARENT} {culprit.parents[0]}"
        message = f'Revert "{culprit.subject}"\n\n{declaration}.\n\n{REVERT_TRAILER}'
        revert = workspace.committer.commit(merged.tree, [tip], message, may_sign=may_sign)
        validation = self.validate(revert)
        if validation.failures or any(
            validation.status_of(check.name) == "skipped" for check in self.validate(tip).failures
        ):
            return None, "Reverting it does not make the base pass."
        return revert, ""
