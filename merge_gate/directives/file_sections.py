"""The part of a conflict's directive that goes through the files."""

from collections.abc import Iterator, Sequence

from merge_gate.directives.advice import EDIT_THE_HUNKS, advise
from merge_gate.directives.blocks import MERGE_HAS_STOPPED, shell_block
from merge_gate.directives.excerpts import excerpt
from merge_gate.directives.sizing import Detail
from merge_gate.model.facts import Base, RawConflict, Work
from merge_gate.model.text import count, one_line, some_of
from merge_gate.render.quoting import inline_code

UNMERGED_PATHS = "git diff --name-only --diff-filter=U"
STAGE_ALL_UNMERGED = f"{UNMERGED_PATHS} -z | xargs -0r git --literal-pathspecs add -u --sparse --"


def split_by_room(conflicts: Sequence[RawConflict], detail: Detail) -> tuple[list[RawConflict], list[RawConflict]]:
    """Those to explain and those only to name, one for each decision. Generated files come after their sources."""
    decisions = {_decided_path(conflict): conflict for conflict in conflicts}
    ordered = sorted(decisions.values(), key=lambda conflict: bool(conflict.regenerate))
    chosen = {conflict.path for conflict in _examples_first(ordered)[: detail.files_explained]}
    explained = [conflict for conflict in ordered if conflict.path in chosen]
    return explained, [conflict for conflict in ordered if conflict.path not in chosen]


def file_sections(conflicts: Sequence[RawConflict], work: Work, base: Base, detail: Detail) -> str:
    explained, only_named = split_by_room(conflicts, detail)
    sections = []
    for conflict, lines in with_descriptions(explained, base, detail):
        sections.append("\n".join([*lines, *_options(conflict, work, base)]))
    if only_named:
        sections.append(more_files(only_named, detail))
    return "\n\n".join(sections)


def with_descriptions(
    conflicts: Sequence[RawConflict], base: Base, detail: Detail
) -> Iterator[tuple[RawConflict, list[str]]]:
    """The first files that have hunks show them too."""
    excerpts_left = detail.files_with_hunks
    for conflict in conflicts:
        lines = _description(conflict, base)
        if conflict.marked and excerpts_left:
            lines += excerpt(conflict, base, detail)
            excerpts_left -= 1
        yield conflict, lines


def _description(conflict: RawConflict, base: Base) -> list[str]:
    advice = advise(conflict, base)
    lines = [f"### {_decided_path(conflict)} ({conflict.kind})", advice.reason]
    if advice.instruction != EDIT_THE_HUNKS:  # the step says that once, for all files
        lines.append(advice.instruction)
    return [one_line(line) for line in lines]


def more_files(conflicts: Sequence[RawConflict], detail: Detail) -> str:
    return (
        f"### {count(len(conflicts), 'more file')}\nCut for length. Resolve each like a file of its kind. "
        f"{inline_code(UNMERGED_PATHS)} lists what is left.\n{name_files(conflicts, detail)}"
    )


def name_files(conflicts: Sequence[RawConflict], detail: Detail) -> str:
    return one_line(some_of((conflict.path for conflict in conflicts), detail.files_named))


def _options(conflict: RawConflict, work: Work, base: Base) -> list[str]:
    return [
        f"{one_line(option.label)}:\n{shell_block(work, MERGE_HAS_STOPPED, *option.commands)}"
        for option in advise(conflict, base).options
    ]


def _decided_path(conflict: RawConflict) -> str:
    """The three paths of a rename/rename are one decision, which goes by the old name."""
    if conflict.kind == "rename/rename" and conflict.old_path:
        return conflict.old_path
    return conflict.path


def _examples_first(conflicts: Sequence[RawConflict]) -> list[RawConflict]:
    """The first of each kind leads, so that files which are cut for length have an example to follow."""
    first_of_kind: dict[tuple[str, bool], str] = {}
    for conflict in conflicts:
        first_of_kind.setdefault((conflict.kind, bool(conflict.regenerate)), conflict.path)
    examples = set(first_of_kind.values())
    return sorted(conflicts, key=lambda conflict: conflict.path not in examples)
