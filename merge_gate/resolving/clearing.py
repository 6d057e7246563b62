"""The clashes that need no agent: a changelog's entry is moved, and a generated file is made anew."""

from collections.abc import Mapping, Sequence

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import edit_tree, write_files
from merge_gate.conflicts.clashes.sides import entry_at
from merge_gate.conflicts.generated import with_regenerate_commands
from merge_gate.conflicts.hunks import hunks_of, merge_texts, take_side
from merge_gate.model.config import Config
from merge_gate.model.facts import Clash, RawConflict
from merge_gate.resolving.draft import FileToSettle, run_rules
from merge_gate.resolving.rules.driver import Settled


def to_regenerate(scratch: Scratch, clashes: Sequence[Clash], base: str, config: Config) -> list[RawConflict]:
    """The generated files that have a double, each as if git had stopped on it."""
    conflicts = {}
    for clash in clashes:
        path = clash.on_branch.path
        if clash.is_a_double and clash.versions.branch and (on_base := entry_at(scratch, base, path)):
            # The clash may be from an earlier merge, and the base's version newer by now.
            stages = clash.versions._replace(remote=on_base)
            conflicts[path] = RawConflict(path, "content", stages, stages.branch, on_base)
    with_commands = with_regenerate_commands(list(conflicts.values()), config.conflicts.regenerate)
    return [conflict for conflict in with_commands if conflict.regenerate]


def moved_entries(scratch: Scratch, clashes: Sequence[Clash], config: Config) -> dict[Clash, Settled]:
    """For one clash of each changelog that the rules can put right, the file as that merge should have left it."""
    first_in_file = {clash.on_branch.path: clash for clash in reversed(clashes) if clash.kind == "release"}
    files = []
    for path, clash in first_in_file.items():
        ancestor, branch, base = clash.sides
        conflict = RawConflict(path, "content", clash.versions, clash.versions.branch, clash.versions.remote)
        files.append(FileToSettle(conflict, clash.versions, [(ancestor, branch), (ancestor, base)]))
    results = [run() for run in run_rules(scratch, files, config.resolve)] if files else []
    paired = zip(first_in_file.values(), results, strict=True)
    return {clash: result for clash, result in paired if isinstance(result, Settled)}


def with_moved_entries(
    scratch: Scratch, tree: str, moved: Mapping[Clash, Settled]
) -> tuple[str, dict[str, tuple[str, ...]]]:
    """The new tree, and for each path the rules that changed it."""
    written = {}
    rules = {}
    for clash, settled in moved.items():
        path = clash.on_branch.path
        now = entry_at(scratch, tree, path)
        assert now
        # If the branch merged the base earlier, either side may have edited the file since.
        (as_git_merged,) = merge_texts(scratch, [clash.versions])
        (pieces,) = merge_texts(scratch, [(take_side(as_git_merged, "branch").text, now, settled.content)])
        if not hunks_of(pieces):
            written[path] = (now.mode, take_side(pieces, "branch").text)
            rules[path] = settled.rules
    return edit_tree(scratch, tree, write_files(scratch, written)) if written else tree, rules
