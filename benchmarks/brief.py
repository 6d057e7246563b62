"""Sizes of `pre-push --brief` and of the directive, on every conflicted merge of a clone.

The targets are a median under 4,096 bytes, and never over 10,000.
"""

import statistics

from benchmarks.harness import borrowed_clone, clone_parser, finish, print_table
from merge_gate.catalog import COMMANDS
from merge_gate.model.context import Context
from merge_gate.model.result import Failure
from merge_gate.render.brief import brief_json
from merge_gate.render.quoting import to_json_text
from merge_gate.transports.call import call


def main() -> None:
    arguments = clone_parser(__doc__).parse_args()
    sizes = {"default JSON": [], "--brief": [], "--format task": []}
    whole_directives = 0
    with borrowed_clone(arguments.clone) as repository:
        for merge in repository.merges():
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
    if statistics.median(brief_sizes) >= 4096:
        misses.append("the median brief report is not under 4 KB")
    if max(*brief_sizes, *sizes["--format task"]) > 10_000:
        misses.append("a brief form is over 10,000 bytes")
    finish(misses)


if __name__ == "__main__":
    main()
