"""Turns a patch, as people save one, into a commit. Git does the parsing and the applying."""

import codecs
import os
import re
from pathlib import Path

from merge_gate.adapters.git.trees import apply_patches
from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.facts import Work
from merge_gate.repository.patch_series import split_series
from merge_gate.repository.revisions import find_revision
from merge_gate.repository.workspace import Workspace

_HEADER = re.compile(rb"(?m)^(diff --git [^\n]*|--- [^\n]*\n\+\+\+ [^\n]*)")
# Without `a/` and `b/`, git's default would strip a real folder from every path.
_NO_PREFIX = re.compile(
    rb"""(?x) diff\ --git\ (.+)\ \1$
    | ---\ ([^\t\n]+)(\t.*)?\n \+\+\+\ \2(\t|$)
    | ---\ /dev/null.*\n \+\+\+\ (?!"?b/)
    | ---\ (?!"?a/).*\n \+\+\+\ /dev/null"""
)
_HOW_TO_MAKE_ONE = "Give the output of `git diff --binary` or `git format-patch`, unedited, as UTF-8 without colour."
_CHECK_THE_START = f"Name the commit that it was made from with --patch-base. {_HOW_TO_MAKE_ONE}"


def load_patch(workspace: Workspace, patch: str) -> bytes:
    """`patch` is a path, `-` for stdin, or the text itself."""
    if is_patch_text(patch):
        return patch.encode(errors="surrogateescape")
    if patch.strip() == "-":
        return workspace.context.read_stdin()
    path = Path(workspace.inputs.directory, os.path.expanduser(patch.strip()))
    try:
        return path.read_bytes()
    except OSError as error:
        raise GateError(
            Code.FILE_READ_FAILED,
            f"Could not read the patch {path}: {error.strerror}.",
            "Check the path. A series goes in one file, as from `git format-patch --stdout`.",
        ) from None


def from_the_root(workspace: Workspace, patch: str) -> str:
    """The patch's path for a directive, whose commands run at the checkout's root."""
    path, checkout = os.path.expanduser(patch.strip()), workspace.checkout
    if os.path.isabs(path) or not (checkout and checkout.root):
        return path
    return os.path.relpath(Path(workspace.inputs.directory).resolve() / path, checkout.root)


def is_patch_text(patch: str) -> bool:
    return "\n" in patch.strip()


def patch_work(workspace: Workspace, saved: bytes, patch_base: str, advice: str = _CHECK_THE_START) -> Work:
    # Git would take a header behind a BOM for prose, and so silently miss a rename or a mode.
    patch = saved.removeprefix(codecs.BOM_UTF8)
    if not (header := _HEADER.search(patch)):
        what = "empty" if not patch.strip() else "not a patch: no line of it starts with `diff --git` or `--- `"
        raise invalid_input(f"The patch is {what}.", _HOW_TO_MAKE_ONE)
    start = find_revision(workspace, patch_base).commit
    was_saved_with_crlf = header[0].endswith(b"\r")
    if was_saved_with_crlf:
        patch = patch.replace(b"\r\n", b"\n").removesuffix(b"\r")
    headers = _HEADER.findall(patch)
    # A rename's two names differ with or without a prefix, so in git's own format any header may tell.
    telling = [each for each in headers if each.startswith(b"diff")] or headers[:1]
    strip = "-p0" if any(map(_NO_PREFIX.match, telling)) else "-p1"
    diffs = split_series(patch if patch.endswith(b"\n") else patch + b"\n", has_prefixes=strip == "-p1")
    series = list(filter(_HEADER.search, diffs))
    tree = apply_patches(workspace.scratch, start, series, strip)
    if not isinstance(tree, str):
        crlf = " The patch was saved with CRLF line ends, which loses those of files that have their own."
        raise GateError(
            Code.PATCH_DOES_NOT_APPLY,
            f"The patch does not apply to {start[:7]}. {tree.describe()}{crlf if was_saved_with_crlf else ''}",
            advice,
        )
    is_plain = series == [saved] and strip == "-p1"
    return Work(workspace.scratch.commit(tree, start), start, source="patch", is_plain_patch=is_plain)
