"""What one side did to the source files: the words that it began to use, and the names that it removed."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from merge_gate.adapters.git.output import FileChange
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.reporting import fitting
from merge_gate.model.facts import Entry
from merge_gate.model.text import count
from merge_gate.syntax.languages import family_of, language_of, read_code
from merge_gate.syntax.lines import as_text, without_common_ends

if TYPE_CHECKING:
    from merge_gate.syntax.code import ParsedFile
    from merge_gate.syntax.language import Language

LARGEST_FILE = 2 << 20
BYTES_AT_ONCE = 64 << 20
WORD = re.compile(r"[\w$]+")

Warn = Callable[[str], None]


class Suspect(NamedTuple):
    """A name that one side removed, and that stands in a line which the other added."""

    # Of the file that had it, in the merged tree.
    path: str
    name: str
    # The type that it was a member of.
    owner: str | None = None
    is_module: bool = False


@dataclass(frozen=True)
class SourceEdit:
    change: FileChange
    # The lines that the file lost, and those that it gained.
    removed: str
    added: str

    @cached_property
    def language(self) -> "Language":
        language = language_of(self.change.old_path)
        assert language
        return language

    @cached_property
    def added_words(self) -> set[str]:
        return set(WORD.findall(self.added))

    @cached_property
    def may_have_removed(self) -> set[str]:
        """Told with no parser, so it holds too much. A definition that was only edited is on both kinds of line."""
        return _defined_words(self.language, self.removed, unless_in=self.added)

    @cached_property
    def may_have_added(self) -> set[str]:
        return _defined_words(self.language, self.added, unless_in=self.removed)

    @property
    def left_its_scope(self) -> bool:
        """As a Go file does that moves to another folder. Where files are imported by name, the module is missed."""
        old, new = self.change.old_path, self.change.path
        return not self.language.module_name(old) and self.language.scope_of(old) != self.language.scope_of(new)


def _defined_words(language: "Language", lines: str, unless_in: str) -> set[str]:
    also_there = Counter(found[0] for found in language.may_define.finditer(unless_in))
    words = set()
    for found in language.may_define.finditer(lines):
        also_there[found[0]] -= 1
        if also_there[found[0]] < 0:
            words.update(WORD.findall(" ".join(found.groups(""))))
    return words


def read_edits(scratch: Scratch, sides: Sequence[Sequence[FileChange]], warn: Warn) -> list[list[SourceEdit]]:
    """Only of the languages that more than one side changed."""
    families = Counter(family for changes in sides for family in {family_of(each.old_path) for each in changes})
    shared = {family for family in families if family and families[family] > 1}
    wanted = [[change for change in changes if family_of(change.old_path) in shared] for changes in sides]
    # Each conflict of a fleet meets the same edits of the base.
    unknown = [change for changes in wanted for change in changes if ("source edit", change) not in scratch.known]
    entries = [entry for change in unknown for entry in (change.old, change.new) if entry and entry.is_file]
    texts = read_texts(scratch, (entry.sha for entry in entries), warn)
    for change in unknown:
        old, new = (texts.get(entry.sha) if entry else "" for entry in (change.old, change.new))
        if old is not None and new is not None:
            scratch.known["source edit", change] = SourceEdit(change, *_changed_lines(old.split("\n"), new.split("\n")))
    known = scratch.known
    return [[known["source edit", each] for each in changes if ("source edit", each) in known] for changes in wanted]


def _changed_lines(old: Sequence[str], new: Sequence[str]) -> tuple[str, str]:
    in_old, in_new = without_common_ends(old, new, range(len(old)), range(len(new)))
    before, after = Counter(old[in_old.start : in_old.stop]), Counter(new[in_new.start : in_new.stop])
    return "\n".join(before - after), "\n".join(after - before)


def read_texts(scratch: Scratch, ids: Iterable[str], warn: Warn) -> dict[str, str]:
    """The smallest files first, as far as there is room."""
    sizes = scratch.sizes(ids)
    small = [sha for sha in sizes if sizes[sha] <= LARGEST_FILE]
    chosen = fitting(sorted(small, key=lambda sha: (sizes[sha], sha)), sizes, BYTES_AT_ONCE)
    if unread := len(sizes) - len(chosen):
        warn(f"The search for removed names left out {count(unread, 'source file')}, for size.")
    return {sha: as_text(blob) for sha, blob in scratch.read_blobs(chosen).items()}


def read_versions(scratch: Scratch, edit: SourceEdit) -> tuple["ParsedFile | None", "ParsedFile | None"]:
    """The file before the edit, and after it."""
    change = edit.change
    return _read_version(scratch, change.old_path, change.old), _read_version(scratch, change.path, change.new)


def _read_version(scratch: Scratch, path: str, entry: Entry | None) -> "ParsedFile | None":
    return read_code(path, as_text(scratch.read_file(entry)))


def removed_by(scratch: Scratch, edit: SourceEdit, wanted: Collection[str], unread: set[str]) -> Iterator[Suspect]:
    """Those among `wanted`. A file that its grammar cannot read is added to `unread`."""
    change, language = edit.change, edit.language
    if not change.old or not change.old.is_file:
        return
    has_left = edit.left_its_scope
    words = edit.may_have_removed
    if has_left:
        words = _defined_words(language, as_text(scratch.read_file(change.old)), unless_in="")
    words = {word for word in words if word in wanted and not language.provided.fullmatch(word)}
    read = cache(partial(_read_version, scratch))
    for word in sorted(words):
        # Each conflict of a fleet asks this of the same edits of the base.
        key = ("lost from", change, word)
        if key not in scratch.known:
            scratch.known[key] = _owners_that_lost(word, edit, read)
        if scratch.known[key] is None:
            unread.add(change.path)
            return
        path = change.old_path if has_left else change.path
        yield from (Suspect(path, word, owner) for owner in scratch.known[key])
    if not change.new or change.old_path != change.path:
        name = language.module_name(change.old_path)
        if name and all(word in wanted for word in WORD.findall(name)):
            yield Suspect(change.old_path, name, is_module=True)


def _owners_that_lost(
    word: str, edit: SourceEdit, read: Callable[[str, Entry | None], "ParsedFile | None"]
) -> list[str | None] | None:
    """None if a grammar cannot read the file. Most words are local names, for which one version is enough."""
    change = edit.change
    old = read(change.old_path, change.old)
    if not old:
        return None
    owners = old.owners_of(word) - {""}
    if owners:
        new = read(change.path, change.new)
        if not new:
            return None
        if not edit.left_its_scope:
            owners -= new.owners_of(word)
    return sorted(owners, key=str)
