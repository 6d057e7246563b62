"""A throwaway bare repository that borrows the checkout's objects. All fetching and merging happens here."""

import hashlib
import os
import shutil
import threading
import zlib
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

from merge_gate.adapters.git.answers import Answers
from merge_gate.adapters.git.checkout import Checkout
from merge_gate.adapters.git.objects import FOLDER_MODE, ObjectReader, Stored, StrictGit
from merge_gate.adapters.git.output import Edit, FileChange, TreeMerge, parse_edits, parse_merge, parse_raw
from merge_gate.adapters.git.process import Finished, Git, config_variables, terminated
from merge_gate.model.facts import Entry

FIND_RENAMES = ("-M", "-l7000")  # the limit that a merge uses
# Not the histogram diff that a merge uses, whose cost grows with the square of the number of hunks.
LINE_DIFF = ("-U0", "--full-index", "--no-indent-heuristic")
# Fixed, so that the same work always becomes the same commit. Late, because git walks the newest commits first, and
# would go through all of history before it reached an old one.
TRIAL_TIME = 4_000_000_000
_SIGNATURE = f"merge-gate <merge-gate@invalid> {TRIAL_TIME} +0000"
_OLDEST_SIGNATURE = "merge-gate <merge-gate@invalid> 0 +0000"
_MOST_BYTES_KEPT = 16 << 20
_FILES_IN_A_FOLDER = 64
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


