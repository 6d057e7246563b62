"""Copies what git has made, where having git make it again would only cost processes."""

import os
import re
import stat
import zlib
from pathlib import Path


def read_folder(folder, prefix=""):
    """By relative path, each mode and content. A folder comes before what is in it."""
    found = {}
    for entry in list(os.scandir(folder)):
        name = prefix + entry.name
        mode = entry.stat(follow_symlinks=False).st_mode
        if stat.S_ISDIR(mode):
            found[name] = (mode, None)
            found |= read_folder(entry.path, f"{name}/")
        elif stat.S_ISLNK(mode):
            found[name] = (mode, os.readlink(entry.path))
        else:
            with open(entry.path, "rb", buffering=0) as file:
                found[name] = (mode, file.read())
    return found


def write_folder(folder, entries):
    for name, (mode, content) in entries.items():
        path = f"{folder}/{name}"
        if stat.S_ISDIR(mode):
            Path(path).mkdir(exist_ok=True)
        elif stat.S_ISLNK(mode):
            os.symlink(content, path)
        else:
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, stat.S_IMODE(mode)), "wb") as file:
                file.write(content)


def what_git_inherits():
    variables = {name: os.environ[name] for name in os.environ if name.startswith(("GIT_", "XDG_", "PATH"))}
    return variables, os.listdir(Path.home())


def copy_history(commit, source, target):
    """Between two git folders, the objects that a push would send. False, with none copied, if some are packed."""
    lacking = {}
    waiting = [commit]
    while waiting:
        sha = waiting.pop()
        name = f"objects/{sha[:2]}/{sha[2:]}"
        if name in lacking or os.path.exists(f"{target}/{name}"):
            continue
        if not os.path.exists(f"{source}/{name}"):
            return False
        lacking[name] = (source / name).read_bytes()
        waiting += _objects_named_by(zlib.decompress(lacking[name]), len(sha) // 2)
    for name, stored in lacking.items():
        (target / name).parent.mkdir(exist_ok=True)
        (target / name).write_bytes(stored)
    return True


def _objects_named_by(stored, id_size):
    header, _, content = stored.partition(b"\0")
    if header.startswith(b"commit"):
        return [sha.decode() for sha in re.findall(rb"(?m)^(?:tree|parent) (\w+)$", content.partition(b"\n\n")[0])]
    if header.startswith(b"tree"):
        entries = re.findall(rb"(?s)(\d+) [^\0]+\0(.{%d})" % id_size, content)
        return [sha.hex() for mode, sha in entries if mode != b"160000"]  # a submodule's commit is not sent
    return []
