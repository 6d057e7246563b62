"""Looks for removed names in every two-parent merge of a clone. No clean merge may raise a false alarm.

Each alarm is compared with what the authors committed: it is "fixed" if the same search finds nothing in their merge.
One that they "committed" on a clean merge is a miss, until `--broken` says that it was read and is a real fault.
"""

import os
import statistics
from collections import Counter

from benchmarks.harness import borrowed_clone, clone_parser, finish, print_table
from merge_gate.conflicts.names.removed import removed_names
from merge_gate.model.context import Context
from merge_gate.model.inputs import RepositoryInput
from merge_gate.repository.workspace import open_workspace


def processor_seconds() -> float:
    """Ours and git's."""
    return sum(os.times()[:4])


def main() -> None:
    parser = clone_parser(__doc__)
    parser.add_argument("--every", type=int, default=1, help="take only every nth merge")
    parser.add_argument("--broken", nargs="*", default=[], help="merges that are known to have broken the code")
    arguments = parser.parse_args()
    totals, seconds, misses = Counter(), [], []
    with borrowed_clone(arguments.clone) as repository:
        inputs = RepositoryInput(directory=str(repository.path), no_fetch=True)
        with open_workspace(inputs, Context()) as workspace:
            scratch = workspace.scratch
            for merge in repository.merges()[:: arguments.every]:
                ancestors = scratch.merge_bases(merge.branch, merge.base)
                if not ancestors or ancestors[0] in (merge.branch, merge.base):
                    continue
                sides = (ancestors[0], merge.branch, merge.base)
                trial = scratch.merge(merge.branch, merge.base)
                kind = "clean" if trial.is_clean else "conflicted"
                started = processor_seconds()
                found = removed_names(scratch, *sides, trial.tree)
                seconds.append(processor_seconds() - started)
                totals[kind, "merges"] += 1
                if not found:
                    continue
                left = {(each.path, each.name) for each in removed_names(scratch, *sides, merge.sha)}
                totals[kind, "with an alarm"] += 1
                for each in found:
                    verdict = "committed" if (each.path, each.name) in left else "fixed"
                    totals[kind, verdict] += 1
                    where = (
                        f"{merge.sha[:10]} {each.name} of {each.path}, used at {each.uses[0].path}:{each.uses[0].line}"
                    )
                    print(kind, verdict, where, flush=True)
                    if (kind, verdict) == ("clean", "committed") and not merge.sha.startswith(tuple(arguments.broken)):
                        misses.append(f"an alarm on a clean merge that its authors kept: {where}")
    columns = ("merges", "with an alarm", "fixed", "committed")
    print_table(
        ("", *columns), *((kind, *(totals[kind, each] for each in columns)) for kind in ("clean", "conflicted"))
    )
    if seconds:
        print(f"Processor seconds for one search: median {statistics.median(seconds):.2f}, worst {max(seconds):.2f}")
    finish(misses if seconds else ["the clone has no merge of two diverged sides"])


if __name__ == "__main__":
    main()
