"""Looks for markers in every file at a clone's head. Only the files that are named as fixtures may have any."""

import time
from collections import Counter

from benchmarks.harness import borrowed_clone, clone_parser, finish
from merge_gate.catalog import COMMANDS
from merge_gate.model.context import Context
from merge_gate.model.result import Failure
from merge_gate.transports.call import call


def main() -> None:
    parser = clone_parser(__doc__)
    parser.add_argument("--fixtures", nargs="+", default=[], metavar="PATH", help="files that hold real markers")
    arguments = parser.parse_args()
    with borrowed_clone(arguments.clone) as repository:
        head = repository.git("rev-parse", "HEAD")
        given = {"directory": str(repository.path), "head": head, "all_files": True, "checks": ["markers"]}
        started = time.perf_counter()
        result = call(COMMANDS["validate"], given, Context())
        seconds = time.perf_counter() - started
        files = repository.fields("ls-tree", "-r", head)
        alike = repository.git("grep", "-IlE", "<{7} |>{7} |^={7}$", head, ok=(0, 1)).splitlines()
    if isinstance(result, Failure):
        finish([f"validate could not judge {head}: {result.error.message}"])
    findings = next(check.findings for check in result.data.checks if check.name == "markers")
    found = Counter(finding.file_path for finding in findings)
    print(f"{head[:8]}: {len(files)} files in {seconds:.1f} s; findings in {len(found)}; a search flags {len(alike)}")
    misses = [f"{path} has {number} findings" for path, number in found.items() if path not in arguments.fixtures]
    finish([*misses, *(f"the fixture {path} has no finding" for path in arguments.fixtures if path not in found)])


if __name__ == "__main__":
    main()
