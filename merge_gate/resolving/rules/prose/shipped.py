"""The guard that no rule puts an entry into a release that was made without it."""

from merge_gate.resolving.rules.text import Merged, TextConflict, with_side
from merge_gate.syntax.prose.outline import Block
from merge_gate.syntax.prose.releases import late_entries, made_releases


def has_late_entries(conflict: TextConflict, merged: str) -> bool:
    return bool(late_entries(conflict.path, *conflict.versions, merged))


def keeps_releases(conflict: TextConflict, merged: Merged) -> bool:
    """No release gains a line that it lacked on the side that made it. Where both made it, the base's is the one."""
    if not conflict.prose.is_changelog:
        return True
    branch, ancestor, remote = map(conflict.prose.outline, conflict.versions)
    by_remote = made_releases(ancestor, remote)
    by_branch = made_releases(ancestor, branch)
    by_branch = {key: release for key, release in by_branch.items() if key not in by_remote}
    for side, made in (("remote", by_remote), ("branch", by_branch)):
        if not made:
            continue
        for block in conflict.prose.outline(with_side(merged, side)).walk():
            if block.key in made and not _lines_of(block) <= _lines_of(made[block.key]):
                return False
    return True


def _lines_of(release: Block) -> set[str]:
    return {line.strip() for child in release.children for line in child.content.split("\n")} - {""}
