"""Which rules apply to prose, and the check that none puts an entry into a release that was made without it."""

import re

from merge_gate.resolving.rules.kept_lines import count_lines
from merge_gate.resolving.rules.prose.list_entries import list_entries
from merge_gate.resolving.rules.prose.rivals import why_entries_are_rivals
from merge_gate.resolving.rules.text import FileKind, Merged, TextConflict, with_side
from merge_gate.syntax.prose.outline import ENTRIES, HEADINGS, Block, Kind
from merge_gate.syntax.prose.releases import NOT_YET, is_open, late_entries, made_releases, title_with_date

_MOST_WORDS_IN_A_TITLE = 5
_MOST_WORDS_WITH_A_NUMBER = 16


def _keeps_releases(conflict: TextConflict, merged: Merged) -> bool:
    """No release gains a line that it lacked on the side that made it. Where both made it, the base's is the one."""
    if not conflict.prose.is_changelog:
        return True
    for text in {with_side(merged, "branch"), with_side(merged, "remote")}:
        if late_entries(conflict.path, *conflict.versions, text) or _may_stand_under_a_new_title(conflict, text):
            return False
    branch, ancestor, remote = conflict.outlines
    by_remote = made_releases(ancestor, remote)
    by_branch = made_releases(ancestor, branch)
    by_branch = {key: release for key, release in by_branch.items() if key not in by_remote}
    for side, made in (("remote", by_remote), ("branch", by_branch)):
        if not made:
            continue
        for block in conflict.prose.outline(with_side(merged, side)).releases:
            if block.key in made and not _lines_of(block) <= _lines_of(made[block.key]):
                return False
    return True


def _may_stand_under_a_new_title(conflict: TextConflict, merged: str) -> bool:
    """Whether one side's entry stands below a line of the other's that may head a release, in a style that we lack."""
    branch, ancestor, remote = (outline.texts for outline in conflict.outlines)
    outline = conflict.prose.outline(merged)
    only_branch, only_remote = branch - remote - ancestor, remote - branch - ancestor
    return _falls_under(outline, only_branch, only_remote) or _falls_under(outline, only_remote, only_branch)


def _falls_under(parent: Block, entries: set[str], titles: set[str], *, is_in_release: bool = False) -> bool:
    is_below_a_title = False
    for block in parent.children:
        is_title = block.text in titles and _may_be_a_title(block, is_in_release)
        if block.kind is Kind.RELEASE:
            is_below_a_title = False
        elif (is_title or is_below_a_title) and any(
            each.kind in ENTRIES and each.text in entries for each in block.walk()
        ):
            return True
        # A heading or a bullet holds what it heads. Other lines head all that follows.
        is_below_a_title |= is_title and block.kind is Kind.TEXT
        if _falls_under(block, entries, titles, is_in_release=is_in_release or block.kind is Kind.RELEASE):
            return True
    return False


def _may_be_a_title(block: Block, is_in_release: bool) -> bool:
    line = block.text.split("\n")[0].strip()
    if NOT_YET.search(line):
        return False
    words = len(re.findall(r"[^\W\d_]+", line))
    has_number = bool(re.search(r"\d", line))
    if block.kind in HEADINGS:
        return has_number or not is_in_release
    if block.kind in ENTRIES:
        return bool(block.children) and (has_number or not is_in_release) and words <= _MOST_WORDS_IN_A_TITLE
    if has_number:
        return words <= _MOST_WORDS_WITH_A_NUMBER
    return words <= _MOST_WORDS_IN_A_TITLE and not line.endswith(".")


def _lines_of(release: Block) -> set[str]:
    return {line.strip() for child in release.children for line in child.content.split("\n")} - {""}


def _heading_lines(conflict: TextConflict) -> set[str]:
    """Entries that stay unreleased take a copy of their headings along."""
    if not conflict.prose.is_changelog:
        return set()
    branch, _, remote = conflict.outlines
    headings = [block.text for side in (branch, remote) for block in side.walk() if block.kind in HEADINGS]
    dates = [title_with_date(release) for release in (*branch.releases, *remote.releases) if is_open(release)]
    return set(count_lines("".join(headings + dates)))


def _as_requirements(conflict: TextConflict) -> Merged | None:
    """A file such as `requirements/changelog.txt` is prose only by its name."""
    if not conflict.path.endswith(".txt"):
        return None
    from merge_gate.resolving.rules.data.kind import keyed_entries

    return keyed_entries(conflict)


PROSE = FileKind(
    {"list-entries": list_entries, "keyed-entries": _as_requirements},
    why_entries_are_rivals,
    _keeps_releases,
    _heading_lines,
)
