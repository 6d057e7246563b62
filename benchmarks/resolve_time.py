"""Times `resolve`, with rules alone, beside a `pre-push` of the same conflict."""

import argparse
import json
from statistics import median

from benchmarks.harness import MERGE_GATE, finish, print_table, scratch_home
from benchmarks.scale_repositories import generate, source_path

MOST_TIMES_A_PRE_PUSH = 2
NO_TESTS = ("--checks", "markers,undone")


def additions(name: bytes) -> dict[str, bytes]:
    """A conflict for each of three rules."""
    return {
        "CHANGELOG.md": b"# Changes\n\n- Start\n- Add %s\n" % name,
        "requirements.txt": b"first==1.0\n%s==1.0\n" % name,
        "app.py": b"def first():\n    return 1\n\n\ndef %s():\n    return '%s'\n" % (name, name),
    }


def history(files: int) -> list[tuple[str, dict[str, bytes]]]:
    start = {source_path(number): b"value = %d\n" % number for number in range(files)}
    start["CHANGELOG.md"] = b"# Changes\n\n- Start\n"
    start["requirements.txt"] = b"first==1.0\n"
    start["app.py"] = b"def first():\n    return 1\n"
    return [("main", start), ("work", additions(b"search")), ("main", additions(b"tokens"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15, help="how often to run each command (default: 15)")
    parser.add_argument("--files", type=int, default=1000, help="how many other files there are (default: 1,000)")
    options = parser.parse_args()
    pairs = []
    with scratch_home() as scratch:
        repository = generate(scratch, "repository", history(options.files), "--bare")
        for turn in range(1 + options.rounds):
            check = repository.measure(MERGE_GATE, "pre-push", "--head", "work", ok=(1,))
            resolve = repository.measure(
                MERGE_GATE, "resolve", "--head", "work", "--branch", f"resolved-{turn}", *NO_TESTS
            )
            pairs.append((check, resolve))
    timed = pairs[1:]  # the first round compiles the bytecode
    ratio = median(resolve.seconds / check.seconds for check, resolve in timed)
    times = (f"{median(run.seconds for run in runs) * 1000:.0f}" for runs in zip(*timed, strict=True))
    print_table(("pre-push ms", "resolve ms", "times a pre-push"), (*times, f"{ratio:.2f}"))
    misses = []
    if any(json.loads(resolve.stdout)["status"] != "resolved" for _, resolve in pairs):
        misses.append("the conflict was not resolved")
    if ratio > MOST_TIMES_A_PRE_PUSH:
        misses.append(f"resolve takes {ratio:.2f} times a pre-push; the target is {MOST_TIMES_A_PRE_PUSH}")
    finish(misses)


if __name__ == "__main__":
    main()
