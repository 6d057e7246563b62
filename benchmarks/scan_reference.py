"""What the scan benchmarks share: a timed scan, and plain git's unfiltered answers to hold it to."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from benchmarks.harness import MERGE_GATE, Repository, Run

METHODS = ("merge", "squash")
HEADS = "refs/heads/"

Report = dict[str, Any]


def scan(repository: Repository, glob: str, method: str = "merge", base: str = "main") -> tuple[Report, Run]:
    run = repository.measure(MERGE_GATE, "scan", "--base", base, "--refs", glob, "--method", method, ok=(0, 1))
    return json.loads(run.stdout), run


def import_history(scratch: Repository, name: str, stream: bytes) -> Repository:
    """A bare repository from a fast-import stream."""
    repository = Repository(scratch.path / name, scratch.home)
    scratch.git("init", "--bare", name)
    feed(repository, stream, "fast-import", "--quiet", "--force")
    return repository


def feed(repository: Repository, stdin: bytes, *arguments: str) -> bytes:
    (file := repository.home / "stdin").write_bytes(stdin)
    return repository.run("sh", "-c", 'exec git "$@" < "$0"', str(file), *arguments).stdout


def name_recent_pulls(repository: Repository, base: str, count: int) -> list[str]:
    """Makes a branch `pull-N` of each of the latest pull requests whose head is not in the base's history."""
    listed = repository.git("for-each-ref", f"--no-merged={base}", "--format=%(refname)", "refs/pull/*/head")
    numbers = sorted(int(ref.split("/")[2]) for ref in listed.split())[-count:]
    if len(numbers) < count:
        raise SystemExit(f"The clone has {len(numbers)} unmerged refs/pull/*/head, not {count}. Clone with --mirror.")
    commands = "".join(f"create {HEADS}pull-{number} refs/pull/{number}/head\n" for number in numbers)
    feed(repository, commands.encode(), "update-ref", "--stdin")
    return [f"{HEADS}pull-{number}" for number in numbers]


@dataclass(frozen=True)
class PlainGit:
    """One process for each merge."""

    repository: Repository
    method: str
    base: str = "main"

    def merge(self, tip: str, ref: str) -> str | None:
        """The merged tree, or None on a conflict."""
        done = self.repository.run("git", "merge-tree", "--write-tree", "--no-messages", tip, ref, ok=(0, 1))
        tree = done.stdout.split()[0].decode()  # git also exits 1 for an unknown ref, and then prints no tree
        return None if done.returncode else tree

    def land(self, tip: str, ref: str) -> str | None:
        parents = ("-p", tip, "-p", ref) if self.method == "merge" else ("-p", tip)
        tree = self.merge(tip, ref)
        return tree and self.repository.git("commit-tree", "-m", "Land", *parents, tree)

    def statuses(self, refs: Iterable[str]) -> dict[str, str]:
        names = {None: "conflict", self.repository.git("rev-parse", f"{self.base}^{{tree}}"): "landed"}
        return {ref: names.get(self.merge(self.base, ref), "clean") for ref in refs}

    def in_order(self, refs: Iterable[str]) -> list[str]:
        """Those that land when each is tried once."""
        tip, landed = self.base, []
        for ref in refs:
            if following := self.land(tip, ref):
                tip = following
                landed.append(ref)
        return landed
