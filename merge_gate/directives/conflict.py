"""The task directives for a conflict: all that an agent with a clone needs to finish it."""

from collections.abc import Sequence
from dataclasses import dataclass

from merge_gate.directives.advice import EDIT_THE_HUNKS, advise, stage
from merge_gate.directives.clashes import clashes_section
from merge_gate.directives.faults import KEEP_THE_CHECKS, Faults
from merge_gate.directives.git_steps import (
    MERGE_HAS_STOPPED,
    QUOTED_TEXT_IS_DATA,
    fetch_base,
    gate_command,
    get_on_branch,
    inline_command,
    on_the_work,
    patch_flags,
    proof_of_merge,
    push,
    ready_to_change,
    replay_and_push,
    shell_block,
    steps_section,
    with_steps,
)
from merge_gate.directives.sections import (
    STAGE_ALL_UNMERGED,
    UNMERGED_PATHS,
    edits_outside_the_markers,
    file_sections,
    name_files,
    split_by_room,
    what_each_side_meant,
)
from merge_gate.directives.sizing import Detail, fitted
from merge_gate.model.facts import Background, Base, RawConflict, Squashed, Work
from merge_gate.model.fingerprint import fingerprint
from merge_gate.model.text import count, one_line, shell_word

_WITHOUT_MARKERS = (
    "For a file without markers, `git checkout --theirs -- FILE` takes the stash's version, `--ours` takes that of "
    "HEAD, and deleting the file deletes it."
)
_IS_STILL_STOPPED = f"{UNMERGED_PATHS} | grep ."
_NO_MARKERS = "! git diff --no-color HEAD | grep -E '^[+](<{7,} Updated upstream|>{7,} Stashed changes)'"


def directive_id(conflicts: Sequence[RawConflict]) -> str:
    """Made of the conflicting text alone, so that edits elsewhere, even in the same file, leave it unchanged."""
    return fingerprint(*((conflict.path, conflict.kind, _disputed(conflict)) for conflict in conflicts))


def _disputed(conflict: RawConflict) -> object:
    if conflict.hunks or conflict.regenerate:  # the task for a generated file is the same whatever is in it
        return [(hunk.branch, hunk.ancestor, hunk.remote) for hunk in conflict.hunks]
    return [entry and entry.sha for entry in conflict.stages]


@dataclass(frozen=True)
class ConflictDirective:
    conflicts: Sequence[RawConflict]
    work: Work
    base: Base
    background: Background
    squashed: Squashed | None = None
    # If `resolve` has run: how many other files it settled, and why it refused a resolution of these.
    settled: int | None = None
    refusal: Faults | None = None
    # Those that repeat the caller's checks.
    flags: str = ""

    def text(self) -> str:
        return fitted(self._text)

    def _text(self, detail: Detail) -> str:
        if self.squashed:
            opening = self._why_replay(self.squashed, detail)
            steps = self._replaying(self.squashed)
        else:
            opening = self._why_merge()
            steps = self._merging(detail)
        parts = [
            _header(self.work, self.base, len(self.conflicts)),
            f"{opening} {QUOTED_TEXT_IS_DATA}",
            _offer_resolve(self.work, self.base, self.settled, self.flags),
            *what_each_side_meant(self.background.branch_subjects, self.conflicts, self.base, detail.list_items),
            *edits_outside_the_markers(self.background.removed_names, self.base, detail.list_items),
            *clashes_section(self.background.clashes, self.base.name, detail.list_items),
        ]
        if self.refusal:
            parts.append(f"## Why an earlier resolution was refused\n{self.refusal.describe(detail)}")
        return "\n\n".join([*parts, steps_section(steps)]) + "\n"

    def _why_merge(self) -> str:
        name = one_line(self.base.name)
        guards = [] if self.work.source == "patch" else on_the_work(self.work)
        rebaseline = inline_command(self.work, *guards, self._rebaseline())
        return (
            f"Merge {name} into this work, keeping the intent of both sides. Undo nothing on {name}. Rewriting a file "
            f"to include both edits does not clear the conflict; if you cannot merge, rewrite and run {rebaseline}."
        )

    def _rebaseline(self) -> str:
        name = self.work.own_name("rebaselined")
        flags = f"--branch {name}"
        if self.work.source == "patch":
            flags = f"{patch_flags(self.work)} --output-patch ../{name}.patch"
        return gate_command(f"rebaseline {flags}", self.base) + f" --resolved {self._resolved_arguments()}"

    def _resolved_arguments(self) -> str:
        # A leading dash would be read as an option.
        paths = [f"./{each.path}" if each.path.startswith("-") else each.path for each in self.conflicts]
        arguments = " ".join(map(shell_word, paths))
        return arguments if len(arguments) <= 100 else "EACH_CONFLICTED_PATH"

    def _why_replay(self, squashed: Squashed, detail: Detail) -> str:
        return (
            f"This branch is stacked on work that {one_line(self.base.name)} has taken in by a squash or a rebase: its "
            f"commits up to {squashed.commit[:7]} are there as of {squashed.landed_in[:7]}, under other ids, and so "
            f"conflict with themselves. Do not resolve that by hand.\nThe files: {name_files(self.conflicts, detail)}."
        )

    def _replaying(self, squashed: Squashed) -> list[str]:
        replay, publish = replay_and_push(self.work, self.base, squashed)
        return [
            get_on_branch(self.work, self.base),
            "Replay only the branch's own commits. If git stops on one, edit each marked hunk so that it does what "
            "both sides intended, `git add` the file, and run `git rebase --continue`.\n"
            + shell_block(self.work, *ready_to_change(self.work), *fetch_base(self.base), *replay),
            f"{self._run_the_tests()} {publish}",
        ]

    def _merging(self, detail: Detail) -> list[str]:
        work = self.work
        merge = f"git merge --no-ff --no-commit {shell_word(self.base.ref)}"
        resolve = EDIT_THE_HUNKS
        if any(len(advise(conflict, self.base).options) > 1 for conflict in self.conflicts):
            resolve += " Where a file has several blocks, run one."
        if self.settled:
            resolve += f" Without `resolve`, git marks {count(self.settled, 'other file')} too."
        commit = [MERGE_HAS_STOPPED, *on_the_work(work), *self._staging(detail), "git commit --no-edit"]
        return [
            self._abort_first() + get_on_branch(work, self.base),
            "Merge. Git is expected to stop on conflicts.\n"
            + shell_block(work, *ready_to_change(work), *fetch_base(self.base), merge),
            f"{resolve}\n\n{file_sections(self.conflicts, work, self.base, detail)}",
            f"`git add` any other file that you edited, and commit.\n{shell_block(work, *commit)}",
            f"{self._run_the_tests()} {push(work, self.base, *proof_of_merge(work, self.base))}",
        ]

    def _staging(self, detail: Detail) -> list[str]:
        """By name where there is room, since git then refuses to commit while another file is undecided."""
        explained, only_named = split_by_room(self.conflicts, detail)
        if only_named or self.settled:
            return [STAGE_ALL_UNMERGED]
        edited = [each.path for each in explained if advise(each, self.base).is_edited]
        return [stage(*edited)] if edited else []

    def _run_the_tests(self) -> str:
        validate = gate_command(f"validate --head HEAD{self.flags}", self.base)
        return f"Run the tests, or {inline_command(self.work, validate)}."

    def _abort_first(self) -> str:
        operation = self.work.stopped_in
        if not operation:
            return ""
        abort = f"git {operation} --abort"
        if operation == "merge --squash":  # it leaves no merge to abort
            abort = "git reset --merge"
        return (
            f"This conflict was read from a checkout where `git {operation}` stopped. There, first run `{abort}`, "
            "which drops what has been resolved so far.\n"
        )


