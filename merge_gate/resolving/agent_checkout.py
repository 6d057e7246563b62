"""The checkout that an agent edits, and what is read back from it.

In its file of choices the agent decides what it cannot decide by editing: a deletion, a binary, a link, a submodule.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from merge_gate.adapters.git.plain_checkout import LINK, Found, list_new_files, read_files, write_plain_checkout
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.adapters.git.trees import edit_tree, list_files, write_files
from merge_gate.directives.agent_task import CHOICES_FILE, OWN_FOLDER
from merge_gate.model.errors import invalid_input
from merge_gate.model.facts import Entry
from merge_gate.model.text import one_line
from merge_gate.resolving.clash_edits import find_new_names, is_numbered_in, renumbered_folders
from merge_gate.resolving.draft import Draft, ToDecide


@dataclass(frozen=True)
class Edited:
    tree: str
    # Each path that differs from what the agent was given; None for one that is gone.
    edits: Mapping[str, Entry | None]
    # The conflicts, by path, that were decided in the file of choices.
    chosen: set[str]
    # Where conflicted files were moved to, unchanged.
    new_names: set[str]
    # New files that are no part of the result.
    left_out: list[str]
    # Every file as the agent was given it, and as it is in `tree`.
    given: Mapping[str, Entry]
    files: Mapping[str, Entry]
    # The new name of each file that was renumbered to clear a clash.
    renumbered: Mapping[str, str]


def write_agent_checkout(scratch: Scratch, draft: Draft, root: Path) -> None:
    if OWN_FOLDER in scratch.objects.list_folder(draft.tree):
        raise invalid_input(f"{OWN_FOLDER} is tracked, but merge-gate needs that name.", "Remove it from the branch.")
    write_plain_checkout(scratch, draft.tree, root, ignored=OWN_FOLDER)
    (root / OWN_FOLDER).mkdir()
    if choices := [f"? {one_line(each.conflict.path)}\n" for each in draft.decisions if each.needs_choice]:
        (root / CHOICES_FILE).write_text("".join(choices), encoding="utf-8")


def read_own_file(root: Path, path: str) -> bytes:
    """Empty if it is gone, or has become a link."""
    return b"".join(found.content for found in read_files(root, [path]) if found.mode != LINK)


def read_back(scratch: Scratch, draft: Draft, root: Path) -> Edited:
    decisions = draft.decisions
    given = list_files(scratch, draft.tree)
    generated = {conflict.path for conflict in draft.generated}
    tracked = {path for path, entry in given.items() if entry.type_name != "submodule" and path not in generated}
    new = [path for path in list_new_files(scratch, draft.tree, root) if not path.startswith(f"{OWN_FOLDER}/")]
    named = {path for decision in decisions for path in decision.paths}
    named |= {path for path in new if not path.endswith("/") and any(each.names(path) for each in decisions)}
    folders = renumbered_folders(draft.clashes)
    numbered = {path for path in new if not path.endswith("/") and is_numbered_in(path, folders)}
    named |= numbered
    gone = set(tracked)
    changed = {}
    for found in read_files(root, tracked | (named - given.keys())):
        gone.discard(found.path)
        entry = Entry(_mode(found, given.get(found.path), decisions), scratch.blob_id(found.content))
        if entry != given.get(found.path):
            changed[found.path] = (entry.mode, found.content)
    edits: dict[str, Entry | None] = {**dict.fromkeys(gone), **write_files(scratch, changed)}
    unnamed = [path for path in new if path not in named]
    moved = [given[path] for path in gone if any(decision.names(path) for decision in decisions)]
    new_names = _new_names(scratch, root, unnamed, moved)
    edits |= new_names
    chosen = set()
    choices = read_own_file(root, CHOICES_FILE)
    for decision in decisions:
        if choice := _read_choice(choices, decision):
            edits |= _edits_for(choice, decision)
            chosen.add(decision.conflict.path)
    left_out = [path for path in unnamed if path not in edits]
    tree = edit_tree(scratch, draft.tree, edits)
    files = list_files(scratch, tree)
    renumbered = find_new_names(
        {path: given[path] for path in sorted(gone) if is_numbered_in(path, folders)},
        {path: files[path] for path in sorted(numbered) if path in files},
    )
    return Edited(tree, edits, chosen, set(new_names), left_out, given, files, renumbered)


def _mode(found: Found, given: Entry | None, decisions: Sequence[ToDecide]) -> str:
    """An editor or an archive may drop the executable bit, so it counts only where the conflict is about it."""
    if found.mode == LINK or not (given and given.is_file):
        return found.mode
    for decision in decisions:
        if decision.conflict.path == found.path and decision.versions.disputes_the_mode:
            return found.mode
    return given.mode


def _new_names(scratch: Scratch, root: Path, new: Sequence[str], moved: Sequence[Entry]) -> dict[str, Entry]:
    """A conflicted file that was moved, and not changed, is known by its content."""
    if not moved:
        return {}
    by_content = {entry.sha: entry for entry in moved}
    found = ((file.path, scratch.blob_id(file.content)) for file in read_files(root, new))
    return {path: by_content[sha] for path, sha in found if sha in by_content}


def _read_choice(text: bytes, decision: ToDecide) -> str | None:
    """`branch`, `base` or `keep`; None while there is none that fits this conflict."""
    path = re.escape(one_line(decision.conflict.path))
    found = re.search(rf"(?m)^\W*((?i:branch|base|keep))[^\w\n]*?[ \t]{path}\s*$", text.decode(errors="replace"))
    if not (found and decision.needs_choice):
        return None
    choice = found[1].lower()
    if decision.conflict.kind == "directory-rename" and choice != "keep":
        return None
    return choice


def _edits_for(choice: str, decision: ToDecide) -> dict[str, Entry | None]:
    conflict = decision.conflict
    if choice == "keep":
        return {}
    if conflict.kind == "rename/rename":  # both names hold the merged content
        unwanted = conflict.base_path if choice == "branch" else conflict.branch_path
        return {unwanted: None} if unwanted else {}
    chosen = decision.versions.branch if choice == "branch" else decision.versions.remote
    return dict.fromkeys(decision.set_aside) | {conflict.path: chosen}
