"""Runs `cleanup` with no network on a project that squashes, with every pull request's head as a local branch."""

import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path
from statistics import median

from benchmarks.harness import MERGE_GATE, Repository, Run, borrowed_clone, clone_parser, finish, print_table

SQUASHED = "squashed, and the head is what landed"
ALTERED = "squashed, but the head's patch differs"
EMPTY = "squashed, but the head changes nothing"
MERGED = "an ancestor of the base"
UNMERGED = "not merged under its own number"


def patch_ids(repository: Repository, pairs: Collection[tuple[str, str]]) -> dict[str, str]:
    """By the newer commit of each (newer, older). Without context, which the base may have changed meanwhile."""
    (repository.home / "pairs").write_text("".join(f"{new} {old}\n" for new, old in pairs))
    pipeline = "git diff-tree --stdin -U0 --find-renames --full-index < ~/pairs | git patch-id --verbatim"
    listed = repository.run("bash", "-o", "pipefail", "-c", pipeline).stdout.decode()
    return {sha: patch for patch, sha in map(str.split, listed.splitlines())}


def classify(repository: Repository, base: str, heads: dict[str, str]) -> dict[str, str]:
    """From the base's subjects and from patch ids. Nothing is merged, so this shares no step with our proof."""
    log = [line.split("\t", 2) for line in repository.git("log", "--format=%H%x09%P%x09%s", base).splitlines()]
    on_base = {sha for sha, _, _ in log}
    landed = patch_ids(repository, [(sha, parents) for sha, parents, _ in log if len(parents.split()) == 1])
    squashes = defaultdict(list)
    for sha, _, subject in log:
        if named := re.search(r"\(#(\d+)\)$", subject):
            squashes[f"pr-{named[1]}"].append(landed.get(sha))
    forks = {head: repository.git("merge-base", base, head, ok=(0, 1)) for head in set(heads.values()) - on_base}
    patches = patch_ids(repository, [(head, fork) for head, fork in forks.items() if fork])

    def kind(branch: str, head: str) -> str:
        if head in on_base:
            return MERGED
        if branch not in squashes:
            return UNMERGED
        if head not in patches:
            return EMPTY
        return SQUASHED if patches[head] in squashes[branch] else ALTERED

    return {branch: kind(branch, head) for branch, head in heads.items()}


def net_lines(repository: Repository, old: str, new: str) -> Counter[tuple[str, str]]:
    """How many times more, or fewer, each file has each line. A binary file is one line."""
    net: Counter[tuple[str, str]] = Counter()
    for section in re.split("(?m)^diff --git ", repository.git("diff-tree", "-U0", "--full-index", old, new))[1:]:
        header, *hunks = section.split("\n@@")
        file = header.partition("\n")[0]
        if not hunks:
            net[file, header] += 1
        for sign, line in re.findall("(?m)^([+-])(.*)", "\n".join(hunks)):
            net[file, line] += 1 if sign == "+" else -1
    return net


def base_has_every_line(repository: Repository, base: str, head: str, reason: str) -> bool:
    """Whether, by the commit that our reason names, the base had added and removed all the lines that the head did."""
    fork, commit = repository.git("merge-base", base, head), reason.split()[-1].removesuffix(".")
    # Over several commits, a common line that one adds can cancel against one that another removes.
    spans = [net_lines(repository, start, commit) for start in (fork, f"{commit}^")]
    wanted = [(line, times) for line, times in net_lines(repository, fork, head).items() if times]
    has_lines = any(all(landed[line] / times >= 1 for line, times in wanted) for landed in spans)
    return has_lines and not repository.git("rev-list", "-1", fork, f"^{commit}")


def set_branches(repository: Repository, base: str, heads: dict[str, str]) -> None:
    """Leaves no other ref, as in the clone of someone who made these branches."""
    tip = repository.git("rev-parse", base)
    repository.git("pack-refs", "--all")
    refs = sorted((f"refs/heads/{name}", sha) for name, sha in (heads | {base: tip}).items())
    (repository.path / ".git/packed-refs").write_text("".join(f"{sha} {ref}\n" for ref, sha in refs))


def ours(repository: Repository, base: str) -> tuple[dict[str, str], Run]:
    """The reason for each branch that may go."""
    run = repository.measure(MERGE_GATE, "cleanup", "--no-fetch", "--base", base)
    entries = json.loads(run.stdout)["entries"]
    return {each["branch"]: each["reason"] for each in entries if each["verdict"] == "merged"}, run


