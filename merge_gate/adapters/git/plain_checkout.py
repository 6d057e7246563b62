"""A checkout that is handed to another program, and read back without trusting anything in it."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from merge_gate.adapters.git.process import Git
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.model.errors import Code, GateError

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"
# With no conversion on the way out, none is needed on the way back.
_AS_STORED = "* -text -eol -ident -filter -working-tree-encoding\n"


class Found(NamedTuple):
    path: str
    mode: str
    # Of a link, its target's name.
    content: bytes


def write_plain_checkout(scratch: Scratch, tree: str, root: Path) -> None:
    """Files are exactly as git stores them. The repository has one commit, borrows nothing and knows no remote."""
    commit = scratch.commit(tree)
    git = Git(root, {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"})
    git.run("init", "--quiet", "--template=", f"--object-format={scratch.object_format}")
    packed = scratch.git.run(
        "pack-objects", "--quiet", "--revs", "--window=0", "--stdout", stdin=f"{commit}\n".encode()
    )
    git.run("index-pack", "--stdin", stdin=packed.stdout)
    (root / ".git/info").mkdir(exist_ok=True)
    (root / ".git/info/attributes").write_text(_AS_STORED)
    git.run("update-ref", "HEAD", commit)
    git.run("read-tree", "-u", "--reset", commit)


def read_files(root: Path, paths: Iterable[str]) -> Iterator[Found]:
    """The files and links among `paths`. No link is followed, so what lies beyond one is absent."""
    real_root = root.resolve()
    is_real: dict[Path, bool] = {}
    for path in paths:
        file = real_root / path
        if file.parent not in is_real:
            is_real[file.parent] = os.path.isdir(file.parent) and Path(os.path.realpath(file.parent)) == file.parent
        if not (is_real[file.parent] and os.path.lexists(file)):
            continue
        try:
            found = _read(path, file)
        except OSError as error:
            message = f"Could not read {file}: {error.strerror}."
            raise GateError(Code.FILE_READ_FAILED, message, "Check its permissions.") from error
        if found:
            yield found


def _read(path: str, file: Path) -> Found | None:
    mode = file.lstat().st_mode
    if stat.S_ISLNK(mode):
        return Found(path, LINK, os.fsencode(os.readlink(file)))
    if not stat.S_ISREG(mode):
        return None
    with open(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
        return Found(path, EXECUTABLE if mode & stat.S_IXUSR else FILE, opened.read())


def list_new_files(scratch: Scratch, tree: str, root: Path, ignored: Iterable[str]) -> list[str]:
    """Those that `tree` lacks and no pattern names. Git runs with our repository, never with the one in `root`."""
    git = scratch.git.with_environment(GIT_INDEX_FILE=str(scratch.new_path("index")), GIT_WORK_TREE=str(root))
    git.run("read-tree", tree)
    patterns = [f"--exclude={pattern}" for pattern in ignored]
    return git.run("-C", str(root), "ls-files", "-z", "--others", "--exclude-standard", *patterns).fields


def put_file(root: Path, name: str, content: bytes | None, mode: str) -> None:
    """In place of whatever is there, and through no link. None removes it."""
    for parent in reversed(Path(name).parents):
        folder = root / parent
        if not (folder.is_dir() and folder.resolve().is_relative_to(root.resolve())):
            folder.unlink(missing_ok=True)
            folder.mkdir()
    path = root / name
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    if content is None:
        return
    if mode == LINK:
        path.symlink_to(os.fsdecode(content))
        return
    path.write_bytes(content)
    if mode == EXECUTABLE:
        path.chmod(0o755)
