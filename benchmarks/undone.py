"""Runs `undone` on a clone's merged pull requests, and on replays of its pull requests that lose landed work."""

import random
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from benchmarks import harness
from benchmarks.harness import MERGE_GATE, Merge, Repository, borrowed_clone, clone_parser, finish, print_table
from merge_gate.catalog import COMMANDS
from merge_gate.model.context import Context
from merge_gate.model.result import Failure
from merge_gate.model.validation import Finding
from merge_gate.transports.call import call

MOST_ALARMS = 0.01
LEAST_CAUGHT = 0.95
MOST_TIMES_PRE_PUSH = 2
DAYS_LATER = 30


class Replay(NamedTuple):
    kind: str
    source: str
    base: str
    head: str
    # The base's commits that the pull request did not start from, and the files in which it loses their work.
    landed: set[str]
    paths: set[str]

    def is_caught_by(self, findings: Sequence[Finding]) -> bool:
        return any(each.commit_sha in self.landed and each.file_path in self.paths for each in findings)


def merged_pulls(repository: Repository) -> list[Merge]:
    subjects = repository.git("log", "--branches", "--min-parents=2", "--max-parents=2", "--format=%H %P %s")
    records = (line.split(" ", 3) for line in subjects.split("\n") if line)
    return [Merge(*shas) for *shas, subject in records if re.search(r"^Merge pull request #|\(#\d+\)$", subject)]