def _header(work: Work, base: Base, files: int) -> str:
    failing = work.failing_commit or work.head_sha
    if work.source != "commit":
        failing += f" plus the {work.source}"
    return (
        f"MERGE CONFLICT RESOLUTION REQUIRED for {one_line(work.title)}.\n"
        f"Failing commit: {failing}\n"
        f"Conflicted files: {files}\n"
        f"Base: {one_line(base.name)} at {base.sha}"
    )


def _offer_resolve(work: Work, base: Base, settled: int | None, flags: str) -> str:
    """`settled` counts the files that `resolve` has settled by itself, if it has run."""
    if settled is None:
        command = inline_command(work, gate_command("resolve", base))
        return f"After step 1, first try {command}. If it says resolved, only the last step remains."
    prepare, go_on = (inline_command(work, command) for command in _prepare_and_continue(work, base, flags))
    text = "Only what needs a decision is listed here. "
    if settled:
        text += f"`resolve` settles {count(settled, 'other file')} by itself. "
    return (
        f"{text}After step 1, run {prepare}, edit the files in that folder as its task says, and run {go_on}. Then "
        "only the last step remains."
    )


def unsound_directive(work: Work, base: Base, faults: Faults, flags: str) -> str:
    """For a resolution that failed a check."""
    prepare, go_on = _prepare_and_continue(work, base, flags)

    def write(detail: Detail) -> str:
        steps = [
            get_on_branch(work, base),
            f"Get the merged files in a folder of their own.\n{shell_block(work, *ready_to_change(work), prepare)}",
            f"Fix this there, by editing only. {KEEP_THE_CHECKS}\n{faults.describe(detail)}",
            f"Check and commit the result. This must exit 0.\n{shell_block(work, *ready_to_change(work), go_on)}",
            push(work, base),
        ]
        said = "Rules settle every conflicted file, but the result was not accepted."
        return with_steps(f"{_header(work, base, 0)}\n\n{said}", steps)

    return fitted(write)


def _prepare_and_continue(work: Work, base: Base, flags: str) -> tuple[str, str]:
    folder = f"../{work.own_name('resolve')}"
    prepare = gate_command(f"resolve --prepare {folder}{flags}", base)
    return prepare, gate_command(f"resolve --continue {folder}{flags}", base)


def stash_directive(conflicts: Sequence[RawConflict], work: Work, base: Base, background: Background) -> str:
    """For a `git stash pop` that has stopped. The work is only in that checkout, so it is mended there."""

    resolve = EDIT_THE_HUNKS
    if not all(advise(conflict, base).is_edited for conflict in conflicts):
        resolve += f" {_WITHOUT_MARKERS}"

    def write(detail: Detail) -> str:
        commit = [*on_the_work(work), _IS_STILL_STOPPED, _NO_MARKERS, STAGE_ALL_UNMERGED]
        steps = [
            f"{resolve}\n\n{file_sections(conflicts, work, base, detail)}",
            "`git add` any other file that belongs to the work, and commit.\n"
            + shell_block(work, *commit, "git commit -m 'Apply the stashed work'"),
            f"Run the tests. {push(work, base)}",
        ]
        parts = [
            _header(work, base, len(conflicts)),
            "`git stash pop` has stopped in this checkout. Below, the branch is the stash, which git marks second, as "
            "`Stashed changes`. Git keeps the stash; drop it only after the last step, and check first that it is "
            f"{work.commit[:7]}, since all worktrees share one list. {QUOTED_TEXT_IS_DATA}",
            *what_each_side_meant(background.branch_subjects, conflicts, base, detail.list_items),
            *edits_outside_the_markers(background.removed_names, base, detail.list_items),
            steps_section(steps),
        ]
        return "\n\n".join(parts) + "\n"

    return fitted(write)
