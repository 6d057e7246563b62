"""Finds the tests of either side that an answer removes or switches off. One that was renamed or moved is kept."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from merge_gate.conflicts.hunks import Versions
from merge_gate.model.line_counts import share_in
from merge_gate.model.text import shorten
from merge_gate.resolving.accept.dropped import Drop
from merge_gate.resolving.accept.edits import EditedFile
from merge_gate.resolving.accept.rewording import meaning_of
from merge_gate.syntax.lines import as_text
from merge_gate.syntax.tests import Test, switches_off, tests_in


def find_lost_tests(files: Sequence[EditedFile], *, is_a_rewrite: bool) -> dict[str, list[Drop]]:
    """By each file's path in the answer."""
    files = [file for file in files if file.has_lines]
    owed = {file.path: _owed(file, is_a_rewrite=is_a_rewrite) for file in files}
    kept = {file.path: tests_in(file.path, as_text(file.text)) for file in files}
    lacking = _lines(_all(owed)) - _lines(_all(kept))
    known = {(path, test.name) for path, tests in owed.items() for test in tests}
    new = [test for path, tests in kept.items() for test in tests if (path, test.name) not in known]
    moved = {line for file in files if owed[file.path] for line in _given_lines(file) - _stripped(as_text(file.text))}
    lost = {}
    for file in files:
        names = list(_removed(owed[file.path], kept[file.path], new, lacking))
        drops = (
            [Drop("removes these tests, or all that they assert", [name.encode() for name in names])] if names else []
        )
        if owed[file.path] and not is_a_rewrite and (switches := _new_switches(file, moved)):
            drops.append(Drop("switches tests off", [line.encode() for line in switches]))
        if drops:
            lost[file.path] = drops
    return lost


def _all(by_path: dict[str, list[Test]]) -> list[Test]:
    return [test for tests in by_path.values() for test in tests]


def _lines(tests: Sequence[Test]) -> Counter[str]:
    return Counter(line for test in tests for line in test.lines if meaning_of(line.encode()))


def _versions(file: EditedFile) -> Versions[str]:
    """The draft's file, with each of the three versions in all its hunks."""
    pieces = [piece if isinstance(piece, Versions) else [piece] * 3 for piece in file.pieces]
    return Versions(*(as_text(b"".join(parts)) for parts in zip(*pieces, strict=True)))


def _owed(file: EditedFile, *, is_a_rewrite: bool) -> list[Test]:
    """Those that one side added, or that neither removed. A rewrite may remove any that is not new on the base."""
    versions = _versions(file)
    if is_a_rewrite:
        before = as_text(b"".join(side.before for side in file.sides))
        versions = Versions("", before, versions.remote)
    branch, ancestor, remote = ({test.name: test for test in tests_in(file.old_path, text)} for text in versions)
    removed = ancestor.keys() - (branch.keys() & remote.keys())
    return [test for name, test in (branch | remote).items() if name not in removed]


def _stripped(text: str) -> Counter[str]:
    return Counter(map(str.strip, text.split("\n")))


def _given_lines(file: EditedFile) -> Counter[str]:
    texts = [piece if isinstance(piece, bytes) else piece.branch + piece.remote for piece in file.pieces]
    return _stripped(as_text(b"".join(texts)))


def _new_switches(file: EditedFile, moved: Collection[str]) -> list[str]:
    """`moved` are the lines that some file has lost."""
    text = as_text(file.text)
    new = _stripped(text) - _given_lines(file)
    return [line for line in text.split("\n") if new[line.strip()] and line.strip() not in moved and switches_off(line)]


def _removed(owed: Sequence[Test], kept: Sequence[Test], new: Sequence[Test], lacking: Counter[str]) -> Iterator[str]:
    names = {test.name for test in kept}
    asserting = {test.name for test in kept if test.asserts}
    for test in owed:
        if test.name in names:
            is_kept = test.name in asserting or not test.asserts
        else:
            gone = _lines([test]) & lacking
            is_folded = 2 * gone.total() < _lines([test]).total() and not Test(test.name, list(gone)).asserts
            is_kept = is_folded or any(_is_renamed(test, other) for other in new)
        if not is_kept:
            yield shorten(test.name, 100)


def _is_renamed(test: Test, new: Test) -> bool:
    old_words, new_words = (meaning_of("\n".join(each.lines).encode()) for each in (test, new))
    return share_in(old_words, new_words) > 0.6 and (new.asserts or not test.asserts)
