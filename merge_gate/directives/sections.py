"""The sections that describe a conflict: what each side meant, each file and its hunks, and what git does not mark."""

from collections.abc import Sequence

from merge_gate.directives.advice import EDIT_THE_HUNKS, advise
from merge_gate.directives.git_steps import MERGE_HAS_STOPPED, shell_block
from merge_gate.directives.sizing import Detail
from merge_gate.model.facts import Base, RawConflict, RawHunk, RemovedName, Work
from merge_gate.model.text import count, one_line, shorten, some_of
from merge_gate.render.quoting import fenced, inline_code, printable_lines

UNMERGED_PATHS = "git diff --name-only --diff-filter=U"
STAGE_ALL_UNMERGED = f"{UNMERGED_PATHS} -z | xargs -0r git --literal-pathspecs add -u --sparse --"


def what_each_side_meant(subjects: Sequence[str], conflicts: Sequence[RawConflict], base: Base, most: int) -> list[str]:
    causes = {cause.sha: cause for conflict in conflicts for cause in conflict.causes}.values()
    on_base = [f"{cause.short_name}: {cause.title}" for cause in causes]
    lines = []
    for side, commits in (("The branch", subjects), (one_line(base.name), on_base)):
        if commits:
            lines += [f"{side}:", *listed(commits, most, "more commit", 100)]
    if not lines:
        return []
    return ["\n".join(["## What each side meant", *lines])]


def edits_outside_the_markers(names: Sequence[RemovedName], base: Base, most: int) -> list[str]:
    if not names:
        return []
    uses = [_describe_uses(name, base) for name in names]
    lines = [
        "## Edits outside the markers",
        "Git merges these lines, but they use a name that the other side removed or renamed. Change each to what "
        "replaced the name. Line numbers count the markers.",
        *listed(uses, most * 2, "more name", 400),
    ]
    return ["\n".join(lines)]


def _describe_uses(name: RemovedName, base: Base) -> str:
    places = some_of((f"{use.path}:{use.line}" for use in name.uses), 5)
    remover = base.name if name.removed_by == "base" else "the branch"
    verb = "imports" if name.is_module else "uses"
    return f"{places}: {verb} `{name.name}`, but {name.what_happened(remover)}"


def listed(items: Sequence[str], most: int, what_else: str, longest: int) -> list[str]:
    lines = [f"- {one_line(shorten(item, longest))}" for item in items[:most]]
    if len(items) > most:
        lines.append(f"- and {count(len(items) - most, what_else)}")
    return lines


def split_by_room(conflicts: Sequence[RawConflict], detail: Detail) -> tuple[list[RawConflict], list[RawConflict]]:
    """Those to explain and those only to name, one for each decision. Generated files come after their sources."""
    decisions = {_decided_path(conflict): conflict for conflict in conflicts}
    ordered = sorted(decisions.values(), key=lambda conflict: bool(conflict.regenerate))
    chosen = {conflict.path for conflict in _examples_first(ordered)[: detail.files_explained]}
    explained = [conflict for conflict in ordered if conflict.path in chosen]
    return explained, [conflict for conflict in ordered if conflict.path not in chosen]


def file_sections(conflicts: Sequence[RawConflict], work: Work, base: Base, detail: Detail) -> str:
    """The first files that have hunks show them too."""
    explained, only_named = split_by_room(conflicts, detail)
    excerpts_left = detail.files_with_hunks
    sections = []
    for conflict in explained:
        advice = advise(conflict, base)
        lines = [one_line(f"### {_decided_path(conflict)} ({conflict.kind})"), one_line(advice.reason)]
        if advice.instruction != EDIT_THE_HUNKS:  # the step says that once, for all files
            lines.append(one_line(advice.instruction))
        if conflict.marked and excerpts_left:
            lines += _excerpt(conflict, base, detail)
            excerpts_left -= 1
        if work.source != "stash":  # these commands need a stopped merge
            for option in advice.options:
                lines += [f"{one_line(option.label)}:", shell_block(work, MERGE_HAS_STOPPED, *option.commands)]
        sections.append("\n".join(lines))
    if only_named:
        sections.append(_more_files(only_named, detail))
    return "\n\n".join(sections)


def _more_files(conflicts: Sequence[RawConflict], detail: Detail) -> str:
    return (
        f"### {count(len(conflicts), 'more file')}\nCut for length. Resolve each like a file of its kind. "
        f"{inline_code(UNMERGED_PATHS)} lists what is left.\n{name_files(conflicts, detail)}"
    )


def name_files(conflicts: Sequence[RawConflict], detail: Detail) -> str:
    return one_line(some_of((conflict.path for conflict in conflicts), detail.files_named))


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


def _excerpt(conflict: RawConflict, base: Base, detail: Detail) -> list[str]:
    shown = conflict.marked[: detail.hunks_per_file]
    parts = []
    for hunk in shown:
        sides = fenced(_with_ancestor(hunk, base, detail.side_bytes), "text")
        parts.append(f"Line {hunk.in_branch.start + 1}:\n{sides}")
    if len(conflict.marked) > len(shown):
        parts.append(f"And {count(len(conflict.marked) - len(shown), 'more hunk')}.")
    return parts


def _with_ancestor(hunk: RawHunk, base: Base, room: int) -> str:
    lines = [
        "<<<<<<< branch",
        *_first_lines(hunk.branch, room),
        "||||||| ancestor",
        *_first_lines(hunk.ancestor, room),
        "=======",
        *_first_lines(hunk.remote, room),
        f">>>>>>> {one_line(base.name)}",
    ]
    return "\n".join(lines)


def _first_lines(side: bytes, room: int) -> list[str]:
    """Whole lines. Each side has its own room, so that a long one cannot push another out."""
    if not side:
        return []
    lines = side.removesuffix(b"\n").split(b"\n")
    kept: list[str] = []
    for line in lines:
        room -= len(line) + 1
        if room < 0 and kept:
            break
        # Only a first line can be longer than the room. A minified file has nothing shorter.
        kept.append(printable_lines(shorten(line[:4000].decode(errors="replace"), 500)))
    if len(kept) < len(lines):
        kept.append(f"[{count(len(lines) - len(kept), 'more line')}]")
    return kept


def markers(hunk: RawHunk, base: Base) -> bytes:
    """The whole hunk, without the ancestor."""
    branch = _with_final_newline(hunk.branch)
    remote = _with_final_newline(hunk.remote)
    return b"<<<<<<< branch\n%s=======\n%s>>>>>>> %s\n" % (branch, remote, one_line(base.name).encode())


def _with_final_newline(side: bytes) -> bytes:
    if side and not side.endswith(b"\n"):
        return side + b"\n"
    return side
