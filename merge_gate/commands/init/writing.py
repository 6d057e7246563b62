"""Writes a file only where the user has none."""

import os
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from merge_gate.adapters.files import write_atomically
from merge_gate.commands.init.spec import WrittenFile

WORKFLOWS = ".github/workflows"


@dataclass(frozen=True)
class WorkflowFile:
    name: str
    text: str
    if_kept: str = "Yours differs from the recommended one."
    note: str = ""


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
