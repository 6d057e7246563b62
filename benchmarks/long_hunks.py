"""Times the rules on one hunk of 1,000 new entries a side, and on one of 2,000.

    python -m benchmarks.long_hunks

The target is that twice the entries take under 2.5 times as long. Linear work gives 2, and quadratic work 4.
"""

import gc
import random
import time
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.harness import finish, print_table
from merge_gate.conflicts.hunks import Versions
from merge_gate.resolving.rules.driver import ConflictedFile, Settled, settle

TARGET = 2.5
SIZES = (1000, 2000)
RUNS = 5
WORDS = [f"{start}{end}" for start in ("cart", "wish", "tax", "user", "mail") for end in "abcdefghijklmnopqrst"]


class Kind(NamedTuple):
    path: str
    above: str
    entry: Callable[[str, int], str]  # from a name and a number that no other entry has
    below: str = ""


def sentence(name: str, number: int) -> str:
    words = random.Random(number).choices(WORDS, k=14)
    return f"- Fix {name} {' '.join(words)} (#{number}).\n"


LOG = "# Changelog\n\n## Unreleased\n\n- Search.\n"
RELEASE = "\n## 1.0.0\n\n- First.\n"
KINDS = {
    "changelog, one template": Kind("CHANGELOG.md", LOG, lambda name, _: f"- Add the {name} example.\n", RELEASE),
    "changelog, long sentences": Kind("CHANGELOG.md", LOG, sentence, RELEASE),
    "table": Kind("a.md", "| Name | Code |\n|---|---|\n| a | 0 |\n", lambda name, number: f"| {name} | {number} |\n"),
    "JSON codes": Kind("a.json", "{\n", lambda name, number: f'  "{name}": {number},\n', '  "z": 0\n}\n'),
    "YAML routes": Kind("a.yml", "/: home\n", lambda name, _: f"/{name}/:id: {name}\n"),
    "properties": Kind("a.properties", "a = A\n", lambda name, _: f"{name} = The {name}\n"),
}


def conflicted(kind: Kind, size: int, run: str) -> ConflictedFile:
    """Each run has other names, so that no cache helps it."""
    branch = "".join(kind.entry(f"b{run}x{number}", 2 * number + 1) for number in range(size)).encode()
    remote = "".join(kind.entry(f"r{run}x{number}", 2 * number + 2) for number in range(size)).encode()
    above, below = kind.above.encode(), kind.below.encode()
    pieces = [above, Versions(branch, b"", remote), below]
    return ConflictedFile(kind.path, above + branch + below, above + below, above + remote + below, pieces)


def seconds(file: ConflictedFile) -> float:
    gc.collect()
    gc.freeze()  # or each collection would also walk what earlier runs left in the caches
    start = time.process_time()
    if not isinstance(settle(file), Settled):
        finish([f"{file.path} was not settled"])
    return time.process_time() - start


def main() -> None:
    rows, misses = [], []
    for name, kind in KINDS.items():
        # In turns, so that a busy moment slows both sizes.
        runs = [[seconds(conflicted(kind, size, f"{run}s{size}")) for size in SIZES] for run in range(RUNS)]
        small, large = map(min, zip(*runs, strict=True))
        rows.append((name, f"{small:.2f} s", f"{large:.2f} s", f"{large / small:.1f}"))
        if large / small >= TARGET:
            misses.append(f"{name}: twice the entries take {large / small:.1f} times as long")
    print_table(("", *(f"{size:,}" for size in SIZES), "ratio"), *rows)
    finish(misses)


if __name__ == "__main__":
    main()
