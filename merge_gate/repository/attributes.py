"""Applies the base's merge attributes, which a bare repository would ignore.

A path that the base marks `-merge` or `binary` conflicts in a local merge, so it must here too. `merge=union` and
custom drivers stay off, as they are on GitHub. The stricter answer wins in both cases, and no driver ever runs.
"""

import os
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from merge_gate.adapters.git.process import terminated
from merge_gate.adapters.git.scratch import Scratch


def folders_of(path: str) -> Iterator[str]:
    """Innermost first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def read_attribute(scratch: Scratch, commit: str, paths: Collection[str], attribute: str) -> dict[str, str]:
    """The attribute's value for each path that has one, by the attribute files in `commit`."""
    values = scratch.answers.about("attribute", commit, attribute)
    if unknown := [path for path in paths if path not in values]:
        values.update(dict.fromkeys(unknown) | _check_attribute(scratch, commit, unknown, attribute))
    return {path: values[path] for path in paths if values[path] is not None}


def _check_attribute(scratch: Scratch, commit: str, paths: Collection[str], attribute: str) -> dict[str, str]:
    folders = {"", *(f"{folder}/" for path in paths for folder in folders_of(path))}
    # The files are written to disk below, so none may lead out of its folder.
    safe = [folder for folder in folders if ".." not in folder.split("/") and not folder.startswith("/")]
    files = scratch.read_optional(f"{commit}:{folder}.gitattributes" for folder in safe)
    if not any(attribute.encode() in content or b"binary" in content for content in files.values()):
        return {}
    tree = scratch.new_path("attributes")
    for name, content in files.items():
        file = tree / name.partition(":")[2]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    checked = scratch.git.run(
        "-C", str(tree), "--work-tree=.", "check-attr", "-z", "--stdin", attribute, stdin=terminated(paths, "\0")
    )
    values = zip(checked.fields[::3], checked.fields[2::3], strict=True)
    return {path: value for path, value in values if value != "unspecified"}


class MergeRules(NamedTuple):
    # For git, before the command.
    options: tuple[str, ...]
    # The paths that a local merge would join by union.
    union_paths: set[str]
    # The paths that conflict whenever both sides change them.
    unmergeable: frozenset[str] = frozenset()


def merge_rules(scratch: Scratch, base: str, paths: Collection[str]) -> MergeRules:
    drivers = read_attribute(scratch, base, paths, "merge")
    union_paths = {path for path, driver in drivers.items() if driver == "union"}
    unmergeable = [path for path, driver in drivers.items() if driver in ("unset", "binary")]
    if not unmergeable:
        return MergeRules((), union_paths)
    file = scratch.new_path("merge-attributes")
    file.write_text("".join(f"{_pattern_for(path)} -merge\n" for path in unmergeable))
    return MergeRules(("-c", f"core.attributesFile={file}"), union_paths, frozenset(unmergeable))


def _pattern_for(path: str) -> str:
    """Matches this path alone. Every byte is written as an escape, so that any name is safe."""
    pattern = re.sub(rb"[\\*?\[]", rb"\\\g<0>", os.fsencode(path))
    return '"/' + "".join(f"\\{byte:03o}" for byte in pattern) + '"'
