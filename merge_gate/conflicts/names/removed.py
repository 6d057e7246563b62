"""Compares the two sides for names that one removed and the other began to use, then looks for those uses."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from posixpath import basename, splitext

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.output import FileChange
from merge_gate.adapters.git.scratch import FIND_RENAMES, Scratch
from merge_gate.adapters.git.trees import files_with_words, list_files
from merge_gate.conflicts.names.go import GO
from merge_gate.conflicts.names.javascript import JAVASCRIPT
from merge_gate.conflicts.names.python import PYTHON
from merge_gate.conflicts.names.rust import RUST
from merge_gate.conflicts.names.sources import Language, Sources, Suspect
from merge_gate.conflicts.reporting import fitting
from merge_gate.model.facts import Entry, RemovedName, Remover, Use
from merge_gate.model.text import count

LARGEST_FILE = 2 << 20
BYTES_AT_ONCE = 64 << 20
_LANGUAGES = {suffix: language for language in (PYTHON, JAVASCRIPT, GO, RUST) for suffix in language.suffixes}
_WORD = re.compile(r"[\w$]+")
_SIDE = r"(?:(?!<{7}|\|{7}|>{7}).*\n)*?"
_HUNK = re.compile(
    rf"(?m)^<{{7,}}.*\n(?P<branch>{_SIDE})(?:\|{{7,}}.*\n{_SIDE})?={{7,}}\n(?P<base>(?>{_SIDE}(?=>{{7}})))>.*"
)
_OTHER: Mapping[Remover, Remover] = {"branch": "base", "base": "branch"}

Warn = Callable[[str], None]


@dataclass(frozen=True)
class _Edit:
    """What one side did to one source file."""

    change: FileChange
    language: Language
    # The lines that it lost, and those that it gained.
    removed: str
    added: str

    @property
    def is_gone_from_its_scope(self) -> bool:
        scope_of = self.language.scope_of
        return bool(scope_of and scope_of(self.change.old_path) != scope_of(self.change.path))


def removed_names(
    scratch: Scratch, ancestor: str, branch: str, base: str, merged: str, warn: Warn = lambda message: None
) -> list[RemovedName]:
    """`merged` is a tree or a commit, and may hold markers, with the branch's side first.

    `warn` hears of files too large to read.
    """
    if ancestor in (branch, base):
        return []
    commits: dict[Remover, str] = {"branch": branch, "base": base}
    edits = _read_edits(scratch, ancestor, commits, warn)
    suspects = {side: list(_suspects(scratch, edits[side], edits[_OTHER[side]])) for side in commits}
    of_both = [suspect for found in suspects.values() for suspect in found]
    if not of_both:
        return []
    trees = [merged, *(commits[side] for side in commits if suspects[side])]
    sources = _read_sources(scratch, trees, of_both, warn)
    found: list[RemovedName] = []
    for side in commits:
        if suspects[side]:
            found += _confirmed(side, suspects[side], sources[commits[side]], sources[merged], edits[_OTHER[side]])
    return found


def _changed_lines(old: str, new: str) -> tuple[str, str]:
    before, after = Counter(old.split("\n")), Counter(new.split("\n"))
    return "\n".join(before - after), "\n".join(after - before)


def _language_of(path: str) -> Language | None:
    return _LANGUAGES.get(splitext(path)[1])


def _belongs_to(language: Language, path: str) -> bool:
    return _language_of(path) is language or basename(path) == language.manifest


def _read(scratch: Scratch, ids: Iterable[str], warn: Warn) -> dict[str, str]:
    """The smallest files first, as far as there is room."""
    sizes = scratch.sizes(ids)
    small = [sha for sha in sizes if sizes[sha] <= LARGEST_FILE]
    chosen = fitting(sorted(small, key=lambda sha: (sizes[sha], sha)), sizes, BYTES_AT_ONCE)
    if unread := len(sizes) - len(chosen):
        warn(f"The search for removed names left out {count(unread, 'source file')}, for size.")
    return {sha: _as_text(blob) for sha, blob in scratch.read_blobs(chosen).items()}


def _as_text(blob: bytes) -> str:
    # In a merged file, the BOM may stand after a marker.
    return blob.decode(errors="replace").replace("\ufeff", "").replace("\r\n", "\n")


def _read_edits(
    scratch: Scratch, ancestor: str, commits: Mapping[Remover, str], warn: Warn
) -> dict[Remover, list[_Edit]]:
    listed = diff_all(scratch, [(ancestor, commit) for commit in commits.values()], *FIND_RENAMES)
    shared = set.intersection(*({_language_of(change.old_path) for change in changes} for changes in listed))
    wanted = [
        (side, change, language)
        for side, changes in zip(commits, listed, strict=True)
        for change in changes
        if (language := _language_of(change.old_path)) and language in shared
    ]
    # Each conflict of a fleet meets the same edits of the base.
    keys = {change: ("changed lines", change.old, change.new) for _, change, _ in wanted}
    unknown = [change for change in keys if keys[change] not in scratch.known]
    entries = [entry for change in unknown for entry in (change.old, change.new) if entry and entry.is_file]
    texts = _read(scratch, (entry.sha for entry in entries), warn)
    for change in unknown:
        old, new = (texts.get(entry.sha) if entry else "" for entry in (change.old, change.new))
        if old is not None and new is not None:
            scratch.known[keys[change]] = _changed_lines(old, new)
    edits: dict[Remover, list[_Edit]] = {side: [] for side in commits}
    for side, change, language in wanted:
        if keys[change] in scratch.known:
            edits[side].append(_Edit(change, language, *scratch.known[keys[change]]))
    return edits


def _suspects(scratch: Scratch, edits: Sequence[_Edit], others: Sequence[_Edit]) -> Iterator[Suspect]:
    """What `edits` removed, of the words on the lines that `others` added. Modules come last."""
    added = "\n".join(edit.added for edit in others)
    words = set(_WORD.findall(added))
    moved = {edit.change.old_path: edit.change.path for edit in others if edit.change.old_path != edit.change.path}
    for edit in edits:
        path = edit.change.old_path if edit.is_gone_from_its_scope else edit.change.path
        yield from _removed_from(scratch, edit, moved.get(path, path), words)
    for edit in edits:
        change, module_name = edit.change, edit.language.module_name
        if module_name and (not change.new or change.old_path != change.path):
            name = module_name(change.old_path)
            if name and words.issuperset(_WORD.findall(name)):
                yield Suspect(change.old_path, name, is_module=True)


def _removed_from(scratch: Scratch, edit: _Edit, path: str, wanted: set[str]) -> list[Suspect]:
    language = edit.language
    old, new, removed_lines = edit.change.old, edit.change.new, edit.removed
    if edit.is_gone_from_its_scope:
        new, removed_lines = None, _as_text(scratch.read_file(old))
    defining = " ".join(group for found in language.may_define.finditer(removed_lines) for group in found.groups(""))
    if wanted.isdisjoint(_WORD.findall(defining)):
        return []
    before, after = (language.definitions(_as_text(scratch.read_file(entry))) for entry in (old, new))
    if before is None or after is None:
        return []
    return sorted((Suspect(path, name, owner) for name, owner in before - after if name in wanted), key=str)


def _read_sources(
    scratch: Scratch, trees: Sequence[str], suspects: Sequence[Suspect], warn: Warn
) -> dict[str, dict[Language, Sources]]:
    """By tree. A language is left out if one of its files cannot be read, since that may hold a definition."""
    languages = {language for suspect in suspects if (language := _language_of(suspect.path))}
    patterns = [f"*{suffix}" for language in languages for suffix in language.suffixes]
    holding = files_with_words(scratch, trees, {suspect.name for suspect in suspects}, patterns)
    definers = {suspect.path for suspect in suspects}
    listings = {tree: list_files(scratch, tree) for tree in trees}
    manifests = {language.manifest for language in languages}
    always = definers | {path for files in listings.values() for path in files if basename(path) in manifests}
    wanted: dict[str, dict[str, Entry]] = {
        tree: {path: files[path] for path in sorted(holding[tree] | always) if path in files and files[path].is_file}
        for tree, files in listings.items()
    }
    texts = _read(scratch, (entry.sha for files in wanted.values() for entry in files.values()), warn)
    sources: dict[str, dict[Language, Sources]] = {tree: {} for tree in trees}
    for language in languages:
        parses: dict[str, object] = {}
        for tree, files in wanted.items():
            ids = {path: entry.sha for path, entry in files.items() if _belongs_to(language, path)}
            if all(sha in texts for sha in ids.values()):
                by_path = {path: texts[sha] for path, sha in ids.items()}
                sources[tree][language] = Sources(frozenset(listings[tree]), by_path, parses)
    return sources


def _confirmed(
    side: Remover,
    suspects: Sequence[Suspect],
    on_its_side: Mapping[Language, Sources],
    merged: Mapping[Language, Sources],
    others: Sequence[_Edit],
) -> Iterator[RemovedName]:
    added_lines = {line for edit in others for line in edit.added.split("\n")}
    readable = merged.keys() & on_its_side.keys()
    views = {language: _views(merged[language], on_its_side[language], side) for language in readable}
    reported: set[Use] = set()
    for suspect in suspects:
        language = _language_of(suspect.path)
        if language is None or language not in views:
            continue
        uses = _uses_in_result(language, suspect, views[language], added_lines)
        if suspect.is_module:  # a line that imports a removed name from it has been named
            uses -= reported
        # If the side that removed it goes on using it, it comes from somewhere that we cannot see.
        if uses and not any(language.broken_uses(suspect, on_its_side[language])):
            reported |= uses
            name = ".".join(filter(None, (suspect.owner, suspect.name)))
            yield RemovedName(name, side, suspect.path, tuple(sorted(uses)), suspect.is_module)


def _views(merged: Sources, on_its_side: Sources, remover: Remover) -> list[Sources]:
    """With every conflict settled for the remover, and then, if there is one, for the other side."""
    unchanged = frozenset(path for path, text in merged.texts.items() if on_its_side.texts.get(path) == text)
    merged = replace(merged, unchanged=unchanged)
    views = [
        replace(merged, texts={path: _only_side(text, side) for path, text in merged.texts.items()})
        for side in (remover, _OTHER[remover])
    ]
    return views[:1] if views[0] == views[1] else views


def _only_side(text: str, side: Remover) -> str:
    """The rest of each hunk becomes empty lines, so that every line keeps its number."""

    def keep(hunk: re.Match[str]) -> str:
        before = text.count("\n", hunk.start(), hunk.start(side))
        after = text.count("\n", hunk.end(side), hunk.end())
        return "\n" * before + hunk[side] + "\n" * after

    return _HUNK.sub(keep, text) if "<<<<<<<" in text else text


def _uses_in_result(language: Language, suspect: Suspect, views: Sequence[Sources], added_lines: set[str]) -> set[Use]:
    uses = set(language.broken_uses(suspect, views[0]))
    # Between markers, a line counts only if the other side added it: the remover has dealt with the older ones.
    for view in views[1:]:
        inside = language.broken_uses(suspect, view)
        uses |= {use for use in inside if view.texts[use.path].split("\n")[use.line - 1] in added_lines}
    return uses
