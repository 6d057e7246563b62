"""Counts the bytes that `pre-push` fetches into a depth-1 checkout of 100,000 files, beside a full fetch."""

import json
import random
import shlex
from collections.abc import Iterator

from benchmarks.harness import MERGE_GATE, Repository, finish, print_table, scratch_home
from benchmarks.scale_repositories import Files, generate, source_path

FILES = 100_000
COMMITS_BEFORE, COMMITS_SINCE, COMMITS_OF_WORK = 3000, 20, 3
# The work and the base's commits since the ancestor are under 1% of the history.
MOST_SHARE_OF_FULL_FETCH = 0.05


def history() -> Iterator[tuple[str, Files]]:
    chance = random.Random(0)

    def written(*numbers: int) -> Files:
        return {source_path(number): f"{chance.randbytes(200).hex()}\n".encode() for number in numbers}

    yield "main", written(*range(FILES))
    for branch, commits in (("main", COMMITS_BEFORE), ("work", COMMITS_OF_WORK), ("main", COMMITS_SINCE)):
        for _ in range(commits):
            yield branch, written(0, *chance.sample(range(FILES), 4))


class Meter:
    """Copies all that the remote sends to a file."""

    def __init__(self, scratch: Repository, remote: Repository) -> None:
        self._scratch, self._url, self._sent = scratch, remote.path.as_uri(), scratch.path / "sent"

    def checkout(self, name: str, refspec: str) -> Repository:
        """As a CI job makes one, but without writing the files."""
        checkout = Repository(self._scratch.path / name, self._scratch.home)
        self._scratch.git("init", name)
        checkout.git("remote", "add", "origin", self._url)
        serve = f'serve() {{ git upload-pack "$1" | tee -a {shlex.quote(str(self._sent))}; }}; serve'
        checkout.git("config", "remote.origin.uploadpack", serve)
        checkout.git("fetch", "--depth=1", "origin", refspec)
        checkout.git("update-ref", "--no-deref", "HEAD", "FETCH_HEAD")
        return checkout

    def take(self) -> int:
        """The bytes since the last call."""
        size = self._sent.stat().st_size
        self._sent.unlink()
        return size


def main() -> None:
    with scratch_home() as scratch:
        remote = generate(scratch, "remote", history(), "--bare")
        ancestor, meter = remote.git("merge-base", "main", "work"), Meter(scratch, remote)
        fetched, misses = {}, []
        for name, refspec in (("a branch", "work"), ("a commit id", remote.git("rev-parse", "work"))):
            checkout = meter.checkout(name, refspec)
            first = meter.take()
            run = checkout.run(MERGE_GATE, "pre-push", "--base", "main", "--head", "HEAD", ok=(0, 1))
            fetched[f"pre-push, in a checkout of {name}"] = meter.take()
            found = [(each["filePath"], each["baseCommitSha"]) for each in json.loads(run.stdout)["conflicts"]]
            if found != [(source_path(0), ancestor)]:
                misses.append(f"the checkout of {name} got the wrong conflicts or ancestor")
        full = meter.checkout("full", "work")
        meter.take()
        full.git("fetch", "--unshallow", "origin")
        rest = meter.take()
        new = full.run("sh", "-c", f"printf 'origin/main\\n^{ancestor}\\n' | git pack-objects --revs --thin --stdout")
    rows = {"the depth-1 checkout itself": first, "git fetch --unshallow": rest, **fetched}
    rows["a pack of only the base's new commits"] = len(new.stdout)
    print_table(
        ("", "bytes", "share of --unshallow"),
        *((name, f"{size:,}", f"{size / rest:.1%}") for name, size in rows.items()),
    )
    misses += [f"{name} fetched too much" for name, size in fetched.items() if size > rest * MOST_SHARE_OF_FULL_FETCH]
    finish(misses)


if __name__ == "__main__":
    main()
