"""Settles a clone's conflicted merges by rule, and compares each result with the sides and with what was committed.

Each line's occurrences are counted, without blank lines or the space around a line. No settled file may lose or
invent a change. Every file that differs from the authors' is printed, to be read: they edit while they merge.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from benchmarks.harness import Merge, Repository, borrowed_clone, clone_parser, finish, print_table
from merge_gate.conflicts.hunks import MARKER_SIZE, Versions, split_markers
from merge_gate.resolving.rules.driver import RULE_NAMES, ConflictedFile, Settled, settle
from merge_gate.resolving.rules.kept_lines import added_words

ALL_RULES = "all rules"
UNION = "git merge-file --union"
LINES, WORDS = rb"\S(?:.*\S)?", rb"\w+"
# Entries that stay unreleased take a copy of their headings along.
HEADING = re.compile(rb"(?im)^(##+ .*|unreleased\s*)$")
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


def counted(content: bytes, unit: bytes = LINES) -> Counter[bytes]:
    return Counter(re.findall(unit, content.replace(b"\r", b"")))


def miscounted(settled: bytes, versions: Versions[bytes], unit: bytes) -> list[bytes]:
    """Those whose count is not the ancestor's with both sides' changes. Where both changed it, they may share edits."""
    result, branch, ancestor, remote = (counted(HEADING.sub(b"", each), unit) for each in (settled, *versions))
    sides = (branch, remote)
    wrong = []
    for key in result | branch | remote:
        smaller, larger = sorted((side[key] - ancestor[key] for side in sides), key=abs)
        allowed = [smaller + larger, *([smaller, larger] if smaller else [])]
        if not max(0, ancestor[key] + min(allowed)) <= result[key] <= max(0, ancestor[key] + max(allowed)):
            wrong.append(key)
    return wrong


def lost_or_invented(file: ConflictedFile, settled: bytes) -> list[bytes]:
    """Whole files hide an edit that both sides made, and git may cut its hunks oddly, so both views must show it."""
    pieces = [piece if isinstance(piece, Versions) else [piece] * 3 for piece in file.pieces]
    by_hunks = Versions(*map(b"".join, zip(*pieces, strict=True)))
    whole = Versions(file.branch, file.ancestor, file.remote)
    # A line may gain a comma, or be joined with another version of itself, which keeps the count of its words.
    found = [miscounted(settled, versions, unit) for versions in (by_hunks, whole) for unit in (LINES, WORDS)]
    return found[-1] if all(found) else []


def describe(file: ConflictedFile, settled: bytes, committed: bytes) -> str:
    ours, theirs = counted(settled), counted(committed)
    sides = counted(file.branch) | counted(file.remote)
    rows = [("only ours", line) for line in ours - theirs]
    rows += [("the authors kept" if line in sides else "the authors wrote", line) for line in theirs - ours]
    shown = [f"\n    {label}: {line.decode(errors='replace')[:100]}" for label, line in rows]
    return "".join(shown if len(shown) <= 8 else [*shown[:4], f"\n    and {len(shown) - 8} more", *shown[-4:]])


def count_merge(repository: Repository, merge: Conflicted, counts: Counter[tuple[str, str]]) -> list[str]:
    """Prints the disagreements, and returns the losses."""

    def record(names: set[str], unit: str, agrees: bool) -> None:
        for name in names:
            counts[name, unit] += 1
            counts[name, f"{unit} agree"] += agrees

    used, verdicts, by_union, losses = {ALL_RULES}, [], [], []
    for file, committed in merge.files:
        by_union.append(counted(git_union(repository, file)) == counted(committed))
        record({UNION}, "files", by_union[-1])
        result = settle(file)
        if not isinstance(result, Settled):
            continue
        verdicts.append(counted(result.content) == counted(committed))
        record({ALL_RULES, *result.rules}, "files", verdicts[-1])
        used.update(result.rules)
        where = f"{merge.sha[:8]} {file.path} ({', '.join(result.rules)})"
        if not verdicts[-1]:
            print(where + describe(file, result.content, committed))
        if words := lost_or_invented(file, result.content):
            losses.append(f"{where} loses or invents {b' '.join(words[:5]).decode()}")
    if not merge.has_other_kinds:
        record({UNION}, "merges", all(by_union))
        if len(verdicts) == len(merge.files):
            record(used, "merges", all(verdicts))
    return losses


def main() -> None:
    arguments = clone_parser(__doc__).parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    total, losses = 0, []
    with borrowed_clone(arguments.clone) as repository:
        for merge in conflicted_merges(repository):
            total += 1
            losses += count_merge(repository, merge, counts)
    columns = ("merges", "merges agree", "files", "files agree")
    rows = [(name, *(counts[name, column] for column in columns)) for name in (*RULE_NAMES, ALL_RULES, UNION)]
    print(f"\nWholly settled, of {total} conflicted merges:")
    print_table(("", *columns), *rows)
    finish(losses if counts[ALL_RULES, "files"] else ["no file was settled"])


if __name__ == "__main__":
    main()
