"""Many merges or diffs in few processes, on every core."""

import math
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import takewhile

from merge_gate.adapters.git.output import OBJECT_ID, FileChange, TreeMerge, parse_raw_log, parse_stages, unreadable
from merge_gate.adapters.git.process import terminated
from merge_gate.adapters.git.scratch import Scratch

WORKERS = min(os.cpu_count() or 1, 8)
_LARGEST_BATCH = 400  # git's memory grows with every merge of a batch

Pair = tuple[str, str]


@contextmanager
def workers() -> Iterator[ThreadPoolExecutor]:
    """Threads are enough, since each waits for a git. After an error, work that has not started is dropped."""
    pool = ThreadPoolExecutor(WORKERS)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def merge_batch(
    scratch: Scratch, pairs: Sequence[Pair], options: Sequence[str], *, keep: bool = True
) -> list[TreeMerge]:
    """Without messages. Unless `keep` is set, the merged trees are thrown away, and only their verdicts remain."""
    git = scratch.git
    objects = scratch.new_path("objects")
    if not keep:
        (objects / "info").mkdir(parents=True)
        (objects / "info/alternates").write_text("../objects\n")
        git = git.with_environment(GIT_OBJECT_DIRECTORY=str(objects))
    merged = git.run(*options, "merge-tree", "--stdin", "--no-messages", stdin=terminated(map(" ".join, pairs)))
    shutil.rmtree(objects, ignore_errors=True)
    fields = iter(merged.fields)
    results = []
    for _ in pairs:
        status = next(fields, "")
        tree = next(fields, "")
        if status not in ("0", "1") or not OBJECT_ID.fullmatch(tree):
            raise unreadable("a batch of merges")
        results.append(TreeMerge(tree, status == "1", parse_stages(takewhile(bool, fields)), []))
    return results


def merge_all(scratch: Scratch, pairs: Sequence[Pair], options: Sequence[str], *, keep: bool = True) -> list[TreeMerge]:
    return list(merge_each(scratch, pairs, options, keep=keep))


def merge_each(
    scratch: Scratch,
    pairs: Sequence[Pair],
    options: Sequence[str],
    *,
    keep: bool = True,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[TreeMerge]:
    """In order, and without holding all the results at once."""
    # As few processes as fill the cores, since each one unpacks the base's files anew.
    size = min(_LARGEST_BATCH, max(8, math.ceil(len(pairs) / WORKERS)))
    batches = [pairs[start : start + size] for start in range(0, len(pairs), size)]
    done = 0
    with workers() as pool:
        for merged in pool.map(lambda batch: merge_batch(scratch, batch, options, keep=keep), batches):
            yield from merged
            done += len(merged)
            progress(done, len(pairs))


def diff_all(scratch: Scratch, pairs: Sequence[Pair], *options: str) -> list[list[FileChange]]:
    """The changes from the first commit of each pair to the second."""
    if not pairs:
        return []
    stdin = terminated(f"{new} {old}" for old, new in pairs)
    listed = scratch.ask("diff-tree", "--stdin", "--always", "-r", "--raw", "-z", *options, stdin=stdin)
    sections = parse_raw_log(listed.fields)
    if len(sections) != len(pairs):
        raise unreadable("a batch of diffs")
    return [changes for _, changes in sections]
