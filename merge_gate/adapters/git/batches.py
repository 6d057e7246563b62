"""Many merges or diffs in few processes, on every core."""

import math
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import takewhile

from merge_gate.adapters.git.output import FileChange, TreeMerge, parse_merge, parse_raw_log, unreadable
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
    scratch: Scratch, pairs: Sequence[Pair], options: Sequence[str], *, keep: bool = True, with_messages: bool = False
) -> list[TreeMerge]:
    """Unless `keep` is set, the merged trees are thrown away, and only their verdicts remain."""
    git = scratch.git
    objects = scratch.new_path("objects")
    if not keep:
        (objects / "info").mkdir(parents=True)
        (objects / "info/alternates").write_text("../objects\n")
        git = git.with_environment(GIT_OBJECT_DIRECTORY=str(objects))
    messages = "--messages" if with_messages else "--no-messages"
    merged = git.run(*options, "merge-tree", "--stdin", messages, stdin=terminated(map(" ".join, pairs)))
    shutil.rmtree(objects, ignore_errors=True)
    fields = iter(merged.fields)
    results = []
    for _ in pairs:
        status = next(fields, "")
        if status not in ("0", "1"):
            raise unreadable("a batch of merges")
        # With no messages, a merge ends at the empty field that would begin them.
        record = fields if with_messages else takewhile(bool, fields)
        results.append(parse_merge(record, is_clean=status == "1"))
    return results


def merge_all(scratch: Scratch, pairs: Sequence[Pair], options: Sequence[str], *, keep: bool = True) -> list[TreeMerge]:
    return list(merge_each(scratch, pairs, options, keep=keep))


def merge_each(
    scratch: Scratch,
    pairs: Sequence[Pair],
    options: Sequence[str],
    *,
    keep: bool = True,
    with_messages: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[TreeMerge]:
    """In order, and without holding all the results at once."""
    # As few processes as fill the cores, since each one unpacks the base's files anew.
    size = min(_LARGEST_BATCH, max(8, math.ceil(len(pairs) / WORKERS)))
    batches = [pairs[start : start + size] for start in range(0, len(pairs), size)]
    merge = partial(merge_batch, scratch, options=options, keep=keep, with_messages=with_messages)
    done = 0
    with workers() as pool:
        for merged in pool.map(merge, batches):
            yield from merged
            done += len(merged)
            progress(done, len(pairs))


def diff_all(scratch: Scratch, pairs: Sequence[Pair], *options: str) -> list[list[FileChange]]:
    """The changes from the first commit of each pair to the second."""
    return scratch.answers.to_each(("diff", *options), pairs, partial(_diff_batch, scratch, options))


def _diff_batch(scratch: Scratch, options: Sequence[str], pairs: Sequence[Pair]) -> list[list[FileChange]]:
    stdin = terminated(f"{new} {old}" for old, new in pairs)
    listed = scratch.ask("diff-tree", "--stdin", "--always", "-r", "--raw", "-z", *options, stdin=stdin)
    sections = parse_raw_log(listed.fields)
    if len(sections) != len(pairs):
        raise unreadable("a batch of diffs")
    return [changes for _, changes in sections]
