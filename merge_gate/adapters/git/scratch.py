"""A throwaway bare repository that borrows the checkout's objects. All fetching and merging happens here."""

import hashlib
import os
import shutil
import zlib
from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO
from itertools import count
from pathlib import Path

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.output import OBJECT_ID, Change, Edit, TreeMerge, parse_edits, parse_merge, parse_raw
from merge_gate.adapters.git.process import Git, config_variables, terminated
from merge_gate.core.errors import Code, GateError
from merge_gate.core.facts import Entry

FIND_RENAMES = ("-M", "-l7000")  # the limit that a merge uses
# Not the histogram diff that a merge uses, whose cost grows with the square of the number of hunks.
LINE_DIFF = ("-U0", "--full-index", "--no-indent-heuristic")
# Fixed, so that the same work always becomes the same commit. Late, because git walks the newest commits first, and
# would go through all of history before it reached an old one.
_SIGNATURE = "merge-gate <merge-gate@invalid> 4000000000 +0000"
_CONFIG = f"""\
[core]
\tbare = true
\tattributesFile = {os.devnull}
\tfsync = none
\tlooseCompression = 1
[gc]
\tauto = 0
[maintenance]
\tauto = false
"""


def _create(path: Path, lender: Path | None, head: str, config: str, object_format: str) -> None:
    """Written by hand, which saves a process and keeps the user's templates and hooks out."""
    for folder in ("objects/info", "objects/pack", "refs"):
        (path / folder).mkdir(parents=True)
    (path / "HEAD").write_text(f"{head}\n")
    (path / "config").write_text(
        f"{config}[core]\n\trepositoryFormatVersion = 1\n[extensions]\n\tobjectFormat = {object_format}\n"
    )
    if lender:
        (path / "objects/info/alternates").write_bytes(os.fsencode(lender / "objects") + b"\n")
        if (lender / "shallow").exists():
            shutil.copyfile(lender / "shallow", path / "shallow")


def _lacking(sha: str) -> GateError:
    return GateError(Code.GIT_FAILED, f"The repository lacks the object {sha}.", "Run `git fsck`, or clone again.")


