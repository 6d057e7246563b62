"""Replays every two-parent merge of a clone. Our verdict and paths must equal those of a real `git merge`."""

from collections import Counter
from collections.abc import Iterator
from io import BytesIO

from benchmarks.harness import (
    CommandFailed,
    Merge,
    Outcome,
    Repository,
    borrowed_clone,
    clone_parser,
    finish,
    print_table,
)
from merge_gate.catalog import COMMANDS
from merge_gate.model.conflict import Conflict
from merge_gate.model.context import Context
from merge_gate.model.errors import Code
from merge_gate.model.result import Failure
from merge_gate.transports.call import call


def judge(repository: Repository, merge: Merge) -> tuple[Outcome | str, list[Conflict]]:
    """Our outcome, or the error that we gave in place of one."""
    given = {"directory": str(repository.path), "head": merge.branch, "base": merge.base, "no_fetch": True}
    result = call(COMMANDS["pre-push"], given, Context())
    if isinstance(result, Failure):
        return Outcome("unrelated") if result.error.code == Code.UNRELATED_HISTORIES else result.error.message, []
    conflicts = result.data.all_conflicts()
    return Outcome(result.data.status, frozenset(conflict.file_path for conflict in conflicts)), conflicts


def branch_lines(repository: Repository, merge: Merge, conflict: Conflict) -> list[bytes]:
    """The branch has the file under its old name if the base renamed it."""
    for path in (conflict.file_path, *conflict.related_paths):
        shown = repository.run("git", "cat-file", "blob", f"{merge.branch}:{path}", ok=(0, 128))
        if shown.returncode == 0:
            return BytesIO(shown.stdout).readlines()
    return []


def check_details(
    repository: Repository, merge: Merge, conflict: Conflict, ancestors: list[str]
) -> Iterator[tuple[str, bool]]:
    yield "files with git's ancestor", conflict.base_commit_sha in ancestors
    yield "files with a cause", bool(conflict.caused_by)
    lines = branch_lines(repository, merge, conflict)
    for hunk in conflict.hunks:
        text = b"".join(lines[hunk.start_line - 1 : hunk.end_line]).decode(errors="replace")
        is_there = text.startswith(hunk.branch) if conflict.truncated else text == hunk.branch
        yield "hunks at their stated lines", is_there and hunk.end_line <= len(lines)


def main() -> None:
    arguments = clone_parser(__doc__).parse_args()
    checked, passed, verdicts, alarms = Counter(), Counter(), Counter(), Counter()
    misses = []

    def record(check: str, holds: bool, where: str) -> None:
        checked[check] += 1
        passed[check] += holds
        if not holds:
            misses.append(f"{check}: {where}")

    with borrowed_clone(arguments.clone) as repository:
        for merge in repository.merges():
            try:
                real = repository.really_merge(merge)
            except CommandFailed as error:
                misses.append(f"git itself could not replay {merge.sha}: {error}")
                continue
            verdicts[real.verdict] += 1
            ours, conflicts = judge(repository, merge)
            record("merges with git's verdict and paths", ours == real, f"{merge.sha}: git {real}, merge-gate {ours}")
            if not (ancestors := repository.ancestors(merge)):
                continue
            if repository.touched(ancestors[0], merge.branch) & repository.touched(ancestors[0], merge.base):
                alarms[real.verdict] += 1
            for conflict in conflicts:
                for check, holds in check_details(repository, merge, conflict, ancestors):
                    record(check, holds, f"{merge.sha} {conflict.file_path}")

    print(f"{verdicts.total()} merges:", ", ".join(f"{number} {verdict}" for verdict, number in verdicts.items()))
    print_table(*((check, f"{passed[check]} of {number}") for check, number in checked.items()))
    print(
        f'"Both sides touched the file": {alarms.total()} alarms, {alarms["clean"]} false;',
        f"{verdicts['conflict'] - alarms['conflict']} conflicts missed",
    )
    finish(misses if verdicts else [*misses, "the clone has no merge to replay"])


if __name__ == "__main__":
    main()
