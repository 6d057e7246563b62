"""Fetches from a remote into the scratch repository."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from merge_gate.adapters.git.access import REMOTE
from merge_gate.adapters.git.output import OBJECT_ID
from merge_gate.adapters.git.process import Finished, Git, terminated
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.model.errors import Code, GateError

FIRST_DEPTH = 50
_FETCHED = "refs/fetched/"
_NOT_ON_THE_REMOTE = re.compile(r"(?:couldn't find remote ref|not our ref|unadvertised object) (\S+)")


def is_ref_name(name: str) -> bool:
    """Git's rules, which also keep a name from being read as a refspec or a pattern."""
    return not re.search(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$|^[/.]", name)


def unreachable(url: str, failed: Finished) -> GateError:
    return GateError(
        Code.REMOTE_UNREACHABLE,
        f"Could not fetch from {url}. {failed.describe()}",
        "Check the URL, the network and the credentials (in a workflow, `contents: read`). "
        "--no-fetch judges against local history, which may be stale.",
        recoverable=True,
    )


def object_format_of(git: Git, url: str) -> str:
    """For a remote of which we have no clone. `git` has the remote's config but no repository yet."""
    listed = git.run("ls-remote", "--heads", REMOTE, ok=None)
    if listed.status:
        raise unreachable(url, listed)
    return "sha256" if listed.stdout.find(b"\t") == 64 else "sha1"


class Remote:
    def __init__(self, scratch: Scratch, name: str, url: str, *, starts_empty: bool) -> None:
        self.name = name
        self.url = url
        self._scratch = scratch
        self._starts_empty = starts_empty
        self._has_offered_edges = False

    def default_branch(self) -> tuple[str, str] | None:
        """Its name and tip."""
        found = re.search(r"(?m)^ref: refs/heads/(.+)\tHEAD\n(\w+)\tHEAD$", self._list("--symref", REMOTE, "HEAD").text)
        return (found[1], found[2]) if found else None

    def refs(self, *options: str) -> dict[str, str]:
        return {ref: sha for sha, ref in (line.split("\t") for line in self._list("--refs", *options, REMOTE).lines)}

    def branches(self) -> dict[str, str]:
        return {ref.removeprefix("refs/heads/"): sha for ref, sha in self.refs("--heads").items()}

    def fetch(self, wanted: Collection[str]) -> dict[str, str]:
        """The commit of each full ref name or commit id, in one fetch. One that cannot be had is left out."""
        names = [name for name in wanted if is_ref_name(name)]
        if self._starts_empty or self._scratch.shallow_commits():
            # Without a depth, a ref that leads past our shallow edge would bring its whole history.
            return self._fetch_tips(names, f"--depth={FIRST_DEPTH}")
        return self._fetch_tips(names)

    def look_again(self, refs: Collection[str]) -> dict[str, str]:
        """The present tips of refs that were fetched before. No depth is given, as that could shorten history."""
        return self._fetch_tips(list(refs))

    def deepen(self, edges: Collection[str], depth: int) -> bool:
        """Fetches history behind these commits. False if the remote will not serve them by id."""
        return self._run_fetch(list(edges), f"--depth={depth}").status == 0

    def unshallow(self) -> None:
        failed = self._run_fetch([f"+refs/heads/*:{_FETCHED}refs/heads/*"], "--unshallow")
        if failed.status:
            raise unreachable(self.url, failed)

    def push(self, commit: str, branch: str, expected: str | None, lock: int | None) -> Finished:
        """Only while the branch is at `expected`. A plain push would also go through after a rewind, and undo it."""
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{expected or ''}"
        return self._scratch.git.run("push", "--porcelain", lease, REMOTE, f"{commit}:{ref}", ok=None, lock=lock)

    @contextmanager
    def holding(self, commit: str) -> Iterator[Finished]:
        """Lets the remote have a commit for a while, under a ref that is no branch and so starts no workflow."""
        ref = f"refs/merge-gate/held/{commit}"
        try:
            yield self._scratch.git.run("push", "--porcelain", REMOTE, f"{commit}:{ref}", ok=None)
        finally:
            self._scratch.git.run("push", "--quiet", REMOTE, f":{ref}", ok=None)

    def delete_branch(self, branch: str, tip: str) -> None:
        """Only while it is still at `tip`."""
        self._scratch.git.run(
            "push", "--quiet", f"--force-with-lease=refs/heads/{branch}:{tip}", REMOTE, f":refs/heads/{branch}"
        )

    def _fetch_tips(self, wanted: Sequence[str], *options: str) -> dict[str, str]:
        arrived = self._fetch_what_exists(wanted, options)
        peeled = {name: f"{_FETCHED}{name}^{{}}" for name in arrived}
        tips = self._scratch.objects.find(list(peeled.values()))
        return {name: tips[ref] for name, ref in peeled.items() if ref in tips}

    def _fetch_what_exists(self, wanted: Sequence[str], options: Sequence[str]) -> Sequence[str]:
        if not wanted:
            return []
        # A pattern that matches nothing is no error, so a missing pull request costs no second try.
        names = [name + "*" if re.fullmatch(r"refs/pull/\d+/head", name) else name for name in wanted]
        fetched = self._run_fetch([f"+{name}:{_FETCHED}{name}" for name in names], *options)
        if fetched.status == 0:
            return wanted
        missing = _NOT_ON_THE_REMOTE.search(fetched.stderr)
        if missing and missing[1] in wanted:
            return self._fetch_what_exists([name for name in wanted if name != missing[1]], options)
        if len(wanted) == 1:
            if OBJECT_ID.fullmatch(wanted[0]) and self.branches():
                return []
            raise unreachable(self.url, fetched)
        self.branches()  # raises if the fault is the remote's, not one ref's
        return self._fetch_in_halves(wanted, options)

    def _fetch_in_halves(self, wanted: Sequence[str], options: Sequence[str]) -> list[str]:
        """Narrows a failure down to single names, which are left out unless they are branches."""
        arrived: list[str] = []
        for half in (wanted[: len(wanted) // 2], wanted[len(wanted) // 2 :]):
            try:
                arrived += self._fetch_what_exists(half, options)
            except GateError:
                if len(half) > 1 or half[0].startswith("refs/heads/"):
                    raise
        return arrived

    def _run_fetch(self, refspecs: Sequence[str], *options: str) -> Finished:
        if not self._has_offered_edges:
            self._offer_edges()
        return self._scratch.git.run(
            *("-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head"),
            *("--no-auto-gc", "--no-recurse-submodules", "--stdin", *(options or ["--update-shallow"]), REMOTE),
            stdin=terminated(refspecs),
            ok=None,
        )

    def _offer_edges(self) -> None:
        """Git tells the remote only of what a ref reaches, so a checkout of a commit id would be sent again whole."""
        self._has_offered_edges = True
        if edges := self._scratch.shallow_commits():
            git = self._scratch.git
            present = git.run("rev-list", "--no-walk", "--ignore-missing", "--stdin", stdin=terminated(edges)).lines
            git.run("update-ref", "--stdin", stdin=terminated(f"update refs/edges/{sha} {sha}" for sha in present))

    def _list(self, *arguments: str) -> Finished:
        listed = self._scratch.git.run("ls-remote", *arguments, ok=None)
        if listed.status:
            raise unreachable(self.url, listed)
        return listed
