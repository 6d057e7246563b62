"""Tells a deliberate edit of landed lines from a copy that never knew of them.

A stale copy, or the branch's own side of a conflict, is older than the landed commit, so it has nothing of that commit.
A branch that keeps or rewords some of the commit's lines has seen them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from merge_gate.adapters.git.log import Commit
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.undone.lines import HALF, WORD, FileDiff, Lines, MergedResult, joined, worded_lines
from merge_gate.model.line_counts import share_in
from merge_gate.model.record import read_record
from merge_gate.model.text import valid_unicode


class Intake(NamedTuple):
    """The merge by which the branch took in a commit of the base, and the branch's last commit before it."""

    merge: str
    before: str


class BranchEdits:
    """`landed` is what the base's commits did to the files that the branch changes. `intakes` go by those commits."""

    def __init__(
        self, scratch: Scratch, result: MergedResult, landed: Sequence[FileDiff], intakes: Mapping[str, Intake]
    ) -> None:
        self._scratch = scratch
        self._result = result
        self._intakes = intakes
        self._files_of: dict[str, dict[str, FileDiff]] = defaultdict(dict)
        for each in landed:
            self._files_of[each.sha][each.path] = each
        self._written_by: dict[Intake, set[bytes]] = {}
        self._lines_in = cache(lambda sha, path: worded_lines(*scratch.read_optional([f"{sha}:{path}"]).values()))

    def lost_by_accident(self, suspects: Sequence[FileDiff], own: Sequence[FileDiff]) -> set[FileDiff]:
        """`own` is what the branch's commits did."""
        taken_in = {each for each in suspects if each.sha in self._intakes}
        others = set(suspects) - taken_in
        lost = {each for each in taken_in if not self._is_deliberate(each, own)}
        # One stale file shows that the copy is old, and then a line that another file keeps is chance.
        if not all(self._is_deliberate(each, own) for each in others):
            lost |= others
        return lost

    def dropped_with_a_reason(self, landed: FileDiff, own: Iterable[Commit]) -> bool:
        """Whether a resolution took the commit's work out of this file, or left it out, and says why."""
        path = self._result.files[landed.path].path
        names = {valid_unicode(path), valid_unicode(landed.path)}
        gone = self._result.gone(landed)
        back = landed.removed & self._result.files[landed.path].added

        def is_undone_in(commit: str) -> bool:
            lines, now = self._lines_in(commit, path), self._lines_in(self._result.files[landed.path].sha, path)
            return all(lines[line] <= now[line] for line in gone) and all(lines[line] >= now[line] for line in back)

        for commit in own:
            reasons = [file.dropped for file in read_record(commit.body) if file.dropped and file.file_path in names]
            if not (reasons and self._scratch.is_ancestor(landed.sha, commit.sha) and is_undone_in(commit.sha)):
                continue
            before = commit.parents[0]
            had_it = len(commit.parents) > 1 and self._scratch.is_ancestor(landed.sha, before)
            # A reason may be about another hunk, so for what the branch had undone already it must name the commit.
            if not (had_it and is_undone_in(before)) or landed.sha[:7] in " ".join(reasons):
                return True
        return False

    def _is_deliberate(self, landed: FileDiff, own: Sequence[FileDiff]) -> bool:
        now = self._result.files[landed.path]
        gone = self._result.gone(landed)
        in_this_file = [each for each in own if each.path == landed.path]
        # A branch that goes on after its squash meets its own lines on the base, and may change them.
        written = Counter(line for each in in_this_file for line in each.added.elements())
        if gone & written and max(share_in(gone, written), share_in(landed.added, written)) > HALF:
            return True
        files = self._files_of[landed.sha]
        losing_commits = {each.sha for each in in_this_file if each.works_against(landed)}
        edits = [(files[each.path], each) for each in own if each.sha in losing_commits and each.path in files]
        # A branch that began after the commit only has to show that it is no older.
        if landed.sha not in self._intakes:
            edits += [(done, self._result.files[path]) for path, done in files.items()]
            return any(self._keeps_some(done, edit) for done, edit in edits)
        if any(worded_lines(hunk.removed) and worded_lines(hunk.added) for hunk in now.hunks_undoing(landed)):
            return False  # the very text that the commit replaced is back
        if any(edit.works_against(done) and self._keeps_some(done, edit) for done, edit in edits):
            return True
        if not landed.change.old and not now.change.new:  # the file is gone, and other work may have replaced it
            return self.has_carried(landed) or any(self._rewritten_by_the_merge(each) for each in files.values())
        return now.change.new != landed.change.old and self._is_reworded(landed)

    def has_carried(self, landed: FileDiff) -> bool:
        """Whether the merge that took in this new file wrote its lines, in other words, somewhere else."""
        return landed.sha in self._intakes and bool(landed.added) and self._is_reworded(landed)

    def file_before(self, landed: FileDiff) -> Lines:
        """The file as the branch had it before it saw the commit."""
        if intake := self._intakes.get(landed.sha):
            return self._lines_in(intake.before, self._result.files[landed.path].path)
        return Counter()

    def _keeps_some(self, landed: FileDiff, edit: FileDiff) -> bool:
        """Whether the edited file has a line that only the landed commit can have given it."""
        kept = landed.added.keys() & self._lines_in(edit.sha, edit.path)
        if not kept:
            return False
        older = self._lines_in(f"{landed.sha}^", landed.change.old_path) + self.file_before(landed)
        return not kept <= older.keys()

    def _written_since(self, landed: FileDiff) -> set[bytes]:
        return self._result.files[landed.path].added.keys() - self.file_before(landed).keys() - landed.removed.keys()

    def _written_by_the_merge(self, landed: FileDiff) -> set[bytes]:
        return self._written_in(self._result.files[landed.path], self._intakes[landed.sha]) - landed.removed.keys()

    def _written_in(self, file: FileDiff, intake: Intake) -> set[bytes]:
        """The lines that the merge wrote there, and that still stand."""
        merged = self._lines_in(intake.merge, file.path)
        before = self._lines_in(intake.before, file.path)
        return (merged.keys() - before.keys()) & file.added.keys()

    def _written_in_any_file(self, intake: Intake) -> set[bytes]:
        """A merge may have carried an edit to code that had moved."""
        if intake not in self._written_by:
            files = [file for file in self._result.files.values() if file.added]
            self._written_by[intake] = {line for file in files for line in self._written_in(file, intake)}
        return self._written_by[intake]

    def _rewritten_by_the_merge(self, landed: FileDiff) -> Lines:
        """The commit's lines in whose place the merge wrote something that neither side had."""
        written = self._written_by_the_merge(landed)
        hunks = [hunk for hunk in self._result.files[landed.path].hunks if written & worded_lines(hunk.added).keys()]
        return self._result.gone(landed) & worded_lines(joined(hunks).removed)

    def _is_reworded(self, landed: FileDiff) -> bool:
        now = self._result.files[landed.path]
        written = self._written_since(landed)
        carried = self._written_in_any_file(self._intakes[landed.sha]) - landed.removed.keys()
        new_words = _words(*written, *carried)
        old_words = _words(*self.file_before(landed))
        gone = self._result.gone(landed) - self._result.moved - self._rewritten_by_the_merge(landed)
        lost = list(landed.removed & now.added)
        for line in gone.elements():
            new_to_the_file = _words(line) - old_words or _words(line)
            if share_in(new_to_the_file, new_words) <= HALF:
                lost.append(line)
        # A line that the file has either way counts only in its exact place, or if most of the commit is gone.
        if not gone or share_in(landed.added, gone) <= HALF:
            common = self._lines_in(landed.sha, landed.path) & self._lines_in(now.sha, now.path)
            in_place = worded_lines(*joined(now.hunks_undoing(landed)))
            lost = [line for line in lost if line in in_place or line not in common]
        if not lost:
            return True
        # Whoever merges a file by hand writes new lines for those that go, and keeps most of the commit.
        brought = sum(each.added.total() for each in self._files_of[landed.sha].values())
        return bool(self._written_by_the_merge(landed)) and len(lost) < min(len(written) / HALF, brought * HALF)


def _words(*lines: bytes) -> Counter[bytes]:
    return Counter(set(WORD.findall(b" ".join(lines))))
