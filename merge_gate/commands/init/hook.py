"""Writes the pre-push hook where the user's git, or husky, will run it."""

import os
import shlex
import sys
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.commands.init.spec import WrittenFile
from merge_gate.commands.init.writing import create

_CALL = 'hook --brief --format text --pushed-to "$1"'
_BY_HAND = f"Add this line to it: merge-gate {_CALL} || exit"
_PYTHON_KEY = "merge-gate.python"


def write_hook(checkout: Checkout, root: Path) -> WrittenFile:
    folder = _hooks_folder(checkout, root)
    hook = folder / "pre-push"
    if folder.is_relative_to(checkout.common_dir.resolve()):
        return create(root, hook, _script(shlex.quote(sys.executable)), _BY_HAND, 0o755)
    if not folder.is_relative_to(root.resolve()):
        return WrittenFile(path=str(hook), action="kept", note=f"Other repositories share it. {_BY_HAND}")
    # This file may be committed, so the path of this machine's Python goes in the clone's config.
    written = create(root, hook, _script(f'"$(git config {_PYTHON_KEY} || echo python3)"'), _BY_HAND, 0o755)
    if written.action != "kept":
        checkout.git.run("config", "--local", _PYTHON_KEY, sys.executable)
    if written.action != "kept" and not _configured_folder(checkout):
        written = written.model_copy(update={"note": "It runs once husky is set up in this clone: npx husky"})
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
