"""What the benchmarks share: isolated runs with their cost, a clone's history, and git's own answer to a merge."""

import argparse
import os
import random
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, NamedTuple

MERGE_GATE = str(Path(sysconfig.get_path("scripts"), "merge-gate"))
_MERGE_TREE = ("merge-tree", "--write-tree", "--no-messages")


class Run(NamedTuple):
    stdout: bytes
    seconds: float
    peak_mib: float


class Merge(NamedTuple):
    sha: str
    base: str
    branch: str


class Outcome(NamedTuple):
    verdict: Literal["clean", "conflict", "unrelated"]
    paths: frozenset[str] = frozenset()


class CommandFailed(Exception):
    def __init__(self, done: subprocess.CompletedProcess[bytes]) -> None:
        output = (done.stderr + (done.stdout or b"")).decode(errors="replace").strip()
        super().__init__(f"`{' '.join(done.args)}` exited with {done.returncode}: {output[:1000]}")


@dataclass(frozen=True)
class Repository:
    path: Path
    home: Path

    def run(
        self, *command: str, ok: Collection[int] = (0,), stdout: int | IO[bytes] = subprocess.PIPE
    ) -> subprocess.CompletedProcess[bytes]:
        """With none of the user's tokens or config, and with bytecode cached as it is after an install."""
        environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ} | {
            "HOME": str(self.home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "PYTHONPYCACHEPREFIX": str(self.home / "bytecode"),
        }
        done = subprocess.run(command, cwd=self.path, env=environment, stdout=stdout, stderr=subprocess.PIPE)
        if done.returncode not in ok:
            raise CommandFailed(done)
        return done

    def measure(self, *command: str, ok: Collection[int] = (0,)) -> Run:
        """The peak is the largest single process's. GNU time reads it, as our own child would inherit our peak."""
        usage, output = self.home / "usage", self.home / "output"
        # Not a pipe, where a Node.js program that calls process.exit loses the end of a long report.
        with output.open("wb") as stdout:
            started = time.perf_counter()
            self.run("time", "--quiet", "--format=%M", f"--output={usage}", *command, ok=ok, stdout=stdout)
            seconds = time.perf_counter() - started
        return Run(output.read_bytes(), seconds, int(usage.read_text()) / 1024)

    def git(self, *arguments: str, ok: Collection[int] = (0,)) -> str:
        return os.fsdecode(self.run("git", *arguments, ok=ok).stdout).removesuffix("\n")

    def fields(self, command: str, *arguments: str) -> list[str]:
        return self.git(command, "-z", *arguments).split("\0")[:-1]

    def merges(self) -> list[Merge]:
        """Every two-parent merge that any ref reaches, oldest first. The first parent is the base."""
        listed = self.git("rev-list", "--all", "--reverse", "--parents", "--min-parents=2", "--max-parents=2")
        return [Merge(*line.split()) for line in listed.splitlines()]

    def conflicted_merges(self) -> Iterator[tuple[Merge, frozenset[str]]]:
        """With the paths that `git merge` stops on. In a fixed random order, so any first few are a fair sample."""
        merges = self.merges()
        random.Random(0).shuffle(merges)
        for merge in merges:
            # Far quicker than a merge in the worktree, which then has the last word.
            tried = self.run("git", "--git-dir=.git", "-c", "core.bare=true", *_MERGE_TREE, *merge[1:], ok=(0, 1, 128))
            if tried.returncode == 1 and (real := self.really_merge(merge)).verdict == "conflict":
                yield merge, real.paths

    def ancestors(self, merge: Merge) -> list[str]:
        return self.git("merge-base", "--all", merge.branch, merge.base, ok=(0, 1)).split()

    def touched(self, ancestor: str, tip: str) -> set[str]:
        return set(self.fields("diff-tree", "-r", "--name-only", ancestor, tip))

    def check_out(self, commit: str) -> None:
        """Drops any merge in progress, and switches `merge=union` off, as it is on GitHub."""
        overrides = self.path / ".git/info/attributes"
        overrides.unlink(missing_ok=True)
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        lines = self.git("grep", "--null", "-E", r"^[^#].*\smerge=union", "--", "*.gitattributes", ok=(0, 1))
        overrides.write_text("".join(_without_driver(*line.split("\0")) for line in lines.splitlines()))

    def really_merge(self, merge: Merge) -> Outcome:
        self.check_out(merge.branch)
        done = self.run(*merge_command(merge.base), ok=(0, 1, 128))
        if b"unrelated histories" in done.stderr:
            return Outcome("unrelated")
        if done.returncode == 128:
            raise CommandFailed(done)
        paths = (without_label(entry.partition("\t")[2], merge) for entry in self.fields("ls-files", "--unmerged"))
        return Outcome("conflict" if done.returncode else "clean", frozenset(paths))


def without_label(path: str, merge: Merge) -> str:
    """Git adds `~label` to a file that it sets aside."""
    return re.sub(rf"~(HEAD|{merge.base}|{merge.branch})$", "", path)


def _without_driver(file: str, line: str) -> str:
    """An attribute file's pattern, rewritten to mean the same paths from the repository's root."""
    pattern = line.split()[0]
    anchored = pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"
    return f"/{file.removesuffix('.gitattributes')}{anchored} !merge\n"


def merge_command(incoming: str) -> list[str]:
    return ["git", "merge", "--no-commit", "--no-ff", incoming]


@contextmanager
def scratch_home() -> Iterator[Repository]:
    """An empty folder to make repositories in."""
    with tempfile.TemporaryDirectory(prefix="merge-gate-benchmark-") as folder:
        home = Path(folder)
        (home / ".gitconfig").write_text(
            "[user]\nname = Benchmark\nemail = benchmark@example.invalid\n"
            "[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"
        )
        yield Repository(home, home)


@contextmanager
def borrowed_clone(clone: Path) -> Iterator[Repository]:
    """A worktree with all of the clone's refs and no remote. It reads the clone's objects and never writes there."""
    with scratch_home() as scratch:
        borrowed = Repository(scratch.path / "clone", scratch.home)
        scratch.git("clone", "--quiet", "--mirror", "--shared", str(clone.resolve()), str(borrowed.path / ".git"))
        borrowed.git("config", "core.bare", "false")
        borrowed.git("config", "--remove-section", "remote.origin")
        yield borrowed


def clone_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("clone", type=Path, help="a full clone, bare or not; it is only read")
    return parser


def print_table(*rows: Sequence[object]) -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def finish(misses: Iterable[str]) -> None:
    """Exits with status 1 if a target was missed."""
    sys.exit("\n".join(f"MISSED: {miss}" for miss in misses) or None)
