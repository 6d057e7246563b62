"""Looks for every kind of clash in each clean two-parent merge of a clone. Under 0.2% may raise a false alarm.

Each alarm is compared with what the authors committed: it is "fixed" if the same search finds nothing in their merge.
One that they "committed" counts as false, until `--broken` says that it was read and is a real fault.
"""

import os
import statistics
from collections import Counter
from collections.abc import Sequence

from benchmarks.harness import Merge, borrowed_clone, clone_parser, finish, print_table
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.conflicts.clashes.finding import find_clashes
from merge_gate.conflicts.names.removed import removed_names
from merge_gate.directives.clashes import describe_clash
from merge_gate.model.context import Context
from merge_gate.model.errors import GateError
from merge_gate.model.facts import MergeSides
from merge_gate.model.inputs import RepositoryInput
from merge_gate.repository.workspace import open_workspace

TARGET = 0.002


def processor_seconds() -> float:
    """Ours and git's."""
    return sum(os.times()[:4])


def alarms_in(scratch: Scratch, sides: MergeSides, merged: str, skipped: set[str]) -> dict[tuple[str, ...], str]:
    """Each one's description, by a key that starts with its kind."""
    alarms = {
        clash.identity: describe_clash(clash, "base") for clash in find_clashes(scratch, sides, merged, skipped.add)
    }
    for name in removed_names(scratch, *sides, merged, skipped.add):
        use = name.uses[0]
        alarms["name", name.name, name.path] = f"{name.name} of {name.path} is used at {use.path}:{use.line}."
    return alarms


def judge(scratch: Scratch, merge: Merge, broken: Sequence[str], totals: Counter[str]) -> float | None:
    """The seconds that the search took. None for a merge that conflicts, or whose sides have not diverged."""
    ancestors = scratch.merge_bases(merge.branch, merge.base)
    if not ancestors or ancestors[0] in (merge.branch, merge.base):
        return None
    trial = scratch.merge(merge.branch, merge.base)
    if not trial.is_clean:
        return None
    sides = MergeSides(ancestors[0], merge.branch, merge.base)
    skipped: set[str] = set()
    started = processor_seconds()
    alarms = alarms_in(scratch, sides, trial.tree, skipped)
    seconds = processor_seconds() - started
    for warning in sorted(skipped):
        print("skipped", merge.sha[:10], warning, flush=True)
    committed = alarms.keys() & alarms_in(scratch, sides, merge.sha, set()) if alarms else set()
    for key, description in alarms.items():
        print("committed" if key in committed else "fixed", merge.sha[:10], key[0], description, flush=True)
    totals["with an alarm"] += bool(alarms)
    totals["false"] += bool(committed) and not merge.sha.startswith(tuple(broken))
    totals["with a skipped file"] += bool(skipped)
    return seconds


def main() -> None:
    parser = clone_parser(__doc__)
    parser.add_argument("--every", type=int, default=1, help="take only every nth merge")
    parser.add_argument("--broken", nargs="*", default=[], help="merges that are known to have a real clash")
    arguments = parser.parse_args()
    totals: Counter[str] = Counter()
    seconds = []
    with borrowed_clone(arguments.clone) as repository:
        inputs = RepositoryInput(directory=str(repository.path), no_fetch=True)
        with open_workspace(inputs, Context()) as workspace:
            for merge in repository.merges()[:: arguments.every]:
                try:
                    took = judge(workspace.scratch, merge, arguments.broken, totals)
                except GateError as error:  # as where the clone lacks a large file
                    print("not judged", merge.sha[:10], error.message, flush=True)
                    totals["not judged"] += 1
                    continue
                if took is not None:
                    seconds.append(took)
    if not seconds:
        finish(["the clone has no clean merge of two diverged sides"])
    columns = ("with an alarm", "false", "with a skipped file", "not judged")
    print_table(("clean merges", *columns), (len(seconds), *(totals[column] for column in columns)))
    print(f"Processor seconds for one search: median {statistics.median(seconds):.2f}, worst {max(seconds):.2f}")
    share = totals["false"] / len(seconds)
    finish([f"false alarms on {share:.2%} of clean merges"] if share >= TARGET else [])


if __name__ == "__main__":
    main()
