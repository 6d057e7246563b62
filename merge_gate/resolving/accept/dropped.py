"""Finds what an answer drops: a line that either side added and that is gone, or one that it removed and is back.

The answer's lines are counted against those that a merge of both sides would have. A line that is lacking was moved if
another place has gained it, and reworded if one of the gained lines says the same.
"""

import re
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby
from posixpath import splitext
from typing import NamedTuple

from merge_gate.conflicts.hunks import Versions, hunks_of, take_side
from merge_gate.model.line_counts import share_in
from merge_gate.resolving.accept.edits import EditedFile, SideEdit
from merge_gate.resolving.accept.rewording import OtherSide, Rewordings, Tokens, Written, meaning_of, meaning_of_all
from merge_gate.syntax.languages import family_of
from merge_gate.syntax.lines import as_text, is_code, without_inert_text
from merge_gate.syntax.prose.reading import is_unreleased_heading

MARKER = re.compile(rb"(?m)^(?:<{7} |\|{7} |={7}\r?$|>{7} )")
_OPENS_INERT_TEXT = re.compile(rb"/\*|\"\"\"|'''|^=begin")
_NEVER_TRUE = re.compile(rb"\s*#?if[\s(]+([Ff]alse|0)[\s)]*([:{]|$)")
# So many of the ancestor's lines go only with a reason: from a small file if they are most of it, and from any file.
_FEW_LINES = 5
_MANY_LINES = 12

Lines = Counter[bytes]
# Each line, after one that it belongs to.
Places = Counter[tuple[bytes, bytes]]


class Drop(NamedTuple):
    # A clause that says what happened, such as "lacks what main added".
    what: str
    lines: Sequence[bytes] = ()
    # Where the first of them is, or should be, in the answer.
    line: int | None = None


def find_drops(
    files: Sequence[EditedFile], removed_by_other: Callable[[str], Tokens], *, is_a_rewrite: bool
) -> dict[str, list[Drop]]:
    """By each file's path in the answer. `removed_by_other` gives, for a side, the words that the other took out."""
    kept = {file.result.sha for file in files if file.result}
    drops = {file.path: list(_whole_files(file, kept)) for file in files if not file.has_lines}
    texts = [_Text(file) for file in files if file.has_lines]
    by_kind = defaultdict(list)
    for text in texts:
        by_kind[_language(text.file), bool(text.file.result)].append(text)
    for alike in by_kind.values():
        destinations = [text for text in texts if _may_hold_lines_of(alike[0].file, text.file)]
        whole = _AllTexts(destinations, removed_by_other, is_a_rewrite)
        drops |= {text.file.path: list(text.drops(whole)) for text in alike}
    return {path: found for path, found in drops.items() if found}


def _language(file: EditedFile) -> str:
    return family_of(file.path) or splitext(file.path)[1]


def _may_hold_lines_of(file: EditedFile, other: EditedFile) -> bool:
    """Code that a note quotes has not moved there. But a side may have replaced a file by one in another format."""
    if _language(file) == _language(other):
        return True
    may_replace_it = bool(other.given) and not file.result
    return may_replace_it and is_code(file.path) == is_code(other.path)


class _AllTexts:
    """The answer's files to which some file's lines may have moved."""

    def __init__(self, texts: Sequence["_Text"], removed_by_other: Callable[[str], Tokens], is_a_rewrite: bool) -> None:
        self.removed_by_other = removed_by_other
        self.is_a_rewrite = is_a_rewrite
        self.gained = Counter(line for text in texts for line in text.written.elements())
        self.written = Written([run for text in texts for run in text.written_runs()])
        removed: defaultdict[str, set[bytes]] = defaultdict(set)
        for side in (side for text in texts for side in text.sides):
            removed[side.name].update(map(bytes.lstrip, side.removed))
        # Where one side moved or indented a line and the other removed it, it rightly goes.
        self.removed_by_both: set[bytes] = set.intersection(*removed.values()) if len(removed) > 1 else set()


