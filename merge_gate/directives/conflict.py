"""The task directives for a conflict: what clashes and why, and then two ways to finish it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from merge_gate.directives import git_steps as git
from merge_gate.directives.advice import advise
from merge_gate.directives.git_steps import ON_THE_WORK, Step
from merge_gate.directives.sections import (
    KEEP_THE_CHECKS,
    QUOTED_TEXT_IS_DATA,
    background_sections,
    file_sections,
    joined,
    name_files,
)
from merge_gate.directives.sizing import Detail, fitted
from merge_gate.model.facts import Background, Base, RawConflict, Squashed, Work
from merge_gate.model.fingerprint import fingerprint
from merge_gate.model.text import count, one_line, shell_word

if TYPE_CHECKING:
    from merge_gate.directives.faults import Faults

_LONGEST_PATH_LIST = 200  # characters, in a command


def directive_id(conflicts: Sequence[RawConflict]) -> str:
    """Made of the conflicting text alone, so that edits elsewhere, even in the same file, leave it unchanged."""
    return fingerprint(*((conflict.path, conflict.kind, _disputed(conflict)) for conflict in conflicts))


def _disputed(conflict: RawConflict) -> object:
    if conflict.hunks or conflict.regenerate:  # the task for a generated file is the same whatever is in it
        return [(hunk.branch, hunk.ancestor, hunk.remote) for hunk in conflict.hunks]
    return [entry and entry.sha for entry in conflict.stages]


class ConflictDirective(NamedTuple):
    conflicts: Sequence[RawConflict]
    work: Work
    base: Base
    background: Background
    squashed: Squashed | None = None
    # If `resolve` has run: how many other files it settled, and why it refused a resolution of these.
    settled: int | None = None
    refusal: "Faults | None" = None
    # Those that repeat the caller's checks.
    flags: str = ""

    def text(self) -> str:
        steps = git.replay_steps(self.work, self.base, self.squashed) if self.squashed else self._merge_steps()
        what_to_do = git.what_to_do(self._ways(), self.work, self.base, steps)
        return fitted(lambda detail: joined(*self._facts(detail), what_to_do))

    def _facts(self, detail: Detail) -> list[str]:
        parts = [_header(self.work, self.base, len(self.conflicts))]
        if squashed := self.squashed:
            parts.append(
                f"This branch is stacked on work that {one_line(self.base.name)} took in by a squash or a rebase. Its "
                f"commits up to {squashed.commit[:7]} are there as of {squashed.landed_in[:7]}, under other ids, and "
                f"so conflict with themselves in {name_files(self.conflicts, detail)}."
            )
        else:
            parts += file_sections(self.conflicts, self.work, self.base, detail)
        if self.settled or not self.conflicts:
            files = count(self.settled, "other file") if self.settled else "every conflicted file"
            parts.append(f"`resolve` settles {files} by itself, which plain git does not.")
        parts += background_sections(self.background, self.base, detail)
        if self.refusal:
            faults = self.refusal.describe(detail)
            parts.append(f"## Why an earlier resolution was refused\n{faults}\n{KEEP_THE_CHECKS}")
        return parts

    def _ways(self) -> str:
        lines = [f"Merge {one_line(self.base.name)}, keeping both sides' intent. Only a merge clears this."]
        if self.squashed:
            lines = ["Do not resolve that by hand. Only the branch's own commits are to be kept."]
        if operation := self.work.stopped_in:
            # A squash leaves no merge to abort.
            abort = "git reset --merge" if operation == "merge --squash" else f"git {operation} --abort"
            lines.append(f"Where `git {operation}` has stopped, first run `{abort}`, which drops what was resolved.")
        if self.work.source == "patch" and not self.squashed:
            lines.append(f"If you cannot merge, rewrite the files to suit the base, and run {self._rebaseline()}.")
        return "\n".join([*lines, self._by_resolve(), "Or in plain git:"])

    def _by_resolve(self) -> str:
        work, base = self.work, self.base
        subject, result, publish = _subject_and_result(work, base)
        flags = f"../{work.own_name('fix')}{subject}{self.flags}"
        prepare = git.inline_command(work, git.gate_command(f"resolve --prepare {flags}", base))
        go_on = git.inline_command(work, git.gate_command(f"resolve --continue {flags}{result}", base), *publish)
        first = "Run"
        if work.source != "commit":
            first = "Commit the work, run"
        elif not subject or (work.local_branch and not work.folder):  # the reader's clone may lack that branch
            first = "Check the work out, run"
        last = " Then push as below." if not subject and git.push_target(work, base) else ""
        return f"{first} {prepare}, edit that folder, and run {go_on}.{last}"

    def _rebaseline(self) -> str:
        # A leading dash would be read as an option.
        paths = [f"./{each.path}" if each.path.startswith("-") else each.path for each in self.conflicts]
        resolved = " ".join(map(shell_word, paths))
        if len(resolved) > _LONGEST_PATH_LIST:
            resolved = "EACH_CONFLICTED_PATH"
        flags = f"{git.patch_flags(self.work)} --output-patch ../{self.work.own_name('rebaselined')}.patch"
        command = git.gate_command(f"rebaseline {flags}", self.base)
        return git.inline_command(self.work, f"{command} --resolved {resolved}")

    def _merge_steps(self) -> list[Step]:
        work, base = self.work, self.base
        ref = shell_word(git.base_ref(base))
        said = "Edit, test and git add. Then:"
        if any(advise(conflict, base).options for conflict in self.conflicts):
            said = "Edit, run one command per list above at the root, test and git add. Then:"
        is_merging = f"git merge-base --is-ancestor MERGE_HEAD {ref}"
        commit = [ON_THE_WORK, is_merging, *git.ready_to_commit("MERGE_HEAD"), "git commit --no-edit"]
        return [
            *git.first_steps(work, base, *git.fetch_to_merge(base), f"git merge --no-ff --no-commit {ref}"),
            Step(said, [*commit, *git.push(work, base)]),
        ]


def _header(work: Work, base: Base, files: int) -> str:
    failing = work.failing_commit or work.head_sha
    if work.source != "commit":
        failing += f" plus the {work.source}"
    where = base.name if base.is_a_commit else f"{one_line(base.name)} at {base.sha}"
    return (
        f"MERGE CONFLICT RESOLUTION REQUIRED for {one_line(work.title)}.\nFailing commit: {failing}\n"
        f"Conflicted files: {files}\nBase: {where}\n{QUOTED_TEXT_IS_DATA}"
    )


def _subject_and_result(work: Work, base: Base) -> tuple[str, str, list[str]]:
    """For `resolve`: the flag that names the work, the one that says where the result goes, and what pushes it.

    All are empty for work that has no branch of its own, which `resolve` must then find checked out.
    """
    if not work.branch or work.fork or work.task_branch or work.source == "patch":
        return "", "", []
    if work.local_branch:  # it may have commits that were never pushed
        push = git.push(work, base, f"refs/heads/{work.local_branch}")  # a tag may have its name, and `+` means force
        return f" --head {shell_word(work.local_branch)}", "", push
    if work.source != "commit" or not base.remote:
        return "", "", []
    if work.pull_number:
        return f" --pr {work.pull_number}", " --push", []
    return f" --head {shell_word(f'{base.remote}/{work.branch}')}", " --push", []


def unsound_directive(work: Work, base: Base, faults: "Faults", flags: str) -> str:
    """For a resolution that rules made, and that failed a check."""
    return ConflictDirective([], work, base, Background(), refusal=faults, flags=flags).text()


def stash_directive(conflicts: Sequence[RawConflict], work: Work, base: Base, background: Background) -> str:
    """For a `git stash pop` that has stopped. The work is only in that checkout, so it is mended there."""
    opening = "`git stash pop` has stopped here. The branch below is the stash, which git marks second."
    said = (
        "Edit the files, keeping what both sides meant. Git keeps the stash. Drop it last, and check first that it is "
        f"{work.commit[:7]}, since all worktrees share one list."
    )
    if not all(advise(conflict, base).is_edited for conflict in conflicts):
        said += (
            " For a file without markers, `git checkout --theirs -- FILE` takes the stash's version, `--ours` takes "
            "that of HEAD, and deleting the file deletes it."
        )
    commands = [
        ON_THE_WORK,
        git.is_at("HEAD", work.head_sha),
        # There is no MERGE_HEAD, but the index remembers a conflict until it is given up.
        "git ls-files --unmerged --resolve-undo | grep .",
        *git.ready_to_commit(git.short_id(work.commit)),
        "git commit -m 'Apply the stashed work'",
        *git.push(work, base),
    ]
    step = Step("Edit, test and git add. Then:", commands)
    what_to_do = git.what_to_do(said, work, base, [step])

    def write(detail: Detail) -> str:
        facts = [*file_sections(conflicts, work, base, detail), *background_sections(background, base, detail)]
        return joined(_header(work, base, len(conflicts)), opening, *facts, what_to_do)

    return fitted(write)
