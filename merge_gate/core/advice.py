"""For each kind of conflict: which side did what, what to do, and the commands that do it."""

import posixpath
from collections.abc import Callable
from typing import NamedTuple

from merge_gate.core.facts import Base, Clash
from merge_gate.core.models import Kind
from merge_gate.core.text import git_on_paths, shell_word, some_of


class Option(NamedTuple):
    label: str
    commands: list[str]


class Advice(NamedTuple):
    reason: str
    instruction: str
    # Alternatives, each to be run while `git merge` of the base is stopped.
    options: list[Option]


def advise(clash: Clash, base: Base) -> Advice:
    advice = _BY_KIND[clash.kind](clash, base)
    if clash.regenerate:
        return advice._replace(
            instruction=f"This file is generated, so do not merge it by hand. Take the version on {base.name}, "
            f"then regenerate it with: {clash.regenerate}",
            options=[
                Option("Once its sources are resolved", [_take(base.ref, clash), clash.regenerate, _add(clash.path)])
            ],
        )
    if clash.merges_by_union:
        return advice._replace(
            instruction="This file is marked merge=union, which GitHub's merge ignores. A local merge keeps the lines "
            "of both sides and so clears the conflict; check their order."
        )
    return advice


def _add(*paths: str) -> str:
    return git_on_paths("add -f --sparse", *paths)


def _remove(*paths: str) -> str:
    return git_on_paths("rm -r -f -q --sparse --ignore-unmatch", *paths)


def _move(source: str, target: str) -> list[str]:
    """`git mv` refuses an unmerged path."""
    folder = posixpath.dirname(target)
    make_folder = [f"mkdir -p -- {shell_word(folder)}"] if folder else []
    return [*make_folder, f"mv -- {shell_word(source)} {shell_word(target)}", _remove(source), _add(target)]


def _take(ref: str, clash: Clash) -> str:
    return git_on_paths(f"checkout {shell_word(ref)}", clash.path)


def _set_aside(path: str, ref: str) -> str:
    """Where `git merge` puts a side's file when something else holds its name."""
    return f"{path}~{ref.replace('/', '_')}"


def _in_commits(clash: Clash) -> str:
    return f" in {some_of(cause.short_name for cause in clash.causes)}" if clash.causes else ""


def _after_editing(clash: Clash) -> list[Option]:
    return [Option("After editing", [_add(clash.path)])]


def _either_side(clash: Clash, base: Base) -> list[Option]:
    def take(stage: int) -> list[str]:
        return [git_on_paths(f"checkout-index -f --stage={stage}", clash.path), _add(clash.path)]

    return [Option(f"Take the version on {base.name}", take(3)), Option("Keep the branch's version", take(2))]


def _content(clash: Clash, base: Base) -> Advice:
    if clash.stages.branch and not clash.stages.branch.is_file:
        return Advice(
            f"{base.name} pointed this symbolic link somewhere else{_in_commits(clash)}, and so did this branch.",
            "A link has one target. Choose the right one.",
            _either_side(clash, base),
        )
    renames = [
        f" {side} renamed the file from {clash.old_path} to {path}."
        for side, path in (("This branch", clash.branch_path), (base.name, clash.base_path))
        if path and path != clash.old_path
    ]
    return Advice(
        f"{base.name} changed these lines{_in_commits(clash)} after this branch started.{''.join(renames)}",
        "Edit each marked hunk so that it does what both sides intended, and remove the markers.",
        _after_editing(clash),
    )


def _add_add(clash: Clash, base: Base) -> Advice:
    reason = f"{base.name} added a file with this name{_in_commits(clash)}, and this branch added a different one."
    mine, theirs = clash.stages[1:]
    if mine and theirs and mine.is_file and mine.sha != theirs.sha:
        instruction = "Combine the two into one file, or move the branch's content to a new file. Remove the markers."
        return Advice(reason, instruction, _after_editing(clash))
    return Advice(reason, "They differ in mode or link target, not in lines. Choose one.", _either_side(clash, base))


def _deleted_on_one_side(clash: Clash, base: Base) -> Advice:
    did = f"renamed it from {clash.old_path}" if clash.kind == "rename/delete" else "changed it"
    keep, delete = Option("Keep the file", [_add(clash.path)]), Option("Delete the file", [_remove(clash.path)])
    if clash.stages.remote:
        return Advice(
            f"This branch deleted the file, and {base.name} {did}{_in_commits(clash)}.",
            f"If the file should still go, first carry the change on {base.name} to wherever its content lives now.",
            [delete, keep],
        )
    return Advice(
        f"{base.name} deleted the file{_in_commits(clash)}, and this branch {did}.",
        f"See why {base.name} deleted it. Carry the branch's change to whatever replaced it and delete it too, "
        "or keep it if it is still needed.",
        [delete, keep],
    )