class Scratch:
    def __init__(
        self, path: Path, object_format: str, checkout: Checkout | None, settings: Iterable[tuple[str, str]]
    ) -> None:
        self.path = path
        self.object_format = object_format
        _create(path, checkout.common_dir if checkout else None, "ref: refs/heads/unborn", _CONFIG, object_format)
        isolation = {
            "GIT_DIR": str(path),
            "GIT_CONFIG_GLOBAL": str(path / "global-config"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_PARAMETERS": "",
            "GIT_ATTR_NOSYSTEM": "1",
        }
        self.git: Git = StrictGit(path, isolation | config_variables(settings))
        # What one step has found out about some objects, which spares a later step the work. Keys begin with a name.
        self.known: dict[tuple[Hashable, ...], Any] = {}
        self.answers = Answers()
        self._numbers = count()
        self.objects = ObjectReader(self.git)
        self._outputs: dict[bytes, Finished] = {}
        self._being_asked: dict[bytes, threading.Lock] = {}
        self._bytes_kept = 0
        self.on_close = ExitStack()
        self.on_close.callback(self.objects.close)

    def close(self) -> None:
        self.on_close.close()

    def ask(self, *arguments: str, stdin: bytes = b"", ok: Collection[int] = (0,)) -> Finished:
        """Runs git once for each question. So name objects by id, never by a ref, which can move."""
        # Only a fetch that moves the shallow edges changes what history says of a commit.
        question = hashlib.sha256(ascii((arguments, stdin, ok, sorted(self.shallow_commits()))).encode()).digest()
        # A second thread with the same question waits for the first one's answer.
        with self._being_asked.setdefault(question, threading.Lock()):
            answer = self._outputs.get(question)
            if not answer:
                answer = self.git.run(*arguments, stdin=stdin, ok=ok)
                self._keep(question, answer)
        self._being_asked.pop(question, None)
        return answer

    def _keep(self, question: bytes, answer: Finished) -> None:
        if self._bytes_kept > _MOST_BYTES_KEPT:
            self._outputs.clear()
            self._bytes_kept = 0
        if not answer.stderr and len(answer.stdout) < _MOST_BYTES_KEPT:
            self._outputs[question] = answer
            self._bytes_kept += len(answer.stdout)

    def lend(self, git_dir: Path, commit: str) -> None:
        """Makes another repository, at this commit, that borrows our objects."""
        _create(git_dir, self.path, commit, "", self.object_format)

    def new_path(self, purpose: str) -> Path:
        return self.path / f"{purpose}-{next(self._numbers)}"

    def shallow_commits(self) -> set[str]:
        """The commits whose parents we do not have."""
        path = self.path / "shallow"
        return set(path.read_text().split()) if path.exists() else set()

    def stored_parents(self, commit: str) -> set[str]:
        """Read from the object itself, since git shows a shallow edge as having none."""
        header = os.fsdecode(self.objects.read([commit])[commit].content).partition("\n\n")[0]
        return {line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")}

    def has_commit(self, sha: str) -> bool:
        return bool(self.objects.find([f"{sha}^{{commit}}"]))

    def tree_of(self, commit: str) -> str:
        return self._id_of(f"{commit}^{{tree}}")

    def first_parent(self, commit: str) -> str:
        return self._id_of(f"{commit}^")

    def _id_of(self, name: str) -> str:
        return self.objects.read([name], "info")[name].sha

    def merge_bases(self, *commits: str) -> list[str]:
        found = self.ask("merge-base", "--all", "--octopus", *commits, ok=(0, 1)).lines
        self.known["merge bases", frozenset(commits)] = found
        return found

    def known_merge_bases(self, *commits: str) -> list[str]:
        """What was last found for these commits, with no process. Empty if nobody has asked."""
        return list(self.known.get(("merge bases", frozenset(commits)), ()))

    def last_merge_bases(self, *commits: str) -> list[str]:
        """It asks git only if nobody has."""
        return self.known_merge_bases(*commits) or self.merge_bases(*commits)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", older, newer, ok=(0, 1)).status == 0

    def find_entries(self, names: Iterable[str]) -> dict[str, Entry]:
        """Those of `names` that exist, each a `TREE:PATH`. A folder on the way that cannot be read is an error."""
        found = {}
        for name in names:
            tree, _, path = name.partition(":")
            entry: Entry | None = Entry(FOLDER_MODE, tree)
            for part in path.split("/"):
                folder = self.objects.list_folder(entry.sha) if entry and entry.mode == FOLDER_MODE else {}
                entry = folder.get(part)
            if entry:
                found[name] = entry
        return found

    def read_optional(self, names: Iterable[str]) -> dict[str, bytes]:
        """The files among `names`, each a `TREE:PATH`. One that exists but cannot be read is an error."""
        entries = self.find_entries(names)
        ids = {name: entry.sha for name, entry in entries.items() if entry.mode not in (FOLDER_MODE, "160000")}
        blobs = self.read_blobs(ids.values())
        return {name: blobs[sha] for name, sha in ids.items()}

    def read_blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        return {sha: blob.content for sha, blob in self._read_objects(ids, "contents").items()}

    def read_file(self, entry: Entry | None) -> bytes:
        """Empty for what is absent, or no plain file."""
        return self.read_blobs([entry.sha])[entry.sha] if entry and entry.is_file else b""

    def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        """In bytes, without reading the objects."""
        return {sha: blob.size for sha, blob in self._read_objects(ids, "info").items()}

    def _read_objects(self, ids: Iterable[str], command: str) -> dict[str, Stored]:
        wanted = list(ids)
        at_hand = self.answers.about("object")
        read = self.objects.read((sha for sha in wanted if sha not in at_hand), command)
        return {sha: read.get(sha) or at_hand[sha] for sha in wanted}

    def changes(self, old: str, new: str, *, renames: bool = False) -> list[FileChange]:
        if renames and ("changes", old, new) in self.known:
            return list(self.known["changes", old, new])
        listed = self.ask("diff-tree", "-r", "--raw", "-z", *(FIND_RENAMES if renames else ()), old, new)
        return [change for change in parse_raw(listed.fields) if isinstance(change, FileChange)]

    def merge(self, branch: str, base: str, *options: str) -> TreeMerge:
        """`options` go before the command, as `-c` does."""
        known: TreeMerge | None = self.answers.about("merge", *options).get((branch, base))
        if known:
            return known
        merged = self.ask(*options, "merge-tree", "--write-tree", "-z", branch, base, ok=(0, 1))
        if not merged.stdout:  # git also exits 1 for a commit that it cannot read
            raise merged.error()
        return parse_merge(iter(merged.fields), is_clean=merged.status == 0)

    def commit(self, tree: str, *parents: str, message: str = "Trial") -> str:
        """A commit that exists only to be merged here."""
        return self._write_commit(tree, parents, _SIGNATURE, message)

    def oldest_commit(self) -> str:
        """An empty commit without parents, dated before every other."""
        empty_tree = hashlib.new(self.object_format, b"tree 0\0").hexdigest()
        return self._write_commit(empty_tree, (), _OLDEST_SIGNATURE, "Trial")

    def _write_commit(self, tree: str, parents: Sequence[str], signature: str, message: str) -> str:
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in dict.fromkeys(parents))]
        text = terminated([*lines, f"author {signature}", f"committer {signature}", "", message])
        return self.write_object("commit", text)

    def write_object(self, kind: str, content: bytes) -> str:
        """By hand, since a scan makes hundreds, too many for a process each."""
        stored = b"%s %d\0%s" % (kind.encode(), len(content), content)
        sha = hashlib.new(self.object_format, stored).hexdigest()
        file = self.path / f"objects/{sha[:2]}/{sha[2:]}"
        file.parent.mkdir(exist_ok=True)
        temporary = self.new_path("object")
        temporary.write_bytes(zlib.compress(stored, 0))
        temporary.replace(file)
        return sha

    def flat_commits(self, first: Mapping[str, Entry | bytes], *children: Mapping[str, Entry | bytes]) -> list[str]:
        """A commit of `first`, then a child of it for each of `children`. File names are those of `spread_name`."""
        parent = self.commit(self._write_tree(first))
        return [parent, *(self.commit(self._write_tree(files), parent) for files in children)]

    def _write_tree(self, files: Mapping[str, Entry | bytes]) -> str:
        folders: dict[str, dict[str, Entry | bytes]] = {}
        records = {}
        for path, file in files.items():
            name, _, rest = path.partition("/")
            if rest:
                folders.setdefault(name, {})[rest] = file
            else:
                sha = file.sha if isinstance(file, Entry) else self.write_object("blob", file)
                records[name] = f"100644 {name}\0".encode() + bytes.fromhex(sha)
        for name, inside in folders.items():  # git sorts a folder as if its name ended in a slash
            records[f"{name}/"] = f"40000 {name}\0".encode() + bytes.fromhex(self._write_tree(inside))
        return self.write_object("tree", b"".join(records[name] for name in sorted(records)))

    def line_edits(
        self, pairs: Sequence[tuple[Entry | bytes, Entry | bytes]], options: Sequence[str] = ("--text", *LINE_DIFF)
    ) -> list[list[Edit]]:
        """Git's line diff of each pair of files, in a fixed number of processes."""
        ids = [(self.blob_id(old), self.blob_id(new)) for old, new in pairs]
        differing = {key: pair for key, pair in zip(ids, pairs, strict=True) if key[0] != key[1]}
        edits = self.answers.about("line edits", *options)
        if unknown := [pair for key, pair in differing.items() if key not in edits]:
            edits.update(self._diff_files(unknown, options))
        return [edits[key] if key in differing else [] for key in ids]

    def _diff_files(
        self, pairs: Sequence[tuple[Entry | bytes, Entry | bytes]], options: Sequence[str]
    ) -> dict[tuple[str, str], list[Edit]]:
        trees = ({spread_name(index): pair[side] for index, pair in enumerate(pairs)} for side in (0, 1))
        # Through a file, so that the changed lines, which can be many, are never all in memory.
        patch = self.new_path("patch")
        self.git.run("diff-tree", "-r", *options, f"--output={patch}", *map(self._write_tree, trees))
        with patch.open("rb") as lines:
            edits = parse_edits(b"".join(line for line in lines if line.startswith((b"index ", b"@@ "))))
        patch.unlink()
        return edits

    def blob_id(self, file: Entry | bytes) -> str:
        if isinstance(file, Entry):
            return file.sha
        return hashlib.new(self.object_format, b"blob %d\0%s" % (len(file), file)).hexdigest()


def spread_name(index: int) -> str:
    """A name for the nth file of a flat commit. Git looks through a folder entry by entry, so folders stay small."""
    if index < _FILES_IN_A_FOLDER:  # the usual case, which needs one tree and not three
        return f"file-{index}"
    return f"flat/{index // _FILES_IN_A_FOLDER}/{index}"
