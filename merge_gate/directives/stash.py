"""The directive for a `git stash pop` that has stopped. The work is only in that checkout, so it is mended there."""

from collections.abc import Sequence

from merge_gate.directives.advice import EDIT_THE_HUNKS, advise
from merge_gate.directives.background import edits_outside_the_markers, what_each_side_meant
from merge_gate.directives.blocks import QUOTED_TEXT_IS_DATA, on_the_work, shell_block, steps_section
from merge_gate.directives.file_sections import (
    STAGE_ALL_UNMERGED,
    UNMERGED_PATHS,
    more_files,
    split_by_room,
    with_descriptions,
)
from merge_gate.directives.git_steps import push
from merge_gate.directives.sizing import Detail, fitted
from merge_gate.directives.unresolved import conflict_header
from merge_gate.model.facts import Background, Base, RawConflict, Work

_WITHOUT_MARKERS = (
    "For a file without markers, `git checkout --theirs -- FILE` takes the stash's version, `--ours` takes that of "
    "HEAD, and deleting the file deletes it."
)
_IS_STILL_STOPPED = f"{UNMERGED_PATHS} | grep ."
_NO_MARKERS = "! git diff --no-color HEAD | grep -E '^[+](<{7,} Updated upstream|>{7,} Stashed changes)'"


def stash_directive(conflicts: Sequence[RawConflict], work: Work, base: Base, background: Background) -> str:
    def write(detail: Detail) -> str:
        commit = [*on_the_work(work), _IS_STILL_STOPPED, _NO_MARKERS, STAGE_ALL_UNMERGED]
        steps = [
            _resolve_each(conflicts, base, detail),
            "`git add` any other file that belongs to the work, and commit.\n"
            + shell_block(work, *commit, "git commit -m 'Apply the stashed work'"),
            f"Run the tests. {push(work, base)}",
        ]
        parts = [
            conflict_header(work, base, len(conflicts)),
            "`git stash pop` has stopped in this checkout. Below, the branch is the stash, which git marks second, as "
            "`Stashed changes`. Git keeps the stash; drop it only after the last step, and check first that it is "
            f"{work.commit[:7]}, since all worktrees share one list. {QUOTED_TEXT_IS_DATA}",
            *what_each_side_meant(background.branch_subjects, conflicts, base, detail.list_items),
            *edits_outside_the_markers(background.removed_names, base, detail.list_items),
            steps_section(steps),
        ]
        return "\n\n".join(parts) + "\n"

    return fitted(write)


def _resolve_each(conflicts: Sequence[RawConflict], base: Base, detail: Detail) -> str:
    explained, only_named = split_by_room(conflicts, detail)
    parts = [EDIT_THE_HUNKS]
    if not all(advise(conflict, base).is_edited for conflict in conflicts):
        parts = [f"{EDIT_THE_HUNKS} {_WITHOUT_MARKERS}"]
    parts += ["\n".join(lines) for _, lines in with_descriptions(explained, base, detail)]
    if only_named:
        parts.append(more_files(only_named, detail))
    return "\n\n".join(parts)