def _whole_files(file: EditedFile, kept: set[str]) -> Iterator[Drop]:
    """With no lines to compare, a side's version is there or it is not."""
    for side in file.sides:
        is_there = side.entry.sha in kept if side.entry else not file.result
        if file.is_too_large and not is_there:
            yield Drop(f"is past the limits on size, so it could not be checked for what {side.name} did")
        elif not is_there:
            yield Drop(f"lacks what {side.name} did to it")


def _split(text: bytes) -> list[bytes]:
    """Without blank lines, and markers that a side has committed. The indent counts, as it may hold the meaning."""
    lines = (line.rstrip() for line in text.removeprefix(BOM_UTF8).split(b"\n"))
    return [line for line in lines if line and not MARKER.match(line)]


def _counted(text: bytes) -> Lines:
    return Counter(_split(text))


def _merged(hunk: Versions[bytes]) -> Lines:
    """The hunk's lines with both sides' edits. One that both added counts twice, until `_out_of_place` excuses it."""
    branch, ancestor, remote = map(_counted, hunk)
    added = (branch - ancestor) + (remote - ancestor)
    removed = (ancestor - branch) | (ancestor - remote)
    return ancestor + added - removed


def _places(text: bytes) -> Places:
    """A line belongs to each one that it is indented under, and a decorator to what it decorates."""
    places: Places = Counter()
    above: list[tuple[int, bytes]] = []
    marks = []
    for line in _split(text):
        stripped = line.lstrip()
        if stripped.startswith((b"@", b"#[")):
            marks.append(line)
            continue
        indent = len(line) - len(stripped)
        while above and above[-1][0] >= indent:
            above.pop()
        places.update((owner, line) for _, owner in above or [(0, b"")])
        places.update((line, mark) for mark in marks)
        marks = []
        above.append((indent, line))
    places.update((b"", mark) for mark in marks)
    return places


def _bare(line: bytes) -> bytes:
    return re.sub(rb"[\s'\"]+", b"", line)


def _without_layout(line: bytes) -> bytes:
    return re.sub(rb"(?<=\S)[ ,;]+", b"", line)


class _SideLines:
    """The lines that one side has in a file, and those that it added and removed."""

    def __init__(self, edit: SideEdit, hunks: Sequence[tuple[bytes, bytes]]) -> None:
        """`hunks` are the ancestor's and this side's text of each. A line may have moved into one, or out of it."""
        self.name = edit.name
        self._edit = edit
        self.text = edit.after
        self.lines = _counted(edit.after)
        before = _counted(edit.before)
        self.added = self.lines - before
        self.removed = before - self.lines
        for old, new in hunks:
            self.added |= _counted(new) - _counted(old)
            self.removed |= _counted(old) - _counted(new)

    @cached_property
    def only_laid_out(self) -> set[bytes]:
        """Its added and removed lines that differ from each other only in commas or spaces."""
        shared = set(map(_without_layout, self.added)) & set(map(_without_layout, self.removed))
        return {line for line in (*self.added, *self.removed) if _without_layout(line) in shared}

    @cached_property
    def places(self) -> Places:
        return _places(self._edit.after)

    @cached_property
    def old_places(self) -> Places:
        return _places(self._edit.before)