def theirs(repository: Repository, base: str, peer: Path) -> tuple[set[str], Run]:
    """A dry run names the branches only in the commands that --verbose shows on stderr."""
    options = ("--effort", "3", "--branch", base, "--dry-run", "--yes", "--verbose")
    run = repository.measure("sh", "-c", 'exec "$@" 2>&1', "sh", str(peer), *options)
    deletions = re.findall("git branch --delete .*", run.stdout.decode())
    return set(re.findall(r"pr-\d+", " ".join(deletions))), run


def main() -> None:
    parser = clone_parser(__doc__)
    parser.add_argument("peer", type=Path, help="a virtual environment that has git-delete-merged-branches")
    parser.add_argument("--sample", type=int, default=100, help="branches to run the peer on (default: 100)")
    parser.add_argument("--rounds", type=int, default=3, help="how often to time merge-gate (default: 3)")
    options = parser.parse_args()
    with borrowed_clone(options.clone) as repository:
        base = repository.git("symbolic-ref", "--short", "HEAD")
        repository.git("reset", "--quiet", "--hard")  # the peer skips squashes unless the worktree is clean
        repository.git("config", "delete-merged-branches.configured", "5.0.0+")
        listed = repository.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/pull/*/head")
        heads = {f"pr-{ref.split('/')[2]}": sha for ref, sha in map(str.split, listed.splitlines())}
        kinds = classify(repository, base, heads)
        if SQUASHED not in kinds.values() or len(heads) < 10 * options.sample:
            parser.error("the clone needs squashed pull requests, and ten times as many heads as the sample")

        set_branches(repository, base, heads)
        found, whole = ours(repository, base)
        doubted = [branch for branch in found if kinds[branch] not in (SQUASHED, MERGED)]
        contained = {each for each in doubted if base_has_every_line(repository, base, heads[each], found[each])}
        larger = random.Random(0).sample(sorted(heads), 10 * options.sample)
        sample = larger[: options.sample]
        runs = defaultdict(list)
        for _ in range(options.rounds):
            for branches in (larger, sample):
                set_branches(repository, base, {branch: heads[branch] for branch in branches})
                found_in_sample, run = ours(repository, base)
                runs[len(branches)].append(run)
        peers, peer_run = theirs(repository, base, options.peer.resolve() / "bin/git-delete-merged-branches")

    rows = []
    for kind in (SQUASHED, ALTERED, EMPTY, MERGED, UNMERGED):
        members = {branch for branch in heads if kinds[branch] == kind}
        sets = (heads, found, sample, found_in_sample, peers)
        rows.append((kind, *(len(members.intersection(each)) for each in sets)))
    print_table(("pull requests", "all", "we find", "sample", "we find", "the peer finds"), *rows)
    print("\nFound, though no squash with its number has its patch:", *doubted)
    print(f"The base has had every changed line of {len(contained)} of these {len(doubted)}.\n")
    timed = {f"merge-gate, {size}": runs[size] for size in sorted(runs)}
    timed |= {f"merge-gate, {len(heads)}": [whole], f"git-delete-merged-branches, {len(sample)}": [peer_run]}
    seconds = {name: median(run.seconds for run in each) for name, each in timed.items()}
    own = seconds[f"merge-gate, {len(sample)}"]
    print_table(
        ("branches", "seconds", "times the first", "peak MiB"),
        *(
            (name, f"{seconds[name]:.2f}", f"{seconds[name] / own:.1f}", f"{max(run.peak_mib for run in each):.0f}")
            for name, each in timed.items()
        ),
    )

    misses = [
        f"{branch} was squashed, and is kept" for branch in heads if kinds[branch] == SQUASHED and branch not in found
    ]
    misses += [f"{branch} would go, with lines that the base lacks" for branch in doubted if branch not in contained]
    if not peers:
        misses.append("the peer found nothing, so its output was not understood")
    if len(found_in_sample) < len(peers):
        misses.append(f"we find {len(found_in_sample)} of the sample, and the peer {len(peers)}")
    if own >= peer_run.seconds:
        misses.append("we are not faster than the peer")
    if only_theirs := sorted(peers - found_in_sample.keys()):
        print("\nOnly the peer finds:", *only_theirs)
    finish(misses)


if __name__ == "__main__":
    main()
