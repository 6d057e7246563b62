"""Which merges the rules would settle, so that nobody has to act on them. It runs no generator, and builds no tree."""

from collections.abc import Sequence

from merge_gate.adapters.git.output import TreeMerge
from merge_gate.conflicts.generated import with_regenerate_commands
from merge_gate.landing.assess.survey import Survey
from merge_gate.landing.change import Change
from merge_gate.model.config import Config
from merge_gate.model.conflict import Kind
from merge_gate.model.facts import Clash, RawConflict, Stages
from merge_gate.repository.workspace import Workspace
from merge_gate.resolving.clearing import moved_entries, to_regenerate, why_not_regenerate
from merge_gate.resolving.draft import FileToSettle, run_rules
from merge_gate.resolving.rules.driver import Settled

# Their versions are all in memory at once.
_FILES_AT_ONCE = 500


def settled_by_rule(
    workspace: Workspace, surveyed: Survey, merges: Sequence[tuple[Change, str, TreeMerge]]
) -> list[bool]:
    """Each is a change, the commit that it was merged into, and that merge, whose first side is that commit."""
    config, faults = workspace.read_config(surveyed.base.sha)
    settled = [not faults and (merged.is_clean or bool(merged.unmerged)) for _, _, merged in merges]
    files = []
    for place, (change, onto, merged) in enumerate(merges):
        sides = [(change.ancestors[0], change.planned_commit), (change.ancestors[0], onto)]
        for number, conflict in enumerate(_for_the_rules(config, surveyed, change, merged)):
            files.append((number, place, FileToSettle(conflict, conflict.stages, sides)))
    # Every merge's first file comes first. Most are left, and then the merge's other files need no look.
    files.sort(key=lambda file: file[0])
    for start in range(0, len(files), _FILES_AT_ONCE):
        wanted = [(place, file) for _, place, file in files[start : start + _FILES_AT_ONCE] if settled[place]]
        # A trial of a pair keeps no object, so a version that git itself made for it is gone.
        present = workspace.scratch.objects.find([each.sha for _, file in wanted for each in file.versions if each])
        for place, file in wanted:
            settled[place] &= all(each.sha in present for each in file.versions if each)
        wanted = [(place, file) for place, file in wanted if settled[place]]
        results = run_rules(workspace.scratch, [file for _, file in wanted], config.resolve)
        for (place, _), result in zip(wanted, results, strict=True):
            settled[place] = settled[place] and isinstance(result(), Settled)
    return settled


def cleared_by_rule(workspace: Workspace, surveyed: Survey, change: Change, clashes: Sequence[Clash]) -> bool:
    """Whether rules and regeneration would clear all of these clashes of the change."""
    if not clashes:
        return True
    scratch = workspace.scratch
    config, faults = workspace.read_config(surveyed.base.sha)
    touched = [each.path for each in change.diff]
    generated = to_regenerate(scratch, clashes, clashes[0].sides.base, config)
    cleared = {each.path for each in generated if not why_not_regenerate(config, each.path, touched)}
    if faults or any(clash.kind != "release" and clash.on_branch.path not in cleared for clash in clashes):
        return False
    cleared.update(clash.on_branch.path for clash in moved_entries(scratch, clashes, config))
    return all(clash.on_branch.path in cleared for clash in clashes)


def _for_the_rules(config: Config, surveyed: Survey, change: Change, merged: TreeMerge) -> list[RawConflict]:
    """The conflicts, without those that would be regenerated."""
    conflicts = []
    for path, (ancestor, on_base, on_branch) in merged.unmerged.items():
        kind: Kind = "content" if on_base and on_branch else "modify/delete"
        stages = Stages(ancestor, on_branch, on_base)
        is_union = path in surveyed.rules.union_paths
        conflicts.append(RawConflict(path, kind, stages, on_branch, on_base, merges_by_union=is_union))
    touched = [each.path for each in change.diff]
    conflicts = with_regenerate_commands(conflicts, config.conflicts.regenerate)
    return [each for each in conflicts if not each.regenerate or why_not_regenerate(config, each.path, touched)]
