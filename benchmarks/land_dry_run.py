"""Times `land --dry-run` in a large repository, with and without a command to run, beside a `pre-push`."""

import argparse
import json

from benchmarks.harness import MERGE_GATE, finish, print_table, scratch_home
from benchmarks.scale_repositories import generate, source_path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000, help="how many files there are (default: 100,000)")
    files = {source_path(number): b"value = %d\n" % number for number in range(parser.parse_args().files)}
    history = [("main", files), ("work", {source_path(0): b"work\n"}), ("main", {source_path(1): b"main\n"})]
    land = ("land", "--dry-run", "--allow-untested")
    commands = [("pre-push",), land, (*land, "--test", "true")]
    with scratch_home() as scratch:
        repository = generate(scratch, "large.git", history, "--bare")
        logged = repository.run(MERGE_GATE, *land, "--head", "work", "--debug")  # which also compiles the bytecode
        runs = [repository.measure(MERGE_GATE, *command, "--head", "work") for command in commands]
    rows = [
        (" ".join(command), f"{run.seconds:.2f}", f"{run.peak_mib:.0f}")
        for command, run in zip(commands, runs, strict=True)
    ]
    print_table(("command", "seconds", "peak MiB"), *rows)
    misses = ["a dry run was not ready" for run in runs[1:] if json.loads(run.stdout)["status"] != "ready"]
    if b"read-tree -u" in logged.stderr:
        misses.append("a dry run with no command made a checkout")
    finish(misses)


if __name__ == "__main__":
    main()