class _Text:
    """One file of the answer, held against the lines that a merge of both sides would have."""

    def __init__(self, file: EditedFile) -> None:
        self.file = file
        hunks = hunks_of(file.pieces)
        self._unmarked = b"".join(piece for piece in file.pieces if isinstance(piece, bytes))
        expected = _counted(self._unmarked)
        for hunk in hunks:
            expected.update(_merged(hunk))
        own_hunks = [[(hunk.ancestor, hunk.branch) for hunk in hunks], [(hunk.ancestor, hunk.remote) for hunk in hunks]]
        self.sides = [_SideLines(edit, own_hunks[place] if hunks else []) for place, edit in enumerate(file.sides)]
        self._in_hunks = _counted(b"".join(hunk.branch + hunk.remote for hunk in hunks))
        self._lines = _counted(file.text)
        self._lacking = expected - self._lines
        for double in file.doubles:
            self._lacking -= _counted(double.half) & _counted(double.other_file)
        self._gained = self._lines - expected
        # The ancestor's line is never a rewording.
        self.written = self._gained.copy()
        for side in self.sides:
            self.written -= side.removed

    def written_runs(self) -> Iterator[list[bytes]]:
        for is_written, run in groupby(_split(self.file.text), self.written.__contains__):
            if is_written:
                yield list(run)

    def drops(self, whole: _AllTexts) -> Iterator[Drop]:
        lacking = self._lacking - whole.gained
        # Whoever only took a side has reworded nothing, so then every line counts, even a lone bracket.
        is_one_side = not whole.gained and self._is_one_side()
        gone: dict[str, list[bytes]] = {}
        back: dict[str, list[bytes]] = {}
        for side in self.sides:
            lost = [line for line in side.added if lacking[line]]
            restored = self._back(side) + self._back_in_another_form(side)
            if is_one_side:
                out_of_place = set(self._out_of_place(side, lost))
                lost = [line for line in lost if line in out_of_place or self._lines[line] < side.lines[line]]
            else:
                lost = self._not_reworded(side, self._out_of_place(side, lost), whole) + self._made_inert(side)
                restored = [line for line in restored if line not in side.only_laid_out]
            gone.setdefault(side.name, []).extend(lost)
            back.setdefault(side.name, []).extend(restored)
        lacks = "lacks" if self.file.result else "was deleted, with"
        for name, lines in gone.items():
            if lines:
                yield Drop(f"{lacks} what {name} added", list(dict.fromkeys(lines)), self._place_for(lines[0]))
        for name, lines in back.items():
            if lines:
                yield Drop(f"brings back what {name} removed", list(dict.fromkeys(lines)), self._numbers.get(lines[0]))
        if never := [line for line in self.written if _NEVER_TRUE.match(line) and is_code(self.file.path)]:
            yield Drop("keeps code from running", never, self._numbers.get(never[0]))
        if not whole.is_a_rewrite and (cut := self._cut(whole.gained)):
            yield Drop("has lost much text that was not in conflict", cut)

    def _not_reworded(self, side: _SideLines, lines: Sequence[bytes], whole: _AllTexts) -> list[bytes]:
        lines = [line for line in lines if meaning_of(line) and not self._was_only_laid_out(side, line)]
        lines = [line for line in lines if line.lstrip() not in whole.removed_by_both]
        if not lines:
            return []
        others = [each for each in self.sides if each.name != side.name]
        removed = [line for each in others for line in each.removed]
        added = [line for each in others for line in each.added]
        other = None if whole.is_a_rewrite else OtherSide(removed, added, partial(whole.removed_by_other, side.name))
        rewordings = Rewordings(whole.written, self.written, side.removed, side.added, other)
        return [line for line in lines if not rewordings.has(line, is_in_a_hunk=line in self._in_hunks)]

    def _was_only_laid_out(self, side: _SideLines, line: bytes) -> bool:
        """Whether the side changed only its commas or spaces. It must stand in some form, unless it was replaced."""
        return line in side.only_laid_out and _without_layout(line) in self._kept_or_replaced

    @cached_property
    def _kept_or_replaced(self) -> set[bytes]:
        replaced = (line for side in self.sides for line in side.removed if line not in side.only_laid_out)
        return set(map(_without_layout, (*self._lines, *replaced)))

    def _made_inert(self, side: _SideLines) -> list[bytes]:
        """Its lines of code that now stand in a comment or a string of several lines."""
        if not (is_code(self.file.path) and any(map(_OPENS_INERT_TEXT.search, self.written))):
            return []
        before, now = (_counted(without_inert_text(as_text(text)).encode()) for text in (side.text, self.file.text))
        return [line for line in side.added if before[line] and self._lines[line] and not now[line]]

    @cached_property
    def _numbers(self) -> dict[bytes, int]:
        """The number of each line that the answer has only once."""
        lines = enumerate(map(bytes.rstrip, self.file.text.split(b"\n")), 1)
        return {line: number for number, line in lines if self._lines[line] == 1}

    def _place_for(self, lacking: bytes) -> int | None:
        """Below the nearest line that the answer has, of those above it on its side."""
        for side in self.file.sides:
            lines = _split(side.after)
            if lacking in lines:
                above = reversed(lines[: lines.index(lacking)])
                return next((self._numbers[line] + 1 for line in above if line in self._numbers), None)
        return None

    def _is_one_side(self) -> bool:
        return any(self._lines == _counted(take_side(self.file.pieces, side).text) for side in ("branch", "remote"))

    @cached_property
    def _places(self) -> Places:
        return _places(self.file.text)

    def _out_of_place(self, side: _SideLines, lines: Sequence[bytes]) -> list[bytes]:
        """Of lacking lines, those that are really lost. Another copy may still stand where the side put its own."""
        doubtful = {line for line in lines if self._lines[line]}
        if not doubtful:
            return list(lines)
        lost = set()
        new_places = side.places - side.old_places
        has_new_place = {line for _, line in new_places}
        for (owner, line), total in side.places.items():
            is_an_old_place = line in has_new_place and (owner, line) not in new_places
            if line not in doubtful or is_an_old_place or self._places[owner, line] >= total:
                continue
            has_owner = not owner or self._lines[owner]
            if has_owner or self._lines[line] < side.lines[line]:
                lost.add(line)
        return [line for line in lines if line in lost or line not in doubtful]

    def _back(self, side: _SideLines) -> list[bytes]:
        """The lines that the side removed and the answer has gained. One that the side has elsewhere too is back only
        in its old place. A changelog needs its "Unreleased" heading again after a release."""
        lines = [line for line in side.removed if self._gained[line] and meaning_of(line)]
        lines = [line for line in lines if not is_unreleased_heading(as_text(line))]
        if not any(side.lines[line] for line in lines):
            return lines
        restored = {line for _, line in (side.old_places - side.places) & (self._places - side.places)}
        return [line for line in lines if line in restored or not side.lines[line]]

    def _back_in_another_form(self, side: _SideLines) -> list[bytes]:
        """The side's removed lines that are back with another indent, spacing or quotes."""
        removed = set(map(_bare, side.removed))
        lines = [line for line in self._lines if line in self._gained or line in self._in_hunks]
        lines = [line for line in lines if _bare(line) in removed and meaning_of(line) and line not in side.removed]
        if not lines:
            return []
        kept = set(map(_bare, side.lines))
        # The other side may have added one of its own.
        for other in self.sides:
            kept.update(Counter(map(_bare, other.added.elements())) - Counter(map(_bare, other.removed.elements())))
        return [line for line in lines if _bare(line) not in kept and not is_unreleased_heading(as_text(line))]

    def _cut(self, gained: Lines) -> list[bytes]:
        """The ancestor's lines that are gone, if they are many, as when an agent saves only a part of the file."""
        unchanged = _counted(self._unmarked)
        for side in self.sides:
            unchanged -= side.added
        gone = Counter({line: total for line, total in (unchanged - self._lines - gained).items() if meaning_of(line)})
        if gone.total() < _MANY_LINES and not (gone.total() >= _FEW_LINES and 2 * gone.total() > unchanged.total()):
            return []
        is_reworded = share_in(meaning_of_all(gone.elements()), meaning_of_all(gained.elements())) >= 0.5
        return [] if is_reworded else list(gone)