class Scratch:
    def __init__(
        self, path: Path, object_format: str, checkout: Checkout | None, settings: Iterable[tuple[str, str]]
    ) -> None:
        self.path = path
        self._object_format = object_format
        _create(path, checkout.common_dir if checkout else None, "ref: refs/heads/unborn", _CONFIG, object_format)
        isolation = {
            "GIT_DIR": str(path),
            "GIT_CONFIG_GLOBAL": str(path / "global-config"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_PARAMETERS": "",
            "GIT_ATTR_NOSYSTEM": "1",
        }
        self.git = Git(path, isolation | config_variables(settings))
        self._numbers = count()

    def lend(self, git_dir: Path, commit: str) -> None:
        """Makes another repository, at this commit, that borrows our objects."""
        _create(git_dir, self.path, commit, "", self._object_format)

    def new_path(self, purpose: str) -> Path:
        return self.path / f"{purpose}-{next(self._numbers)}"

    def shallow_commits(self) -> set[str]:
        """The commits whose parents we do not have."""
        path = self.path / "shallow"
        return set(path.read_text().split()) if path.exists() else set()

    def names_a_parent(self, commit: str) -> bool:
        """Read from the object itself, since git shows a shallow edge as having none."""
        return b"\nparent " in self.git.run("cat-file", "commit", commit).stdout.partition(b"\n\n")[0]

    def has_commit(self, sha: str) -> bool:
        return self.git.offline().run("cat-file", "-e", f"{sha}^{{commit}}", ok=None).status == 0

    def tree_of(self, commit: str) -> str:
        return self.git.run("rev-parse", f"{commit}^{{tree}}").text

    def first_parent(self, commit: str) -> str:
        return self.git.run("rev-parse", f"{commit}^").text

    def merge_bases(self, *commits: str) -> list[str]:
        return self.git.run("merge-base", "--all", "--octopus", *commits, ok=(0, 1)).lines

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.git.run("merge-base", "--is-ancestor", older, newer, ok=(0, 1)).status == 0

    def commits(self, *revisions: str) -> list[str]:
        return self.git.run("rev-list", "--stdin", stdin=terminated(revisions)).lines

    def read_optional(self, names: Iterable[str]) -> dict[str, bytes]:
        """The blobs among `names`, each an id or `TREE:PATH`, read by one process."""
        wanted = list(dict.fromkeys(names))
        if not wanted:
            return {}
        output = BytesIO(self.git.run("cat-file", "--buffer", "--batch", "-z", stdin=terminated(wanted, "\0")).stdout)
        blobs = {}
        for name in wanted:
            header = output.readline().split()
            if header[-1].isdigit() and OBJECT_ID.fullmatch(os.fsdecode(header[0])):
                content = output.read(int(header[-1]))
                output.read(1)
                if header[1] == b"blob":
                    blobs[name] = content
            else:  # git echoes a missing name, line breaks and all
                for _ in range(name.count("\n")):
                    output.readline()
        return blobs

    def read_blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        wanted = list(ids)
        blobs = self.read_optional(wanted)
        if missing := next((sha for sha in wanted if sha not in blobs), None):
            raise _lacking(missing)
        return blobs

    def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        """In bytes, without reading the objects."""
        if not (wanted := set(ids)):
            return {}
        listed = self.git.run(
            "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)", stdin=terminated(wanted)
        )
        sizes = dict(line.split() for line in listed.lines)
        if missing := next((sha for sha, size in sizes.items() if not size.isdigit()), None):
            raise _lacking(missing)
        return {sha: int(size) for sha, size in sizes.items()}

    def changes(self, old: str, new: str, *, renames: bool = False) -> list[Change]:
        listed = self.git.run("diff-tree", "-r", "--raw", "-z", *(FIND_RENAMES if renames else ()), old, new)
        return [change for change in parse_raw(listed.fields) if isinstance(change, Change)]

    def merge(self, branch: str, base: str, *options: str) -> TreeMerge:
        """`options` go before the command, as `-c` does."""
        merged = self.git.run(*options, "merge-tree", "--write-tree", "-z", branch, base, ok=(0, 1))
        if not merged.stdout:  # git also exits 1 for a commit that it cannot read
            raise merged.error()
        return parse_merge(iter(merged.fields), is_clean=merged.status == 0)

    def commit(self, tree: str, *parents: str) -> str:
        """A commit that exists only to be merged here. A scan makes hundreds, too many for a process each."""
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in dict.fromkeys(parents))]
        text = terminated([*lines, f"author {_SIGNATURE}", f"committer {_SIGNATURE}", "", "Trial"])
        stored = b"commit %d\0%s" % (len(text), text)
        sha, temporary = hashlib.new(self._object_format, stored).hexdigest(), self.new_path("commit")
        temporary.write_bytes(zlib.compress(stored, 1))
        (self.path / "objects" / sha[:2]).mkdir(exist_ok=True)
        temporary.replace(self.path / "objects" / sha[:2] / sha[2:])
        return sha

    def flat_commits(self, first: Mapping[str, Entry | bytes], *children: Mapping[str, Entry | bytes]) -> list[str]:
        """A commit of `first`, then a child of it for each of `children`. File names must need no quoting."""
        stream, ref = [], f"refs/flat/{next(self._numbers)}"
        # A pack is named after its content, and git fails when two threads write the same one.
        message = f"data {len(ref)}\n{ref}\n"
        for mark, files in enumerate((first, *children), 1):
            parent = "from :1\n" if mark > 1 else ""
            stream.append(f"commit {ref}\nmark :{mark}\ncommitter {_SIGNATURE}\n{message}{parent}deleteall\n".encode())
            for name, file in files.items():
                if isinstance(file, bytes):
                    stream += [f"M 100644 inline {name}\ndata {len(file)}\n".encode(), file, b"\n"]
                else:
                    stream.append(f"M 100644 {file.sha} {name}\n".encode())
            stream.append(f"\nget-mark :{mark}\n".encode())
        stream.append(f"reset {ref}\n".encode())  # so that no ref is written
        # Few objects are left loose, since thousands of small packs slow every later git.
        options = ("-c", "fastimport.unpackLimit=100", "-c", "pack.compression=0")
        # Else glibc gives zlib's memory back to the system after every file, which doubles the time.
        git = self.git.with_environment(MALLOC_TOP_PAD_=str(4 << 20))
        return git.run(*options, "fast-import", "--quiet", "--force", "--depth=0", stdin=b"".join(stream)).lines

    def line_edits(self, pairs: Sequence[tuple[Entry | bytes, Entry | bytes]]) -> list[list[Edit]]:
        """Git's line diff of each pair of files, in a fixed number of processes."""
        ids = [(self._blob_id(old), self._blob_id(new)) for old, new in pairs]
        differing = {key: pair for key, pair in zip(ids, pairs, strict=True) if key[0] != key[1]}
        if not differing:
            return [[] for _ in pairs]
        trees = ({spread_name(index): pair[side] for index, pair in enumerate(differing.values())} for side in (0, 1))
        # Through a file, so that the changed lines, which can be many, are never all in memory.
        patch = self.new_path("patch")
        self.git.run("diff-tree", "-r", "--text", *LINE_DIFF, f"--output={patch}", *self.flat_commits(*trees))
        with patch.open("rb") as lines:
            edits = parse_edits(b"".join(line for line in lines if line.startswith((b"index ", b"@@ "))))
        patch.unlink()
        return [edits[key] if key in differing else [] for key in ids]

    def _blob_id(self, file: Entry | bytes) -> str:
        if isinstance(file, Entry):
            return file.sha
        return hashlib.new(self._object_format, b"blob %d\0%s" % (len(file), file)).hexdigest()


def spread_name(index: int) -> str:
    """A name for the nth file of a flat commit. Git looks through a folder entry by entry, so folders stay small."""
    return f"flat/{index // 64}/{index}"
