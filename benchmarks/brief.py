"""Sizes of `pre-push --brief` and of the directive, on every conflicted merge of a clone.

The targets are a median under 2,000 bytes for the directive and under 3,500 for the report, and never over 10,000.
"""

import statistics

from benchmarks.harness import borrowed_clone, clone_parser, finish, print_table
from merge_gate.catalog import COMMANDS
from merge_gate.model.context import Context
from merge_gate.model.result import Failure
from merge_gate.render.fitting import brief_json
from merge_gate.render.quoting import to_json_text
from merge_gate.transports.call import call

MEDIAN_TARGETS = {"--brief": 3_500, "--format task": 2_000}
LARGEST = 10_000


def main() -> None:
    arguments = clone_parser(__doc__).parse_args()
    sizes = {"default JSON": [], "--brief": [], "--format task": []}
    whole_directives = 0
    with borrowed_clone(arguments.clone) as repository:
        for merge, _ in repository.conflicted_merges():
            given = {"directory": str(repository.path), "head": merge.branch, "base": merge.base, "no_fetch": True}
            result = call(COMMANDS["pre-push"], given, Context())
            if isinstance(result, Failure) or not result.data.task_directive:
                continue
            report = result.data.to_json()
            brief = brief_json(report, "Run it without --brief for the rest.").data
            whole_directives += brief["taskDirective"] == report["taskDirective"]
            texts = (to_json_text(report), to_json_text(brief), report["taskDirective"])
            for measured, text in zip(sizes.values(), texts, strict=True):
                measured.append(len(text.encode()))
    brief_sizes = sizes["--brief"]
    if not brief_sizes:
        finish(["the clone has no conflicted merge"])
    print(f"{len(brief_sizes)} conflicted merges; the brief report holds the whole directive in {whole_directives}")
    rows = [(name, round(statistics.median(measured)), max(measured)) for name, measured in sizes.items()]
    print_table(("bytes", "median", "largest"), *rows)
    misses = []
    for name, target in MEDIAN_TARGETS.items():
        if statistics.median(sizes[name]) >= target:
            misses.append(f"the median of {name} is not under {target:,} bytes")
        if max(sizes[name]) > LARGEST:
            misses.append(f"the largest of {name} is over {LARGEST:,} bytes")
    finish(misses)


if __name__ == "__main__":
    main()
