"""Runs 1.1.0 from this repository's own history, so that one run can time it beside the working tree."""

import io
import sys
import tarfile
from pathlib import Path

from benchmarks.harness import Repository

RELEASE = "1.1.0"
_COMMIT = "21d31947e883801b22ffe97b1f074de6ca6c17f1"


def release_command(scratch: Repository) -> tuple[str, ...]:
    folder = scratch.home / "release"
    if not folder.exists():
        source = Repository(Path(__file__).parent.parent, scratch.home)
        archive = source.run("git", "-c", "safe.directory=*", "archive", _COMMIT, "merge_gate").stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return "env", f"PYTHONPATH={folder}", sys.executable, "-P", "-m", "merge_gate"
