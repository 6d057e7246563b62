"""Generates repositories of a chosen size, in which the branch `work` conflicts with `main`."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from benchmarks.harness import MERGE_GATE, Repository, Run

Files = Mapping[str, bytes]
# The branch to commit to, and the files to write. `work` starts from `main` as it then is.
History = Iterable[tuple[str, Files]]


def generate(scratch: Repository, name: str, history: History, *options: str) -> Repository:
    """`options` are for `git init`. HEAD is on `work`, with nothing checked out."""
    repository, stream = Repository(scratch.path / name, scratch.home), scratch.path / "stream"
    scratch.git("init", "--initial-branch=work", *options, name)
    tips: dict[str, int] = {}
    with stream.open("wb") as output:
        for mark, (branch, files) in enumerate(history, 1):
            parent = tips.get(branch) or tips.get("main")
            header = f"commit refs/heads/{branch}\nmark :{mark}\ncommitter a <a@example.com> {10**9 + mark} +0000\n"
            output.write(
                f"{header}data <<END\nChange {mark}\nEND\n{f'from :{parent}' if parent else 'deleteall'}\n".encode()
            )
            for path, content in files.items():
                output.writelines([f"M 100644 inline {path}\ndata {len(content)}\n".encode(), content, b"\n"])
            tips[branch] = mark
    importer = "git -c pack.compression=1 -c core.fsync=none fast-import --quiet --big-file-threshold=512k"
    repository.run("sh", "-c", f'{importer} < "$0"', str(stream))
    stream.unlink()
    return repository


def source_path(number: int) -> str:
    return f"src/area_{number // 2500}/package_{number // 50}/module_{number}.py"


def source_text(lines: int, edits: Mapping[int, str]) -> bytes:
    return "".join(f"value_N_{line} = {edits.get(line, 'None')}\n" for line in range(lines)).encode()


def diverging(files: int, lines: int, hunks: int = 1) -> Iterator[tuple[str, Files]]:
    """Every file conflicts in `hunks` places, and each side also makes an edit that merges and shifts them."""
    disputed = range(10, lines, lines // hunks)
    ours = dict.fromkeys(disputed, "'work'") | {1: "(\n    1\n)"}
    theirs = dict.fromkeys(disputed, "'main'")
    for branch, edits in (("main", {}), ("work", ours), ("main", theirs), ("main", theirs | {5: "(\n    5\n)"})):
        text = source_text(lines, edits)
        yield branch, {source_path(number): text.replace(b"_N_", b"_%d_" % number) for number in range(files)}


def long_history(commits: int) -> Iterator[tuple[str, Files]]:
    """One file conflicts, and every commit of the base since the ancestor has edited it."""
    yield from diverging(1, 200)
    for number in range(commits):
        text = source_text(200, {10: "'main'", 20 + number % 150: str(number)})
        yield "main", {source_path(0): text.replace(b"_N_", b"_0_")}


def binaries(size: int) -> Iterator[tuple[str, Files]]:
    for seed, branch in enumerate(("main", "work", "main")):
        yield branch, {"video.bin": bytes([0, seed]) * (size // 2)}


def pre_push(repository: Repository, *prefix: str) -> tuple[dict[str, Any], Run]:
    """`prefix` is a command to run it under."""
    run = repository.measure(*prefix, MERGE_GATE, "pre-push", "--base", "main", "--head", "work", ok=(0, 1, 2))
    return json.loads(run.stdout), run
