"""Writes new files and the git hook, and never over what the user has."""

import os
import shlex
import sys
from importlib.resources import files
from pathlib import Path

from merge_gate.adapters.files import write_atomically
from merge_gate.adapters.git.checkout import Checkout
from merge_gate.commands.init.spec import WrittenFile

_CALL = 'hook --brief --format text --pushed-to "$1"'
_BY_HAND = f"Add this line to it: merge-gate {_CALL} || exit"
_PYTHON_KEY = "merge-gate.python"


def read_if_present(path: Path) -> bytes:
    if not path.exists():
        return b""
    return path.read_bytes()


def template(name: str) -> str:
    return files("merge_gate.commands.init").joinpath(name).read_text(encoding="utf-8")


def create(root: Path, path: Path, text: str, if_kept: str, mode: int | None = None) -> WrittenFile:
    shown = os.path.relpath(path, root)
    if not os.path.lexists(path):
        write_atomically(path, text.encode(), mode)
        return WrittenFile(path=shown, action="created")
    if path.is_file() and path.read_text(encoding="utf-8-sig", errors="replace") == text:
        return WrittenFile(path=shown, action="unchanged")
    return WrittenFile(path=shown, action="kept", note=if_kept)


def write_hook(checkout: Checkout, root: Path) -> WrittenFile:
    """Where the user's git, or husky, will run it."""
    folder = _hooks_folder(checkout, root)
    hook = folder / "pre-push"
    if folder.is_relative_to(checkout.common_dir.resolve()):
        return create(root, hook, _script(shlex.quote(sys.executable)), _BY_HAND, 0o755)
    if not folder.is_relative_to(root.resolve()):
        return WrittenFile(path=str(hook), action="kept", note=f"Other repositories share it. {_BY_HAND}")
    # This file may be committed, so the path of this machine's Python goes in the clone's config.
    written = create(root, hook, _script(f'"$(git config {_PYTHON_KEY} || echo python3)"'), _BY_HAND, 0o755)
    if written.action == "kept":
        return written
    checkout.git.run("config", "--local", _PYTHON_KEY, sys.executable)
    if not _configured_folder(checkout):
        return written.model_copy(update={"note": "It runs once husky is set up in this clone: npx husky"})
    return written


def _script(python: str) -> str:
    return (
        "#!/bin/sh\n"
        "# Stops a push that would conflict. `git push --no-verify` skips it.\n"
        f"command -v merge-gate >/dev/null && exec merge-gate {_CALL}\n"
        f"exec {python} -P -m merge_gate {_CALL}\n"
    )


def _hooks_folder(checkout: Checkout, root: Path) -> Path:
    if configured := _configured_folder(checkout):
        folder = (root / os.path.expanduser(configured)).resolve()
        # Husky writes `_` anew on every install. Its stubs there run the scripts in the folder above.
        return folder.parent if folder.name == "_" else folder
    if (root / ".husky").is_dir():  # the next install turns git's own folder off
        return (root / ".husky").resolve()
    return (checkout.common_dir / "hooks").resolve()


def _configured_folder(checkout: Checkout) -> str | None:
    # We run git with a core.hooksPath of our own, so that no hook runs. It comes last, and is left out here.
    configured = [value for key, value in checkout.config if key == "core.hookspath"][:-1]
    return configured[-1] if configured else None
