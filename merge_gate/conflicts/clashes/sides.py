"""The trees of one merge, as the finders read them, and what a finder must answer."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from merge_gate.adapters.git.objects import FOLDER_MODE
from merge_gate.adapters.git.output import FileChange
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.model.facts import Clash, Entry, MergeSides, Stages
from merge_gate.model.text import is_binary, valid_unicode
from merge_gate.syntax.lines import as_text

LARGEST_FILE = 16 << 20
# A claim that any other edit of the same file or folder may clash with.
ANYTHING = "*"
_HUNK = re.compile(r"(?ms)^<{7,} [^\n]*\n(?P<kept>.*?)^(?:\|{7,} |={7,}$).*?^>{7,} [^\n]*")

Answer = TypeVar("Answer")


def remembered(scratch: Scratch, key: tuple[Hashable, ...], work_out: Callable[[], Answer]) -> Answer:
    """Many merges of one run meet the same versions of a file."""
    if key not in scratch.known:
        scratch.known[key] = work_out()
    answer: Answer = scratch.known[key]
    return answer


def list_folder(scratch: Scratch, tree: str, folder: str) -> Mapping[str, Entry]:
    """Empty if the tree, or the commit, has no such folder."""
    entries = scratch.objects.list_folder(tree)
    for name in filter(None, folder.split("/")):
        entry = entries.get(name)
        entries = scratch.objects.list_folder(entry.sha) if entry and entry.mode == FOLDER_MODE else {}
    return entries


def entry_at(scratch: Scratch, tree: str, path: str) -> Entry | None:
    folder, _, name = path.rpartition("/")
    return list_folder(scratch, tree, folder).get(name)


def read_ahead(scratch: Scratch, entries: Iterable[Entry | None]) -> Mapping[str, str | None]:
    """By id. It keeps the texts for `read_text`, since many files at once cost little more than one."""
    kept: dict[str, str | None] = scratch.known.get(("texts",), {})
    wanted = {entry.sha for entry in entries if entry and entry.is_file}
    if wanted <= kept.keys():
        return kept
    sizes = scratch.sizes(wanted - kept.keys())
    blobs = scratch.read_blobs(sha for sha, size in sizes.items() if size <= LARGEST_FILE)
    # A new dictionary each time, since threads share it. Only the latest batch is kept.
    texts = {sha: kept.get(sha) for sha in wanted}
    texts.update((sha, as_text(blob)) for sha, blob in blobs.items() if not is_binary(blob))
    scratch.known["texts",] = texts
    return texts


def read_text(scratch: Scratch, entry: Entry | None) -> str | None:
    """Empty for what is absent or no plain file. None for a file that is too large, or not text."""
    if not (entry and entry.is_file):
        return ""
    return read_ahead(scratch, [entry])[entry.sha]


def read_lines(scratch: Scratch, change: FileChange) -> tuple[list[str], list[str]] | None:
    """Before the change and after it."""
    old, new = read_text(scratch, change.old), read_text(scratch, change.new)
    if old is None or new is None:
        return None
    return old.split("\n"), new.split("\n")


class MergedText(NamedTuple):
    """Where git marked a conflict, it has the first side's lines. Every line keeps its number."""

    text: str
    # From 1. Nobody has decided yet what will stand there.
    marked_lines: Collection[int]


def without_markers(text: str) -> MergedText:
    marked: set[int] = set()

    def first_side(hunk: re.Match[str]) -> str:
        first = text.count("\n", 0, hunk.start()) + 1
        marked.update(range(first, first + hunk[0].count("\n") + 1))
        return "\n" + hunk["kept"] + "\n" * text.count("\n", hunk.end("kept"), hunk.end())

    return MergedText(_HUNK.sub(first_side, text) if "<<<<<<<" in text else text, marked)


class SharedFile(NamedTuple):
    """A file that both sides changed, under the name that it has in the result."""

    path: str
    versions: Stages
    merged: Entry


@dataclass(frozen=True)
class MergedSides:
    scratch: Scratch
    commits: MergeSides
    # A tree or a commit. It may hold markers, or a resolution.
    merged: str
    warn: Callable[[str], None]

    def folder(self, tree: str, path: str) -> Mapping[str, Entry]:
        return list_folder(self.scratch, tree, path)

    def shared_file(self, path: str) -> SharedFile | None:
        """`path` is its name in the ancestor. None unless the result has it, in a version that neither side has."""
        old = entry_at(self.scratch, self.commits.ancestor, path)
        merged_path = path
        versions = []
        for side in (self.commits.branch, self.commits.base):
            version = entry_at(self.scratch, side, path)
            if old and not version:
                changes = self.scratch.changes(self.commits.ancestor, side, renames=True)
                for change in changes:
                    if change.old_path == path:
                        merged_path, version = change.path, change.new
            versions.append(version)
        merged = entry_at(self.scratch, self.merged, merged_path)
        if not (merged and merged.is_file and all(versions)) or merged in versions:
            return None
        return SharedFile(merged_path, Stages(old, *versions), merged)

    def warn_of_skipped(self, check: str, path: str, why: str) -> None:
        self.warn(f"The check for {check} skipped {valid_unicode(path)}, since {why}.")


class Finder(NamedTuple):
    """Finds one kind of clash. The first two questions are cheap, and spare nearly every merge the third."""

    # The files or folders in which a change to this path could clash. A folder ends with a slash.
    areas: Callable[[str], Iterable[str]]
    # What a change puts into one of those. Two sides can clash there only if they share a claim.
    claims: Callable[[Scratch, str, FileChange], Collection[str]]
    find: Callable[[MergedSides, str], Iterable[Clash]]
    # Whether `claims` reads the file at this path.
    reads: Callable[[str], bool] = lambda path: True