def squashed_pulls(repository: Repository) -> list[Merge]:
    """Those whose own head the clone still has. The squash commit stands for the merge."""
    refs = repository.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/pull/*/head")
    heads = dict(line.split() for line in refs.splitlines())
    log = repository.git("log", "--first-parent", "--min-parents=1", "--max-parents=1", "--format=%H %P %s")
    pulls = []
    for sha, base, number in re.findall(r"(?m)^(\w+) (\w+) .*\(#(\d+)\)$", log):
        if head := heads.get(f"refs/pull/{number}/head"):
            pulls.append(Merge(sha, base, head))
    return pulls


def took_in_its_base(repository: Repository, pull: Merge) -> bool:
    listed = repository.git("rev-list", "--boundary", pull.branch, f"^{pull.base}")
    return listed.count("-") > 1


def undone(repository: Repository, base: str, head: str) -> list[Finding] | None:
    """None if the branch conflicts, so that the check does not run."""
    given = {"directory": str(repository.path), "head": head, "base": base, "no_fetch": True, "checks": ["undone"]}
    result = call(COMMANDS["validate"], given, Context())
    if isinstance(result, Failure):
        sys.exit(f"validate could not judge {head} against {base}: {result.error.message}")
    check = next(each for each in result.data.checks if each.name == "undone")
    return None if check.status == "skipped" else check.findings


def net_lines(repository: Repository, old: str, new: str, *paths: str) -> Counter[bytes]:
    """How many more of each line the new tree has. Only lines with a letter or a digit count, without their spaces."""
    options = ("-r", "-U0", "--output-indicator-new=>")
    patch = repository.run("git", "--literal-pathspecs", "diff-tree", *options, old, new, "--", *paths).stdout
    net = Counter()
    for sign, line in re.findall(rb"(?m)^(>|-(?!-- (?:a/|/dev/null)))(.*[A-Za-z0-9].*)", patch):
        net[b"".join(line.split())] += 1 if sign == b">" else -1
    return net


def loses_work(repository: Repository, ancestor: str, base: str, sound: str, faulty: str) -> bool:
    """Whether a line that the base added or removed is taken back in the faulty tree, and not in the sound one."""
    if not (fault := net_lines(repository, sound, faulty)):
        return False
    landed, result = net_lines(repository, ancestor, base), net_lines(repository, base, faulty)
    return any(landed[line] * change < 0 < result[line] * change for line, change in fault.items())


def commit(repository: Repository, tree: str, *parents: str) -> str:
    return repository.git(
        "commit-tree", "-m", "Work", *(word for sha in parents for word in ("-p", sha)), f"{tree}^{{tree}}"
    )


def landed_since(repository: Repository, ancestor: str, base: str) -> set[str]:
    return set(repository.git("rev-list", base, f"^{ancestor}").split())


def stale_snapshots(repository: Repository, pull: Merge, *, is_whole: bool) -> list[Replay]:
    """The pull request's whole tree, or only the files that it changed, written over the real merge."""
    ancestors = repository.ancestors(pull)
    if len(ancestors) != 1 or pull.base in ancestors:
        return []
    (ancestor,), tree = ancestors, pull.branch
    paths = repository.touched(pull.sha, pull.branch)
    if not is_whole:
        if not (paths := paths & repository.touched(ancestor, pull.branch)):
            return []
        repository.git("read-tree", pull.sha)
        repository.git("--literal-pathspecs", "reset", "--quiet", "--no-refresh", pull.branch, "--", *paths)
        tree = repository.git("write-tree", "--missing-ok")
    if not loses_work(repository, ancestor, pull.base, pull.sha, tree):
        return []
    what, landed = "whole snapshot" if is_whole else "own files", landed_since(repository, ancestor, pull.base)
    parents = {"after a merge": commit(repository, pull.sha, pull.branch, pull.base), "with no merge": pull.base}
    return [
        Replay(f"{what}, {how}", pull.sha, pull.base, commit(repository, tree, parent), landed, paths)
        for how, parent in parents.items()
    ]


def one_sided_tree(repository: Repository, head: str, base: str, side: str) -> str:
    # No file is checked out, so the clone need not have those that the merge does not read.
    repository.git("sparse-checkout", "set", "--no-cone", "!*")
    # The last merge left its conflicted files, which a checkout would keep.
    repository.git("read-tree", "--empty")
    repository.git("clean", "--quiet", "--force", "-dx")
    repository.git("checkout", "--quiet", "--force", "--detach", head)
    repository.git("merge", "--no-commit", "--no-ff", f"-X{side}", base, ok=(0, 1))
    if unmerged := {entry.partition("\t")[2] for entry in repository.fields("ls-files", "--unmerged")}:
        repository.git("--literal-pathspecs", "reset", "--quiet", head if side == "ours" else base, "--", *unmerged)
    return repository.git("write-tree", "--missing-ok")


def side_kept(repository: Repository, head: str, default: str, used: set[str]) -> list[Replay]:
    """A pull request that never landed merges the base of some days later, and keeps its own side of each conflict."""
    later = int(repository.git("log", "-1", "--format=%ct", head)) + DAYS_LATER * 24 * 3600
    base = repository.git("rev-list", "-1", "--first-parent", f"--min-age={later}", default)
    # Each base serves once, or one conflict would be counted for every pull request of its day.
    ancestors = repository.ancestors(Merge(head, base, head)) if base and base not in used else []
    if len(ancestors) != 1 or not repository.run("git", "merge-tree", head, base, ok=(0, 1)).returncode:
        return []
    sound, tree = (one_sided_tree(repository, head, base, side) for side in ("theirs", "ours"))
    if not loses_work(repository, ancestors[0], base, sound, tree):
        return []
    used.add(base)
    landed, paths = landed_since(repository, ancestors[0], base), repository.touched(sound, tree)
    return [Replay("branch's side kept", head, base, commit(repository, tree, head, base), landed, paths)]


def replays(repository: Repository, pulls: Sequence[Merge], default: str, most: int) -> Iterator[Replay]:
    heads = repository.git("for-each-ref", f"--no-merged={default}", "--format=%(objectname)", "refs/pull/*/head")
    unlanded, used = sorted(set(heads.split())), set()
    random.Random(0).shuffle(unlanded)
    skipped = 0
    for make, sources in (
        (lambda pull: stale_snapshots(repository, pull, is_whole=True), pulls),
        (lambda pull: stale_snapshots(repository, pull, is_whole=False), pulls),
        (lambda head: side_kept(repository, head, default, used), unlanded),
    ):
        made = 0
        for source in sources:
            if made == most:
                break
            try:
                variants = make(source)
            except harness.CommandFailed as failure:
                if not re.search("invalid object|unable to read", str(failure)):
                    raise
                skipped += 1
                continue
            made += bool(variants)
            yield from variants
    print(f"{skipped} replays are skipped, since the clone lacks an object")


