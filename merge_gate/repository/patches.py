"""Turns a patch, as people save one or as Jules gives it, into a commit. Git does the parsing and the applying."""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from merge_gate.adapters.git.trees import apply_patches
from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.facts import Base, Work
from merge_gate.model.inputs import SourceInput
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
_NEXT_COMMIT = re.compile(rb"(?m)^(?=(?:From|commit) [0-9a-f]{40,64}\b)")
_NEXT_FILE = re.compile(rb"(?m)^(?=diff --git )")
_MOVE = re.compile(rb"(?m)^(rename|copy) from (.+)\n\1 to (.+)")


def patch_or_session_work(workspace: Workspace, inputs: SourceInput, base: Base) -> Work:
    if inputs.session:
        return _session_work(workspace, inputs.session, base)
    assert inputs.patch
    start = inputs.patch_base or "HEAD"
    if "\n" in inputs.patch.strip():  # it is the text itself
        return _patch_work(workspace, inputs.patch.encode(errors="surrogateescape"), start)
    if inputs.patch.strip() == "-":
        return _patch_work(workspace, workspace.context.read_stdin(), start)
    path = os.path.expanduser(inputs.patch.strip())
    work = _patch_work(workspace, _read_patch(Path(workspace.inputs.directory, path)), start)
    # A directive's commands run at the checkout's root.
    return replace(work, patch_file=path if os.path.isabs(path) else from_the_root(workspace, path))


def _session_work(workspace: Workspace, session_id: str, base: Base) -> Work:
    from merge_gate.adapters.jules import read_session  # brings in requests

    session, warn = read_session(workspace.context, session_id), workspace.context.warn
    if session.repo and workspace.repo and session.repo.lower() != workspace.repo.lower():
        message = f"Session {session_id} belongs to {session.repo}, not to {workspace.repo}."
        raise invalid_input(message, "Check the session id and --repo.")
    if not workspace.inputs.base and session.starting_branch not in (None, base.name):
        warn(f"The session started from {session.starting_branch}, but was judged against {base.name}. See --base.")
    if session.diff.strip():
        advice = "Jules gives a patch as text, which can lose bytes. Have the session push a branch, and use --head."
        work = _patch_work(workspace, session.diff.encode(errors="replace"), session.base_commit, advice)
    else:
        warn(f"Session {session_id} has changed nothing yet.")
        work = find_revision(workspace, session.base_commit)
    return replace(work, source="patch", session=session_id)


def _read_patch(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise GateError(
            Code.FILE_READ_FAILED,
            f"Could not read the patch {path}: {error.strerror}.",
            "Check the path. A series goes in one file, as from `git format-patch --stdout`.",
        ) from None


def from_the_root(workspace: Workspace, path: str) -> str:
    """A path that was typed in the run's directory, as the checkout's root sees it."""
    checkout = workspace.checkout
    if not (checkout and checkout.root):
        return path
    return os.path.relpath(Path(workspace.inputs.directory).resolve() / path, checkout.root)


def _patch_work(workspace: Workspace, saved: bytes, patch_base: str, advice: str = _CHECK_THE_START) -> Work:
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


def split_series(patch: bytes, *, has_prefixes: bool) -> Iterator[bytes]:
    """At each commit and, where diffs were only joined, at each file that an earlier one has written."""
    for commit in _NEXT_COMMIT.split(patch):
        prose, *sections = _NEXT_FILE.split(commit)
        diff = [prose]
        written: set[bytes] = set()
        for section in sections:
            source, target = _names(section, has_prefixes=has_prefixes)
            if source in written:
                yield b"".join(diff)
                diff = []
                written = set()
            diff.append(section)
            written.add(target)
        yield b"".join(diff)


def _names(section: bytes, *, has_prefixes: bool) -> tuple[bytes | None, bytes]:
    """The file that a section changes or takes away, and the one that it writes."""
    if move := _MOVE.search(section):
        verb, source, target = move.groups()
        if verb == b"copy":  # one diff may both edit a file and copy it as it was
            return None, target.strip(b'"')
        return source.strip(b'"'), target.strip(b'"')
    # The header names the file twice, and the name may hold spaces.
    both_names = section.partition(b"\n")[0].removeprefix(b"diff --git ")
    name = both_names[len(both_names) // 2 + 1 :].strip(b'"')
    if has_prefixes:
        name = name.partition(b"/")[2]
    return name, name
