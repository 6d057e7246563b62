"""Gives `rebaseline` the resolution that was really committed for each of a clone's conflicted merges."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from benchmarks.harness import Merge, Repository, borrowed_clone, clone_parser, finish, print_table
from benchmarks.replay import judge
from benchmarks.undone import commit, net_lines
from merge_gate.catalog import COMMANDS
from merge_gate.commands.rebaseline.spec import RebaselineReport
from merge_gate.directives.agent_task import DROPPED_FILE
from merge_gate.model.context import Context
from merge_gate.model.result import Failure
from merge_gate.transports.call import call


def conflicted_merges(repository: Repository) -> Iterator[Merge]:
    for merge in repository.merges():
        if repository.run("git", "merge-tree", merge.branch, merge.base, ok=(0, 1, 128)).returncode == 1:
            yield merge


def with_resolutions(repository: Repository, tree: str, merge: Merge, paths: Collection[str]) -> str:
    """The tree with these paths as the real merge has them."""
    repository.git("read-tree", tree)
    repository.git("--literal-pathspecs", "reset", "--quiet", "--no-refresh", merge.sha, "--", *paths)
    return repository.git("write-tree")


def rebaseline(repository: Repository, merge: Merge, head: str, paths: Collection[str]) -> RebaselineReport | str:
    given = {"directory": str(repository.path), "head": head, "base": merge.base, "no_fetch": True}
    result = call(COMMANDS["rebaseline"], given | {"resolved": sorted(paths), "dry_run": True}, Context())
    return result.error.message if isinstance(result, Failure) else result.data


@contextmanager
def reasons_for(repository: Repository, paths: Collection[str]) -> Iterator[None]:
    file = repository.path / DROPPED_FILE
    file.parent.mkdir(exist_ok=True)
    file.write_text("".join(f"{path}: the authors decided so\n" for path in paths))
    yield
    file.unlink()


def takes_back_a_line(repository: Repository, merge: Merge, paths: Collection[str]) -> bool:
    """Whether the real merge lacks a line that the base added to these paths, or has one that the base removed."""
    ancestor = repository.ancestors(merge)[0]
    landed = net_lines(repository, ancestor, merge.base, *paths)
    result = net_lines(repository, merge.base, merge.sha, *paths)
    return any(landed[line] * change < 0 for line, change in result.items())


def outcome(repository: Repository, merge: Merge) -> tuple[str, str | None]:
    """What became of the real resolution, and the fault in that, if there is one."""
    paths = {path for each in judge(repository, merge)[1] for path in (each.file_path, *each.related_paths)}
    if not paths:
        return "error", "pre-push names no conflict"
    head = commit(repository, with_resolutions(repository, merge.branch, merge, paths), merge.branch)
    report = rebaseline(repository, merge, head, paths)
    needs_reasons = not isinstance(report, str) and any(DROPPED_FILE in each.message for each in report.findings)
    if needs_reasons and not takes_back_a_line(repository, merge, paths):
        return "refused: no line is taken back", report.findings[0].message
    if needs_reasons:
        with reasons_for(repository, paths):
            report = rebaseline(repository, merge, head, paths)
    if isinstance(report, str):
        return "error", report
    name, fault = compared(repository, merge, paths, report)
    return f"{name}, with reasons" if needs_reasons else name, fault


def compared(repository: Repository, merge: Merge, paths: set[str], report: RebaselineReport) -> tuple[str, str | None]:
    if report.tree_sha == repository.git("rev-parse", f"{merge.sha}^{{tree}}"):
        return "the real merge's tree", None
    if report.tree_sha:
        by_git = repository.git("merge-tree", merge.branch, merge.base, ok=(0, 1)).split()[0]
        if repository.touched(by_git, merge.sha) - paths:
            return "another tree: the real merge also edits a path that did not conflict", None
        return "another tree", "the tree is not the real merge's"
    errors = [each for each in report.findings if each.level == "error"]
    for each in errors[:3]:
        print(f"refused {merge.sha[:8]} {each.file_path}:{each.line} {each.message}")
    if any("conflict marker" in each.message or "parsed on both sides" in each.message for each in errors):
        return "refused: a marker or a syntax error was committed", None
    if takes_back_a_line(repository, merge, paths):
        return "refused: a line of the base's is taken back", None
    return "refused: no line is taken back", errors[0].message


def main() -> None:
    arguments = clone_parser(__doc__).parse_args()
    outcomes, misses = Counter(), []
    with borrowed_clone(arguments.clone) as repository:
        for merge in conflicted_merges(repository):
            name, fault = outcome(repository, merge)
            outcomes[name] += 1
            if fault:
                misses.append(f"{merge.sha[:8]}, {name}: {fault}")
    print_table(("conflicted merges", outcomes.total()), *outcomes.most_common())
    finish(misses if outcomes else ["the clone has no conflicted merge"])


if __name__ == "__main__":
    main()
