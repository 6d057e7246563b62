"""Finds the tests of either side that an answer removes or switches off. One that was renamed or moved is kept."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from merge_gate.conflicts.hunks import Versions
from merge_gate.model.line_counts import share_in
from merge_gate.model.text import shorten
from merge_gate.resolving.accept.dropped import Drop
from merge_gate.resolving.accept.edits import EditedFile
from merge_gate.resolving.accept.rewording import Tokens, meaning_of
from merge_gate.syntax.lines import as_text
from merge_gate.syntax.tests import Test, switches_in, tests_in

# Every test has these, so they do not tell one from another.
_COMMON = re.compile(rb"(?i)\W|assert|expect|to|be|eq|equals?|self|t")


def find_lost_tests(
    files: Sequence[EditedFile], removed_by_other: Callable[[str], Tokens], *, is_a_rewrite: bool
) -> dict[str, list[Drop]]:
    """By each file's path in the answer. `removed_by_other` gives, for a side, the words that the other took out."""
    tested = [_TestsOf(file, is_a_rewrite=is_a_rewrite) for file in files if file.has_lines]
    lacking = _lines(test for file in tested for test in file.owed)
    lacking -= _lines(test for file in tested for test in file.kept)
    new = [test for file in tested for test in file.new]
    # A switch may move with its test, or have its condition merged, so only their number counts.
    more: Counter[str] = Counter()
    for file in tested:
        more.update(way for way, _ in file.switches)
        more.subtract(file.given_switches)
    lost = {}
    for file in tested:
        drops = []
        if names := [shorten(test.name, 100).encode() for test in file.removed(new, lacking, removed_by_other)]:
            drops.append(Drop("removes these tests, or all that they assert", names))
        if lines := [line.encode() for way, line in file.switches if more[way] > 0 and file.is_new(way, line)]:
            drops.append(Drop("switches tests off", lines))
        if drops:
            lost[file.path] = drops
    return lost


def _lines(tests: Iterable[Test]) -> Counter[str]:
    return Counter(line for test in tests for line in test.lines if meaning_of(line.encode()))


