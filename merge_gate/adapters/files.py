"""Writes files whole or not at all."""

import os
import tempfile
from pathlib import Path

from merge_gate.model.errors import Code, GateError, invalid_input


def inside(root: Path, relative: str | Path) -> Path:
    """The real path, which may not leave `root` by `..` or by a link that a branch put there."""
    path = (root / relative).resolve()
    if not path.is_relative_to(root.resolve()):
        raise invalid_input(f"{relative} leads outside {root}.")
    return path


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    try:
        make_folder(path.parent)
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name[:100]}.", suffix=".tmp")
        try:
            with open(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fchmod(descriptor, mode or (path.stat().st_mode if path.exists() else 0o644))
                os.fsync(descriptor)
            give_to_folder_owner(Path(temporary))
            os.replace(temporary, path)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        message = f"Could not write {path}: {error.strerror or error}."
        raise GateError(Code.FILE_WRITE_FAILED, message, "Check the path and the disk.", recoverable=True) from error


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        give_to_folder_owner(folder)


def give_to_folder_owner(path: Path) -> None:
    """The Action runs as root, and a root-owned file in a runner's workspace breaks the steps after it."""
    if os.geteuid() == 0:
        owner = path.parent.stat()
        os.lchown(path, owner.st_uid, owner.st_gid)


def return_to_owner(folder: Path) -> None:
    """The same, for whatever git has written below another user's folder."""
    owner = folder.stat()
    if os.geteuid() == 0 and owner.st_uid != 0:
        for parent, folders, files in os.walk(folder):
            for path in (Path(parent, name) for name in folders + files):
                if path.lstat().st_uid == 0:
                    os.lchown(path, owner.st_uid, owner.st_gid)
