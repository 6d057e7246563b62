"""Settles a clone's conflicted merges by rule, and compares each result with what the authors committed.

Two files agree when they have the same set of lines, leaving out blank lines and the space around a line.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from benchmarks.harness import Merge, Repository, borrowed_clone, clone_parser, finish, print_table
from merge_gate.conflicts.hunks import MARKER_SIZE, split_markers
from merge_gate.resolving.rules.driver import RULE_NAMES, ConflictedFile, Settled, settle
from merge_gate.resolving.rules.kept_lines import added_words

TARGET = 0.95
ALL_RULES = "all rules"
UNION = "git merge-file --union"
TAKES_IN_THE_BASE = re.compile(r"(?i)merge.*\b(main|master)\b.* into |merge (origin/)?(main|master)\b")


class Conflicted(NamedTuple):
    """A merge that git stops on."""

    sha: str
    files: list[tuple[ConflictedFile, bytes]]  # each with what was committed
    has_other_kinds: bool  # a deletion, a rename or a binary file, which no rule settles


def conflicted_merges(repository: Repository) -> Iterator[Conflicted]:
    (repository.path / ".git/info/attributes").write_text(f"* conflict-marker-size={MARKER_SIZE}\n")
    for line in repository.git("log", "--all", "--min-parents=2", "--max-parents=2", "--format=%H %P %s").split("\n"):
        if not line:
            continue
        sha, base, branch, subject = line.split(" ", 3)
        if TAKES_IN_THE_BASE.search(subject):
            base, branch = branch, base
        found = read_conflicts(repository, Merge(sha, base, branch))
        if found:
            yield found


def read_conflicts(repository: Repository, merge: Merge) -> Conflicted | None:
    command = ["merge-tree", "--write-tree", "-z", "--no-messages", merge.branch, merge.base]
    tree, *entries = repository.git("-c", "merge.conflictStyle=diff3", *command, ok=(0, 1, 128)).split("\0")
    stages: dict[str, dict[str, str]] = {}
    for entry in filter(None, entries):
        details, path = entry.split("\t", 1)
        mode, sha, stage = details.split()
        stages.setdefault(path, {}).update({stage: sha} if mode.startswith("100") else {})
    if not stages:
        return None

    def blob(name: str) -> bytes:
        return repository.run("git", "cat-file", "blob", name, ok=(0, 128)).stdout

    @cache
    def words_added() -> set[str]:
        sides = (f"{merge.base}...{merge.branch}", f"{merge.branch}...{merge.base}")
        return added_words(
            b"".join(repository.run("git", "diff", "-M", "-U0", side, ok=(0, 128)).stdout for side in sides)
        )

    files = []
    for path, ids in stages.items():
        pieces = split_markers(blob(f"{tree}:{path}")) if {"2", "3"} <= ids.keys() else []
        if len(pieces) > 1:
            ancestor = blob(ids["1"]) if "1" in ids else b""
            file = ConflictedFile(path, blob(ids["2"]), ancestor, blob(ids["3"]), pieces, words_added=words_added)
            files.append((file, blob(f"{merge.sha}:{path}")))
    return Conflicted(merge.sha, files, len(files) < len(stages))


def git_union(repository: Repository, file: ConflictedFile) -> bytes:
    paths = [repository.home / name for name in ("remote", "ancestor", "branch")]
    for path, content in zip(paths, (file.remote, file.ancestor, file.branch), strict=True):
        path.write_bytes(content)
    return repository.run("git", "merge-file", "--union", "--stdout", *map(str, paths)).stdout


def lines_of(content: bytes) -> set[bytes]:
    return {line.strip() for line in content.split(b"\n")} - {b""}


def describe(file: ConflictedFile, settled: bytes, committed: bytes) -> str:
    ours, theirs = lines_of(settled), lines_of(committed)
    sides = lines_of(file.branch) | lines_of(file.remote)
    return (
        f"the authors wrote {len(theirs - ours - sides)} new lines, "
        f"kept {len((theirs - ours) & sides)} that a side had removed, and dropped {len(ours - theirs)}"
    )


def count_merge(repository: Repository, merge: Conflicted, counts: Counter[tuple[str, str]]) -> list[str]:
    """Returns the disagreements."""

    def record(names: set[str], unit: str, agrees: bool) -> None:
        for name in names:
            counts[name, unit] += 1
            counts[name, f"{unit} agree"] += agrees

    used, verdicts, by_union, disagreements = {ALL_RULES}, [], [], []
    for file, committed in merge.files:
        by_union.append(lines_of(git_union(repository, file)) == lines_of(committed))
        record({UNION}, "files", by_union[-1])
        result = settle(file)
        if not isinstance(result, Settled):
            continue
        verdicts.append(lines_of(result.content) == lines_of(committed))
        record({ALL_RULES, *result.rules}, "files", verdicts[-1])
        used.update(result.rules)
        if not verdicts[-1]:
            how = describe(file, result.content, committed)
            disagreements.append(f"{merge.sha[:8]} {file.path} ({', '.join(result.rules)}): {how}")
    if not merge.has_other_kinds:
        record({UNION}, "merges", all(by_union))
        if len(verdicts) == len(merge.files):
            record(used, "merges", all(verdicts))
    return disagreements


def main() -> None:
    arguments = clone_parser(__doc__).parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    total = 0
    with borrowed_clone(arguments.clone) as repository:
        for merge in conflicted_merges(repository):
            total += 1
            for disagreement in count_merge(repository, merge, counts):
                print(disagreement)
    columns = ("merges", "merges agree", "files", "files agree")
    rows = [(name, *(counts[name, column] for column in columns)) for name in (*RULE_NAMES, ALL_RULES, UNION)]
    print(f"\nWholly settled, of {total} conflicted merges:")
    print_table(("", *columns), *rows)
    settled, agreed = counts[ALL_RULES, "merges"], counts[ALL_RULES, "merges agree"]
    if not settled:
        finish(["no merge was wholly settled"])
    finish([f"{agreed} of {settled} settled merges agree, under {TARGET:.0%}"] if agreed < TARGET * settled else [])


if __name__ == "__main__":
    main()