def _rename_rename(clash: Clash, base: Base) -> Advice:
    old, on_branch, on_base = (
        clash.old_path or clash.path,
        clash.branch_path or clash.path,
        clash.base_path or clash.path,
    )
    return Advice(
        f"{base.name} renamed {old} to {on_base}{_in_commits(clash)}, and this branch renamed it to {on_branch}.",
        "Both new files hold the merged content. Keep one name, resolve any markers in it, and update what refers "
        "to the other.",
        [
            Option(f"Use the name on {base.name}", [_remove(old, on_branch), _add(on_base)]),
            Option("Use the branch's name", [_remove(old, on_base), _add(on_branch)]),
        ],
    )


def _file_directory(clash: Clash, base: Base) -> Advice:
    on_branch, on_base = ("file", "directory") if clash.stages.branch else ("directory", "file")
    aside = _set_aside(clash.path, "HEAD" if clash.stages.branch else base.ref)
    return Advice(
        f"{base.name} has a {on_base} here{_in_commits(clash)}, and this branch has a {on_branch}.",
        "One name cannot be both. Git sets the file aside; rename it, or move the content of one into the other.",
        [
            Option("Keep both, with the file under a name of your choice", _move(aside, f"{clash.path}.moved")),
            Option("Keep only the directory", [_remove(aside)]),
            Option("Keep only the file", [_remove(clash.path), *_move(aside, clash.path)]),
        ],
    )


def _directory_rename(clash: Clash, base: Base) -> Advice:
    if not any(clash.stages):
        return Advice(
            f"One side moved the files of a directory{_in_commits(clash)}, the other added to it, and git cannot "
            "tell where the new files belong.",
            "Git leaves the new files where they were added. Move each to its right place with git mv.",
            [],
        )
    added_at = (clash.branch_path if clash.stages.branch else clash.base_path) or clash.path
    moved = f"moved the directory of {added_at}"
    reason = (
        f"{base.name} {moved}{_in_commits(clash)}, and this branch put that file in the old place."
        if clash.stages.branch
        else f"This branch {moved}, and {base.name} put that file in the old place{_in_commits(clash)}."
    )
    return Advice(
        reason,
        "Git moves the file along with its directory. Accept that unless it belongs in the old place, resolve any "
        "markers in it, and update what refers to it.",
        [Option("Accept the move", [_add(clash.path)]), Option("Keep the old place", _move(clash.path, added_at))],
    )


def _type(clash: Clash, base: Base) -> Advice:
    on_branch, on_base = (entry.type_name if entry else "file" for entry in clash.stages[1:])
    clear = _remove(clash.path, _set_aside(clash.path, "HEAD"), _set_aside(clash.path, base.ref))
    return Advice(
        f"{base.name} has a {on_base} here{_in_commits(clash)}, and this branch has a {on_branch}.",
        "Choose one, and carry the other side's change to where it now belongs.",
        [
            Option(f"Take the {on_base} on {base.name}", [clear, _take(base.ref, clash)]),
            Option(f"Keep the branch's {on_branch}", [clear, _take("HEAD", clash)]),
        ],
    )


def _binary(clash: Clash, base: Base) -> Advice:
    return Advice(
        f"{base.name} changed this file{_in_commits(clash)}, and so did this branch. It is binary, or marked as not "
        "mergeable.",
        "Git cannot combine the two. Take one version, and redo the other side's change on it if that is needed.",
        _either_side(clash, base),
    )


def _submodule(clash: Clash, base: Base) -> Advice:
    sides = ((f"Use the commit on {base.name}", clash.stages.remote), ("Use the branch's commit", clash.stages.branch))
    return Advice(
        f"{base.name} moved this submodule{_in_commits(clash)}, and this branch moved it to another commit.",
        "Point it at a commit that contains both. If neither contains the other, merge them in the submodule and "
        "push that first.",
        [
            Option(label, [f"git update-index --add --cacheinfo {shell_word(f'160000,{entry.sha},{clash.path}')}"])
            for label, entry in sides
            if entry
        ],
    )


def _overlap(clash: Clash, base: Base) -> Advice:
    return Advice(
        f"{base.name} also changed this file{_in_commits(clash)}. Git merges the two changes, but strict mode blocks.",
        "Git merges this file by itself. Read the result, and check that the two changes work together.",
        [],
    )


_BY_KIND: dict[Kind, Callable[[Clash, Base], Advice]] = {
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