class _TestsOf:
    def __init__(self, file: EditedFile, *, is_a_rewrite: bool) -> None:
        """A rewrite is the branch's own work, and may do as it likes with any test that is not new on the base."""
        self.path = file.path
        self._side_names = [side.name for side in file.sides]
        self._doubles = [test for each in file.doubles for test in tests_in(file.path, as_text(each.other_file))]
        pieces = [piece if isinstance(piece, Versions) else [piece] * 3 for piece in file.pieces]
        texts = [as_text(b"".join(parts)) for parts in zip(*pieces, strict=True)]
        if is_a_rewrite:
            texts[:2] = "", as_text(b"".join(side.before for side in file.sides))
        given = [tests_in(file.old_path, text) for text in texts]
        self.kept = tests_in(file.path, as_text(file.text))
        counts = [Counter(test.name for test in tests) for tests in (*given, self.kept)]
        self._shared_names = {name for each in counts for name, total in each.items() if total > 1}
        self._kept_by_key = {self._key(test): test for test in self.kept}
        branch, ancestor, remote = ({self._key(test): test for test in tests} for tests in given)
        # Those that neither side removed, and those that one added. Two sides may have given theirs one name.
        self.owed = [test for key, test in remote.items() if key in branch or key not in ancestor]
        self.owed += [test for key, test in branch.items() if key not in ancestor and test != remote.get(key)]
        # A side may itself have put a test's assertions into a helper.
        self._may_assert_nothing = {key for key, test in (*branch.items(), *remote.items()) if not test.assertions}
        self._names = Counter(map(self._key, self.owed))
        self.new = [test for test in self.kept if self._names[self._key(test)] != 1]
        versions = [text.split("\n") for text in (*texts, as_text(file.text))]
        if is_a_rewrite:
            landed = [test for test in self.kept if self._names[self._key(test)]]
            versions = [[], [], _whole_text(self.owed), _whole_text(landed)]
        on_branch, before, on_base, self.switches = (
            list(switches_in(lines if self.owed or self.kept else [])) for lines in versions
        )
        ways = [Counter(way for way, _ in each) for each in (on_branch, before, on_base)]
        self.given_switches = (ways[0] + ways[2] - ways[1]) | ways[0] | ways[2]
        self._given_lines = {line.strip() for _, line in (*on_branch, *on_base)}

    def _key(self, test: Test) -> tuple[str, ...]:
        """Its place counts only where its name is not enough, since a side may have grouped the tests anew."""
        return (*test.scope, test.name) if test.name in self._shared_names else (test.name,)

    def is_new(self, way: str, line: str) -> bool:
        """Whether this file, with tests to lose, has gained a switch of this kind, and it may be this line."""
        lines = [each.strip() for kind, each in self.switches if kind == way]
        if not self.owed or len(lines) <= self.given_switches[way]:
            return False
        return line.strip() not in self._given_lines or self._given_lines.issuperset(lines)

    def removed(
        self, new: Sequence[Test], lacking: Counter[str], removed_by_other: Callable[[str], Tokens]
    ) -> Iterator[Test]:
        """`new` are the tests, in any file, that may stand for another. `lacking` are all lines that are gone."""
        for test in self.owed:
            namesake = self._kept_by_key.get(self._key(test))
            if namesake and self._names[self._key(test)] == 1:
                is_kept = bool(namesake.assertions) or self._key(test) in self._may_assert_nothing
            else:
                is_kept = _is_folded(test, lacking) or self._has_a_successor(test, new, removed_by_other)
            if not is_kept:
                yield test

    def _has_a_successor(self, test: Test, new: Sequence[Test], removed_by_other: Callable[[str], Tokens]) -> bool:
        doubles = [other for other in self._doubles if other.name == test.name]
        if any(_checks_the_same(test, other) for other in (*new, *doubles)):
            return True
        if any(_is_a_new_case(test, old, self._kept_by_key.get(self._key(old))) for old in self.owed):
            return True
        return any(_follows_a_rename(test, other, removed_by_other(side)) for other in new for side in self._side_names)


def _whole_text(tests: Sequence[Test]) -> list[str]:
    return [line for test in tests for line in (*test.head, *test.lines)]


def _is_folded(test: Test, lacking: Counter[str]) -> bool:
    """Whether other tests have gained its assertions, and most of its lines."""
    gone = _lines([test]) & lacking
    return 2 * gone.total() < _lines([test]).total() and gone.keys().isdisjoint(test.assertions)


def _checks_the_same(test: Test, new: Test) -> bool:
    if test.assertions and not new.assertions:
        return False
    marks = new.head[:-1]  # which may hold the cases of a table
    words = _telling_words([*marks, *new.lines])
    return all(share_in(_telling_words(lines), words) > 0.6 for lines in (test.lines, test.assertions))


def _is_a_new_case(test: Test, old: Test, new: Test | None) -> bool:
    """Whether another test, such as a table of cases, has gained all the words in which the two differed."""
    if not new or new == old:
        return False
    lacked = _telling_words(test.lines) - _telling_words(_whole_text([old]))
    return bool(lacked) and lacked <= _telling_words(_whole_text([new])) and _checks_the_same(test, new)


def _follows_a_rename(test: Test, new: Test, removed_words: Tokens) -> bool:
    """Whether it has as many assertions, and lacks only words that the other side took out."""
    words = _telling_words(test.lines).keys() - removed_words.keys()
    return bool(words) and words <= _telling_words(new.lines).keys() and len(new.assertions) >= len(test.assertions) > 0


def _telling_words(lines: Sequence[str]) -> Tokens:
    return Counter(word for word in meaning_of("\n".join(lines).encode()) if not _COMMON.fullmatch(word))
