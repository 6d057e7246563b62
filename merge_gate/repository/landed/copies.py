"""Finds the commits that the base has taken in under other ids, by a squash or a rebase.

The proof is a commit of the base that is just what merging the work into its parent gives. That still holds after the
base has moved or rewritten the lines. Landings are proven oldest first, and each counts as merged for the next. So a
rebase is a row of small squashes, and a second squash is proven only if it brought all that changed since the first.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from merge_gate.adapters.git.batches import merge_all
from merge_gate.adapters.git.output import TreeMerge
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.repository.landed.reverts import Reverted
from merge_gate.repository.landed.signs import Guess, guess_landings
from merge_gate.repository.landed.stretch import Stretch
from merge_gate.repository.landed.trailers import brought, named_heads


class Copy(NamedTuple):
    # The work up to this commit is what landed.
    commit: str
    landed_in: str
    reverted_in: str | None = None


class Copies:
    def __init__(
        self, stretch: Stretch, reverted: Reverted, heads: Iterable[str], merged_as: Mapping[str, str]
    ) -> None:
        """`merged_as` gives the commit as which GitHub merged a head, which needs no proof."""
        self._stretch = stretch
        self._scratch = stretch.scratch
        self._reverted = reverted
        self._merged_as = merged_as
        # By each commit of its work.
        self._proven: dict[str, set[Copy]] = defaultdict(set)
        self._guesses: dict[str, Guess] = {}
        self._merges: dict[tuple[str, str], TreeMerge] = {}
        if stretch.commits:
            self._guesses = {guess.commit: guess for guess in guess_landings(stretch, heads)}
            self._prove_all()

    def related_to(self, commit: str) -> list[Copy]:
        """Those that share commits with it, whether it stands on them or has parted from them. Oldest landing first."""
        copies = {copy for sha in self._stretch.work_of(commit) for copy in self._proven[sha]}
        return sorted(copies, key=lambda copy: (self._stretch.place(copy.landed_in), copy.commit))

    def counting_for(self, commit: str, copies: Iterable[Copy]) -> list[str]:
        """The commits that a merge of this one must take for the base's own."""
        counting = [copy.commit for copy in copies if not self._has_seen(commit, copy)]
        return [sha for sha in counting if not any(self._is_below(sha, other) for other in counting)]

    def inside_a_larger_commit(self, head: str, earlier: Sequence[str], *, needs_a_new_file: bool) -> Copy | None:
        """The most of the head's later work that one commit of the base holds, among other work."""
        stretch = self._stretch
        unlanded = stretch.work_of(head).difference(*map(stretch.work_of, earlier))
        guesses = [self._guesses[sha] for sha in sorted(unlanded & self._guesses.keys())]
        # A commit from before its earlier work landed cannot hold what came after that work.
        places = (stretch.place(copy.landed_in) for copy in self.related_to(head) if copy.commit in earlier)
        last_landed = max(places, default=-1)
        for guess in sorted(guesses, key=lambda guess: -guess.size):
            if not guess.size or (needs_a_new_file and not guess.adds_a_file):
                continue
            for landing in sorted(guess.landings, key=stretch.place):
                stands = stretch.place(landing) >= last_landed and not self._reverted.commit(landing)
                if stands and self.holds(Copy(guess.commit, landing), earlier):
                    return Copy(guess.commit, landing)
        return None

    def holds(self, copy: Copy, earlier: Sequence[str] = ()) -> bool:
        """Whether the work adds nothing to that commit of the base."""
        return self._gives(with_landed(self._scratch, copy.landed_in, earlier), copy)

    def _prove_all(self) -> None:
        stretch = self._stretch
        tries: dict[str, set[str]] = defaultdict(set)
        for guess in self._guesses.values():
            for landing in guess.landings:
                tries[landing].add(guess.commit)
        # Most work has no earlier landing, so its merges can all be made at once.
        pairs = [(parent, sha) for landing in tries for parent in self._parent(landing) for sha in tries[landing]]
        self._merges = dict(zip(pairs, merge_all(self._scratch, pairs, (), keep=False), strict=True))
        for landing, commit in stretch.commits.items():
            tries[landing].update(sha for sha in named_heads(commit.body) if sha in stretch.own)
        for head, landing in self._merged_as.items():
            if head in stretch.own:
                tries[landing].add(head)
        twins = []
        for landing in sorted(tries, key=stretch.place):
            commits = sorted(tries[landing], key=lambda sha: (len(stretch.work_of(sha)), sha))
            revert = self._reverted.commit(landing)
            found = [Copy(sha, landing, revert) for sha in commits if self._proves(sha, landing)]
            for copy in found:
                # It has the same result as a commit below it. What lies between the two may yet land by itself.
                if any(self._is_below(other.commit, copy.commit) for other in found):
                    twins.append(copy)
                else:
                    self._add(copy)
        for twin in twins:
            below = [copy for copy in self.related_to(twin.commit) if self._is_below(copy.commit, twin.commit)]
            if all(stretch.place(copy.landed_in) <= stretch.place(twin.landed_in) for copy in below):
                self._add(twin)

    def _proves(self, commit: str, landing: str) -> bool:
        if self._merged_as.get(commit) == landing:
            return True
        if any(not self._was_reverted_by(copy, landing) for copy in self._proven[commit]):
            return False
        standing = [copy for copy in self.related_to(commit) if not self._was_reverted_by(copy, landing)]
        earlier = self.counting_for(commit, standing)
        # Once it has merged those landings, git's plain merge is all that a squash of it can be.
        is_up_to_date = all(self._stretch.is_in(copy.landed_in, commit) for copy in standing)
        for parent in self._parent(landing):
            before = with_landed(self._scratch, parent, earlier)
            starts = [parent, before] if earlier and is_up_to_date else [before]
            is_the_same = any(self._gives(start, Copy(commit, landing)) for start in starts)
            if is_the_same and self._scratch.tree_of(landing) != self._scratch.tree_of(parent):
                return True
            message = self._stretch.commits[landing].body
            if commit in named_heads(message):
                return brought(self._scratch, commit, before, with_landed(self._scratch, landing, earlier), message)
        return False

    def _add(self, copy: Copy) -> None:
        """It replaces the landings of the same work that had been reverted."""
        work = self._stretch.work_of(copy.commit)
        for old in self.related_to(copy.commit):
            if old.commit in work and self._was_reverted_by(old, copy.landed_in):
                for sha in self._stretch.work_of(old.commit):
                    self._proven[sha].remove(old)
        for sha in work:
            self._proven[sha].add(copy)

    def _gives(self, onto: str, copy: Copy) -> bool:
        merged = self._merges.get((onto, copy.commit)) or self._scratch.merge(onto, copy.commit)
        return merged.is_clean and merged.tree == self._scratch.tree_of(copy.landed_in)

    def _parent(self, landing: str) -> list[str]:
        """Empty for the repository's first commit."""
        return self._stretch.commits[landing].parents[:1]

    def _is_below(self, lower: str, upper: str) -> bool:
        return lower != upper and lower in self._stretch.work_of(upper)

    def _was_reverted_by(self, copy: Copy, landing: str) -> bool:
        return bool(copy.reverted_in and self._scratch.is_ancestor(copy.reverted_in, landing))

    def _has_seen(self, commit: str, copy: Copy) -> bool:
        """Whether it has merged the landing, so that its author has decided what stays of that work."""
        if not self._stretch.is_in(copy.landed_in, commit):
            return False
        if copy.commit in self._stretch.work_of(commit):
            return True
        # That merge knew nothing of a parent's later commits. They count, unless git would conflict with itself.
        return not self._scratch.merge(self._stretch.ancestor_of(commit), copy.commit).is_clean


def with_landed(scratch: Scratch, commit: str, landed: Sequence[str]) -> str:
    """The same files, as if these commits had been merged. A branch that is merged into it brings only what is new."""
    if not landed:
        return commit
    return scratch.commit(scratch.tree_of(commit), commit, *landed)
