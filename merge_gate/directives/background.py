"""The parts of a directive, and of an agent's task, that say what git does not show."""

from collections.abc import Sequence

from merge_gate.model.facts import Base, RawConflict, RemovedName
from merge_gate.model.text import count, one_line, shorten, some_of


def what_each_side_meant(subjects: Sequence[str], conflicts: Sequence[RawConflict], base: Base, most: int) -> list[str]:
    causes = {cause.sha: cause for conflict in conflicts for cause in conflict.causes}.values()
    on_base = [f"{cause.short_name}: {cause.title}" for cause in causes]
    lines = []
    for side, commits in (("The branch", subjects), (one_line(base.name), on_base)):
        if commits:
            lines += [f"{side}:", *_listed(commits, most, "more commit", 100)]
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
        *_listed(uses, most * 2, "more name", 400),
    ]
    return ["\n".join(lines)]


def _describe_uses(name: RemovedName, base: Base) -> str:
    places = some_of((f"{use.path}:{use.line}" for use in name.uses), 5)
    remover = base.name if name.removed_by == "base" else "the branch"
    if name.is_module:
        return f"{places}: imports `{name.name}`, but {remover} removed or moved {name.path}"
    return f"{places}: uses `{name.name}`, which {remover} removed from {name.path}"


def _listed(items: Sequence[str], most: int, what_else: str, longest: int) -> list[str]:
    lines = [f"- {one_line(shorten(item, longest))}" for item in items[:most]]
    if len(items) > most:
        lines.append(f"- and {count(len(items) - most, what_else)}")
    return lines
