"""Compares the two sides for names that one removed and the other began to use, then looks for those uses."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from posixpath import basename

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.scratch import FIND_RENAMES, Scratch
from merge_gate.adapters.git.trees import files_with_words, list_files
from merge_gate.conflicts.names.edits import WORD, SourceEdit, Suspect, Warn, read_edits, read_texts, removed_by
from merge_gate.model.facts import Entry, RemovedName, Remover, Use
from merge_gate.model.text import some_of
from merge_gate.syntax.languages import SUFFIXES, family_of
from merge_gate.syntax.sources import Sources

_SIDE = r"(?:(?!<{7}|\|{7}|>{7}).*\n)*?"
_HUNK = re.compile(
    rf"(?m)^<{{7,}}.*\n(?P<branch>{_SIDE})(?:\|{{7,}}.*\n{_SIDE})?={{7,}}\n(?P<base>(?>{_SIDE}(?=>{{7}})))>.*"
)
_OTHER: Mapping[Remover, Remover] = {"branch": "base", "base": "branch"}
# Telling what became of a name walks history.
_MOST_FOLLOWED = 20


@dataclass(frozen=True)
class _Side:
    name: Remover
    commit: str
    edits: Sequence[SourceEdit]
    # Each with the edit that removed it.
    suspects: Mapping[Suspect, SourceEdit]


def removed_names(
    scratch: Scratch, ancestor: str, branch: str, base: str, merged: str, warn: Warn = lambda message: None
) -> list[RemovedName]:
    """`merged` is a tree or a commit, and may hold markers, with the branch's side first.

    `warn` hears of the files that could not be read.
    """
    if ancestor in (branch, base):
        return []
    unread: set[str] = set()
    changes = diff_all(scratch, [(ancestor, branch), (ancestor, base)], *FIND_RENAMES)
    on_branch, on_base = read_edits(scratch, changes, warn)
    sides = (
        _Side("branch", branch, on_branch, _suspects(scratch, on_branch, on_base, unread)),
        _Side("base", base, on_base, _suspects(scratch, on_base, on_branch, unread)),
    )
    found: list[RemovedName] = []
    if any(side.suspects for side in sides):
        sources = _read_sources(scratch, merged, sides, warn)
        for side, other in (sides, sides[::-1]):
            found += _confirmed(scratch, side, other, sources, merged, ancestor)
        for each in sources.values():
            unread.update(path for (path, _), code in each.parsed.items() if not code)
    if unread:
        warn(f"The search for removed names skipped what a grammar cannot read: {some_of(sorted(unread))}.")
    return found


def suspect_pairs(scratch: Scratch, base: str, tips: Sequence[str]) -> set[tuple[int, int]]:
    """Each tip is one change, landed alone on `base`. The first of a pair removed a name that the second wrote."""
    changes = diff_all(scratch, [(base, tip) for tip in tips], *FIND_RENAMES)
    sides = read_edits(scratch, changes, lambda message: None)
    writers: defaultdict[str | None, defaultdict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for position, edits in enumerate(sides):
        for edit in edits:
            by_word = writers[family_of(edit.change.old_path)]
            for word in edit.added_words:
                by_word[word].add(position)
    pairs = set()
    for position, edits in enumerate(sides):
        for edit in edits:
            by_word = writers[family_of(edit.change.old_path)]
            for suspect in removed_by(scratch, edit, by_word, set()):
                others = set.intersection(*(by_word[word] for word in WORD.findall(suspect.name)))
                pairs |= {(position, other) for other in others if other != position}
    return pairs


def _suspects(
    scratch: Scratch, edits: Sequence[SourceEdit], others: Sequence[SourceEdit], unread: set[str]
) -> dict[Suspect, SourceEdit]:
    """Modules come last."""
    words: defaultdict[str | None, set[str]] = defaultdict(set)
    for edit in others:
        words[family_of(edit.change.old_path)] |= edit.added_words
    moved = {edit.change.old_path: edit.change.path for edit in others}
    found = {}
    for edit in edits:
        for suspect in removed_by(scratch, edit, words[family_of(edit.change.old_path)], unread):
            if not suspect.is_module:
                suspect = suspect._replace(path=moved.get(suspect.path, suspect.path))
            found[suspect] = edit
    return dict(sorted(found.items(), key=lambda item: item[0].is_module))


def _read_sources(
    scratch: Scratch, merged: str, sides: Sequence[_Side], warn: Warn
) -> dict[tuple[str, str | None], Sources]:
    """By tree and family. A family is left out if one of its files is too large, since that may hold a definition."""
    suspects = {suspect: edit for side in sides for suspect, edit in side.suspects.items()}
    trees = [merged, *(side.commit for side in sides if side.suspects)]
    manifests = {family_of(suspect.path): edit.language.manifest for suspect, edit in suspects.items()}
    patterns = [f"*{suffix}" for family in manifests if family for suffix in SUFFIXES[family]]
    words = {word for suspect in suspects for word in (suspect.name, suspect.owner) if word}
    holding = files_with_words(scratch, trees, words, patterns)
    definers = {suspect.path for suspect in suspects}
    listings = {tree: list_files(scratch, tree) for tree in trees}
    always = definers | {path for files in listings.values() for path in files if basename(path) in manifests.values()}
    wanted: dict[str, dict[str, Entry]] = {
        tree: {path: files[path] for path in sorted(holding[tree] | always) if path in files and files[path].is_file}
        for tree, files in listings.items()
    }
    texts = read_texts(scratch, (entry.sha for files in wanted.values() for entry in files.values()), warn)
    sources = {}
    shared = Sources(frozenset(), {})
    for family, manifest in manifests.items():
        for tree, files in wanted.items():
            paths = [path for path in files if family_of(path) == family or basename(path) == manifest]
            if all(files[path].sha in texts for path in paths):
                by_path = {path: texts[files[path].sha] for path in paths}
                sources[tree, family] = replace(shared, paths=frozenset(listings[tree]), texts=by_path)
    return sources


def _confirmed(
    scratch: Scratch,
    side: _Side,
    other: _Side,
    sources: Mapping[tuple[str, str | None], Sources],
    merged: str,
    ancestor: str,
) -> Iterator[RemovedName]:
    # Imported here, since most searches end before a file is parsed.
    from merge_gate.conflicts.names.successors import with_successor
    from merge_gate.conflicts.names.uses import broken_uses

    added_lines = {line for edit in other.edits for line in edit.added.split("\n")}
    readable = [family for tree, family in sources if tree == side.commit and (merged, family) in sources]
    views = {family: _views(sources[merged, family], side.name) for family in readable}
    reported: set[Use] = set()
    followed = 0
    for suspect, edit in side.suspects.items():
        family = family_of(suspect.path)
        if family not in views:
            continue
        on_its_side = sources[side.commit, family]
        first, *with_other_side = views[family]
        unchanged = {
            path for path, text in sources[merged, family].texts.items() if on_its_side.texts.get(path) == text
        }
        uses = broken_uses(suspect, first, unchanged)
        # Between markers, a line counts only if the other side added it: the remover has dealt with the older ones.
        for view in with_other_side:
            inside = broken_uses(suspect, view, unchanged)
            uses |= {use for use in inside if view.texts[use.path].split("\n")[use.line - 1] in added_lines}
        if suspect.is_module:  # a line that imports a removed name from it has been named
            uses -= reported
        # If the side that removed it goes on using it, it comes from somewhere that we cannot see.
        if not uses or broken_uses(suspect, on_its_side):
            continue
        reported |= uses
        written = ".".join(filter(None, (suspect.owner, suspect.name)))
        name = RemovedName(written, side.name, suspect.path, tuple(sorted(uses)), suspect.is_module)
        followed += 1
        if followed <= _MOST_FOLLOWED:
            name = with_successor(scratch, name, edit, side.edits, [side.commit, f"^{ancestor}"])
        yield name


def _views(merged: Sources, remover: Remover) -> list[Sources]:
    """With every conflict settled for the remover, and then, if there is one, for the other side."""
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
