"""Which clashes and generated files need no agent. It runs no command, so `scan` asks it too."""

import shutil
from collections.abc import Iterable, Sequence

from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.clashes.sides import entry_at
from merge_gate.conflicts.generated import has_source_among, is_lock_file, lock_program, with_regenerate_commands
from merge_gate.model.config import Config, path_matcher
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


def why_never_regenerated(config: Config, path: str, touched: Iterable[str]) -> str | None:
    """Why no machine would. `touched` are the paths that the branch changed."""
    if path_matcher(config.resolve.never)(path):
        return "The config's `never` names it."
    if is_lock_file(path) and not has_source_among(path, touched):
        return "The branch changed this lock and no manifest, so regenerating it would lose that change."
    return None


def why_not_regenerate(config: Config, path: str, touched: Iterable[str]) -> str | None:
    """Why this machine would not, as far as that shows without running the generator."""
    if why := why_never_regenerated(config, path, touched):
        return why
    is_configured = path_matcher(list(config.conflicts.regenerate))(path)
    if not is_configured and not shutil.which(lock_program(path)):
        return f"Regenerating it needs {lock_program(path)}, which is not installed here."
    return None
