"""For each kind of conflict: which side did what, what to do, and the commands that do it.

Those are for the stopped merge. Run at any other time, none overwrites or removes an unsaved edit.
"""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from merge_gate.directives.git_steps import base_ref
from merge_gate.model.conflict import CausingCommit
from merge_gate.model.facts import Base, FileRemoval, RawConflict
from merge_gate.model.text import shell_word, shorten, some_of
from merge_gate.render.quoting import git_on_paths

EDIT_THE_HUNKS = "Edit each marked hunk so that it does what both sides intended, and remove the markers."
_UNION = "It is marked merge=union, which GitHub ignores. A local merge keeps both sides' lines: check their order."


class Advice(NamedTuple):
    reason: str
    instruction: str
    # Commands by their label, of which one is to be run.
    options: Mapping[str, list[str]] = {}
    # True where editing the marked file is all that there is to do.
    is_edited: bool = False


def advise(conflict: RawConflict, base: Base) -> Advice:
    """Each kind's function gets the commits behind the conflict as words, which follow what the base did."""
    advice = _BY_KIND[conflict.kind](conflict, base, _in_commits(conflict.causes))
    if conflict.regenerate:
        instruction = "This file is generated, so do not merge it by hand."
        if conflict.packages:
            instruction += f" It must keep what the branch moved: {some_of(conflict.packages, 8)}."
        instruction += f" Take the version on {base.name}, then regenerate it with: {conflict.regenerate}"
        take = git_on_paths("checkout MERGE_HEAD", conflict.path)
        commands = [take, as_one_command(conflict.regenerate), stage(conflict.path)]
        return Advice(advice.reason, instruction, {"Once its sources are resolved": commands})
    if conflict.merges_by_union:
        return advice._replace(instruction=_UNION)
    return advice


def as_one_command(command: str, folder: str = "") -> str:
    """To stand in an `&&` chain. The later parts of a list would run although an earlier command has failed."""
    if re.search(r"[;|&#\n]", re.sub(r"&&|\$\([^()#]*\)", "", command)):
        command = f"sh -c {shell_word(command.strip())}"
    if folder:
        return f"(cd {shell_word('./' + folder)} && {command})"
    return command


def stage(*paths: str) -> str:
    """With `-u` git takes only what it tracks already, and so never an ignored file."""
    return git_on_paths("add -u --sparse", *paths)


def _remove(*paths: str) -> str:
    """Without force, git removes an unmerged file, and no other that has edits."""
    return git_on_paths("rm --sparse", *paths)


def _clear(*paths: str) -> list[str]:
    """For what the merge may have staged, or may not have made at all."""
    return ["git cat-file -e MERGE_HEAD", git_on_paths("rm -r -f -q --sparse --ignore-unmatch", *paths)]


def _move(source: str, target: str) -> list[str]:
    """`git mv` refuses an unmerged path."""
    commands = [f"test ! -e {shell_word(target)}"]
    if folder := posixpath.dirname(target):
        commands.append(f"mkdir -p -- {shell_word(folder)}")
    # Forced, since the new name may match an ignore rule. It holds nothing but the tracked file that was just moved.
    add = git_on_paths("add -f --sparse", target)
    return [*commands, f"mv -- {shell_word(source)} {shell_word(target)}", _remove(source), add]


def _either_side(path: str, base: Base) -> dict[str, list[str]]:
    stages = {f"Take the version on {base.name}": 3, "Keep the branch's version": 2}
    return {label: [git_on_paths(f"checkout-index -f --stage={n}", path), stage(path)] for label, n in stages.items()}


def _set_aside(path: str, base: Base) -> tuple[str, str]:
    """Where `git merge` puts the branch's file, and the base's, when something else holds its name."""
    return f"{path}~HEAD", f"{path}~{base_ref(base).replace('/', '_')}"


def _in_commits(commits: Sequence[CausingCommit]) -> str:
    named = (f'{commit.short_name} "{shorten(commit.title, 72)}"' for commit in commits)
    return f" in {some_of(named, 5)}" if commits else ""


def _in_its_commit(removal: FileRemoval | None) -> str:
    return _in_commits([removal.commit]) if removal else ""


def _where_it_went(removal: FileRemoval | None) -> str:
    return f" Its code is now in {some_of(removal.code_went_to)}." if removal and removal.code_went_to else ""


def _content(conflict: RawConflict, base: Base, when: str) -> Advice:
    if conflict.stages.branch and not conflict.stages.branch.is_file:
        reason = f"{base.name} pointed this symbolic link somewhere else{when}, and so did this branch."
        return Advice(reason, "A link has one target. Choose the right one.", _either_side(conflict.path, base))
    reason = f"{base.name} changed these lines{when}."
    for side, path, removal in (
        ("This branch", conflict.branch_path, conflict.removed_on_branch),
        (base.name, conflict.base_path, conflict.removed_on_base),
    ):
        if path and path != conflict.old_path:
            reason += f" {side} renamed the file from {conflict.old_path} to {path}{_in_its_commit(removal)}."
    return Advice(reason, EDIT_THE_HUNKS, is_edited=True)


def _add_add(conflict: RawConflict, base: Base, when: str) -> Advice:
    reason = f"{base.name} added a file with this name{when}, and this branch added a different one."
    _, mine, theirs = conflict.stages
    if mine and theirs and mine.is_file and mine.sha != theirs.sha:
        instruction = "Combine the two into one file, or move the branch's content to a new file. Remove the markers."
        return Advice(reason, instruction, is_edited=True)
    instruction = "They differ in mode or link target, not in lines. Choose one."
    return Advice(reason, instruction, _either_side(conflict.path, base))