def times_pre_push(repository: Repository, pulls: Sequence[Merge]) -> list[float]:
    ratios = []
    # The first run compiles the bytecode, so it does not count.
    for pull in (pulls[0], *pulls):
        options = ("--head", pull.branch, "--base", pull.base, "--no-fetch")
        pre_push = repository.measure(MERGE_GATE, "pre-push", *options, ok=(0, 1))
        validate = repository.measure(MERGE_GATE, "validate", "--checks=markers,undone", *options, ok=(0, 1))
        ratios.append(validate.seconds / pre_push.seconds)
    return ratios[1:]


def report_alarms(repository: Repository, pulls: Sequence[Merge], took_in: Sequence[Merge]) -> Iterator[str]:
    results = {pull: undone(repository, pull.base, pull.branch) for pull in pulls}
    for pull, found in results.items():
        if found:
            print(f"alarm on {pull.sha[:8]}, {len(found)} findings: {found[0].file_path} {found[0].commit_sha[:8]}")
    for name, group in {"merged": pulls, "merged, took in their base": took_in}.items():
        judged = [results[pull] for pull in group if results[pull] is not None]
        alarms = sum(map(bool, judged))
        print(f"{name}: alarms on {alarms} of {len(judged)}; {len(group) - len(judged)} more conflict")
        if name == "merged" and alarms >= MOST_ALARMS * len(judged):
            yield f"alarms on {alarms} of {len(judged)} merged pull requests; the target is under {MOST_ALARMS:.0%}"


def report_catches(repository: Repository, cases: Iterator[Replay]) -> Iterator[str]:
    total, caught = Counter(), Counter()
    for replay in cases:
        total[replay.kind] += 1
        if replay.is_caught_by(undone(repository, replay.base, replay.head) or []):
            caught[replay.kind] += 1
        else:
            print(f"not caught ({replay.kind}): {replay.source[:8]}")
    if not total:
        yield "no replay loses anything"
        return
    print_table(*((kind, f"caught {caught[kind]} of {n}", f"{caught[kind] / n:.1%}") for kind, n in total.items()))
    for kind, number in total.items():
        # With no merge, nothing tells a stale copy from a deliberate edit, so those have no target.
        if not kind.endswith("with no merge") and caught[kind] < LEAST_CAUGHT * number:
            yield f"{kind}: {caught[kind]} of {number} caught; the target is {LEAST_CAUGHT:.0%}"


def report_time(repository: Repository, groups: dict[str, Sequence[Merge]]) -> Iterator[str]:
    for name, pulls in groups.items():
        if pulls:
            ratios = times_pre_push(repository, pulls)
            print(f"{len(pulls)} {name}: {median(ratios):.2f} times pre-push, at most {max(ratios):.2f}")
            if median(ratios) > MOST_TIMES_PRE_PUSH:
                yield f"{name}: {median(ratios):.2f} times pre-push; the target is {MOST_TIMES_PRE_PUSH}"


def main() -> None:
    parser = clone_parser(__doc__)
    parser.add_argument("--sample", type=int, help="how many pull requests to judge (default: all)")
    parser.add_argument("--replays", type=int, default=100, help="the most of each kind (default: 100)")
    parser.add_argument("--timed", type=int, default=10, help="how many of each group to time (default: 10)")
    parser.add_argument("--squashed", action="store_true", help="take squashed pull requests, not merge commits")
    arguments = parser.parse_args()
    with borrowed_clone(arguments.clone) as repository:
        default = repository.git("rev-parse", "HEAD")
        pulls = squashed_pulls(repository) if arguments.squashed else merged_pulls(repository)
        if not pulls:
            finish(["the clone has no merged pull request"])
        random.Random(0).shuffle(pulls)
        sample = pulls[: arguments.sample]
        took_in = [pull for pull in sample if took_in_its_base(repository, pull)]
        timed = {"merged": pulls[: arguments.timed], "that took in their base": took_in[: arguments.timed]}
        misses = [
            *report_alarms(repository, sample, took_in),
            *report_catches(repository, replays(repository, pulls, default, arguments.replays)),
            *report_time(repository, timed),
        ]
    finish(misses)


if __name__ == "__main__":
    main()
