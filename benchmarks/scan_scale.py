"""Scans 100 and 1,000 generated changes, of which many meet in a few hot files."""

import argparse
import random
from collections import Counter

from benchmarks.harness import finish, print_table, scratch_home
from benchmarks.scan_reference import METHODS, PlainGit, import_history, scan

MOST_SECONDS = 120
MOST_MIB = 500e6 / 2**20
LINES = 300
BASE_COMMITS = 40
MODULES = [f"src/package_{package}/module_{module}.py" for package in range(40) for module in range(25)]
# The share of changes that edit each. In the changelog all write near the top.
HOT_FILES = {"CHANGES.md": 0.15, "src/app.py": 0.10, "README.md": 0.05, "pyproject.toml": 0.05}

Files = dict[str, list[str]]


def edit(chance: random.Random, files: Files, name: str) -> dict[str, list[str] | None]:
    """The files that one change writes, or deletes."""
    paths = chance.sample(MODULES, chance.randint(1, 4)) + [p for p, s in HOT_FILES.items() if chance.random() < s]
    written: dict[str, list[str] | None] = {}
    for path in paths:
        start = chance.randrange(10 if path == "CHANGES.md" else LINES)
        written[path] = [*files[path][:start], f"{name}\n" * 3, *files[path][start + chance.randint(0, 3) :]]
    if chance.random() < 0.3:
        written[f"tests/test_{name}.py"] = [f"{name}\n"]
    if name.startswith("change") and chance.random() < 0.02:
        written |= {paths[0]: None, paths[0].replace("module", name): written[paths[0]]}
    return written


def history(size: int) -> bytes:
    """`main`, and branches `change-N` that start at various points of it."""
    chance, stream = random.Random(0), list[str]()

    def commit(branch: str, parent: int, written: dict[str, list[str] | None]) -> None:
        mark = len(stream) + 1
        text = f"commit refs/heads/{branch}\nmark :{mark}\ncommitter a <a@example.com> {1_700_000_000 + mark} +0000\n"
        text += f"data 0\nfrom :{parent}\n" if parent else "data 0\n"
        for path, rows in written.items():
            content = "".join(rows or ())
            text += f"M 100644 inline {path}\ndata {len(content)}\n{content}\n" if rows else f"D {path}\n"
        stream.append(text)

    states = [{path: [f"line {line} of {path}\n" for line in range(LINES)] for path in (*MODULES, *HOT_FILES)}]
    commit("main", 0, dict(states[0]))
    for number in range(1, BASE_COMMITS):
        written = edit(chance, states[-1], f"landed_{number}")
        commit("main", number, written)
        states.append(states[-1] | {path: rows for path, rows in written.items() if rows})
    for number in range(size):
        start = chance.randrange(BASE_COMMITS)
        commit(f"change-{number}", start + 1, edit(chance, states[start], f"change_{number}"))
    return "".join(stream).encode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", choices=METHODS, default="merge", help="how changes land (default: merge)")
    method = parser.parse_args().method
    rows, misses, times = [], [], []
    with scratch_home() as scratch:
        scan(import_history(scratch, "warm-up", history(10)), "change-*")  # compiles the bytecode
        for size in (100, 1000):
            repository = import_history(scratch, f"fleet-{size}", history(size))
            report, run = scan(repository, "change-*", method)
            totals, land = Counter(change["status"] for change in report["changes"]), report["plans"][0]["land"]
            times.append(run.seconds)
            counts = (size, totals["conflict"], len(report["collisions"]), len(land))
            rows.append((*counts, f"{run.seconds:.1f}", f"{run.peak_mib:.0f}"))
            if totals["clean"] + totals["conflict"] != size or PlainGit(repository, method).in_order(land) != land:
                misses.append(f"{size} changes: some were not judged, or the plan does not merge")
            if run.seconds > MOST_SECONDS or run.peak_mib > MOST_MIB:
                misses.append(f"{size} changes: more than {MOST_SECONDS} seconds or {MOST_MIB:.0f} MiB")
    print_table(("changes", "in conflict", "colliding pairs", "land", "seconds", "peak MiB"), *rows)
    print(f"Ten times the changes take {times[1] / times[0]:.1f} times as long.")
    finish(misses)


if __name__ == "__main__":
    main()