def _deleted_on_one_side(conflict: RawConflict, base: Base, when: str) -> Advice:
    did = f"renamed it from {conflict.old_path}" if conflict.kind == "rename/delete" else "changed it"
    if conflict.stages.remote:
        removal = conflict.removed_on_branch
        reason = f"This branch deleted the file{_in_its_commit(removal)}, and {base.name} {did}{when}."
    else:
        removal = conflict.removed_on_base
        reason = f"{base.name} deleted the file{_in_its_commit(removal) or when}, and this branch {did}."
    return Advice(
        reason + _where_it_went(removal),
        "Carry the change to whatever replaced the file, and delete it. Keep it only if it is still needed.",
        {"Delete it": [_remove(conflict.path)], "Keep it": [stage(conflict.path)]},
    )


def _rename_rename(conflict: RawConflict, base: Base, when: str) -> Advice:
    old = conflict.old_path or conflict.path
    on_branch = conflict.branch_path or conflict.path
    on_base = conflict.base_path or conflict.path
    when = _in_its_commit(conflict.removed_on_base) or when
    return Advice(
        f"{base.name} renamed {old} to {on_base}{when}, and this branch renamed it to {on_branch}.",
        "Both new files hold the merged content. Keep one name, resolve any markers in it, and update what refers "
        "to the other.",
        {
            f"Use the name on {base.name}": [_remove(old, on_branch), stage(on_base)],
            "Use the branch's name": [_remove(old, on_base), stage(on_branch)],
        },
    )


def _file_directory(conflict: RawConflict, base: Base, when: str) -> Advice:
    path = conflict.path
    if conflict.stages.branch:
        reason = f"{base.name} has a directory here{when}, and this branch has a file."
        aside, _ = _set_aside(path, base)
    else:
        reason = f"{base.name} has a file here{when}, and this branch has a directory."
        _, aside = _set_aside(path, base)
    options = {
        "Keep both, with the file under a name of your choice": _move(aside, f"{path}.moved"),
        "Keep only the directory": [_remove(aside)],
        "Keep only the file": [*_clear(path), *_move(aside, path)],
    }
    return Advice(reason, "One name cannot be both. Rename the file, or move one's content into the other.", options)


def _directory_rename(conflict: RawConflict, base: Base, when: str) -> Advice:
    if not any(conflict.stages):
        reason = f"One side spread a directory's files over several{when}, and the other added to it."
        return Advice(reason, "Git leaves the new files where they were added. Move each to its right place.")
    if conflict.stages.branch:
        added = conflict.branch_path or conflict.path
        reason = f"{base.name} moved the directory of {added}{when}, and this branch put that file in the old place."
    else:
        added = conflict.base_path or conflict.path
        reason = f"This branch moved the directory of {added}, and {base.name} put that file in the old place{when}."
    return Advice(
        reason,
        "Git moves the file along with its directory. Accept that unless it belongs in the old place, resolve any "
        "markers in it, and update what refers to it.",
        {"Accept the move": [stage(conflict.path)], "Keep the old place": _move(conflict.path, added)},
    )


def _type(conflict: RawConflict, base: Base, when: str) -> Advice:
    on_branch, on_base = (entry.type_name if entry else "file" for entry in conflict.stages[1:])
    clear = _clear(conflict.path, *_set_aside(conflict.path, base))
    return Advice(
        f"{base.name} has a {on_base} here{when}, and this branch has a {on_branch}.",
        "Choose one, and carry the other side's change to where it now belongs.",
        {
            f"Take the {on_base} on {base.name}": [*clear, git_on_paths("checkout MERGE_HEAD", conflict.path)],
            f"Keep the branch's {on_branch}": [*clear, git_on_paths("checkout HEAD", conflict.path)],
        },
    )


def _binary(conflict: RawConflict, base: Base, when: str) -> Advice:
    reason = f"{base.name} changed this file{when}, and so did this branch. It is binary, or marked as not mergeable."
    instruction = "Git cannot combine the two. Take one version, and redo the other side's change on it if needed."
    return Advice(reason, instruction, _either_side(conflict.path, base))


def _submodule(conflict: RawConflict, base: Base, when: str) -> Advice:
    sides = {f"Use the commit on {base.name}": conflict.stages.remote, "Use the branch's": conflict.stages.branch}
    links = {label: shell_word(f"160000,{entry.sha},{conflict.path}") for label, entry in sides.items() if entry}
    return Advice(
        f"{base.name} moved this submodule{when}, and this branch moved it to another commit.",
        "Choose a commit that contains both. If neither does, they must first be merged in the submodule, and pushed.",
        {label: [f"git update-index --add --cacheinfo {link}"] for label, link in links.items()},
    )


def _overlap(conflict: RawConflict, base: Base, when: str) -> Advice:
    reason = f"{base.name} also changed this file{when}. Git merges the two changes, but strict mode blocks."
    return Advice(reason, "Git merges this file by itself. Read the result, and check that both changes work together.")


_BY_KIND = {
    "content": _content,
    "add/add": _add_add,
    "modify/delete": _deleted_on_one_side,
    "rename/delete": _deleted_on_one_side,
    "rename/rename": _rename_rename,
    "file/directory": _file_directory,
    "directory-rename": _directory_rename,
    "type": _type,
    "binary": _binary,
    "submodule": _submodule,
    "overlap": _overlap,
}
