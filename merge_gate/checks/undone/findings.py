"""Finds the base's commits that a merged result silently takes back.

What the branch took in after its own work began needs little evidence: one hunk gone without a trace. The base's other
recent commits need more, since ordinary work removes lines all the time: their old lines must be back.
"""

from collections.abc import Mapping, Sequence

from merge_gate.adapters.git.log import Commit, read_changes, read_commits, read_diffs, read_patch, reverts_among
from merge_gate.adapters.git.output import FileChange, parse_hunk_texts
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.undone.edits import BranchEdits, Intake
from merge_gate.checks.undone.erased_files import erased_additions
from merge_gate.checks.undone.lines import FileDiff, MergedResult, is_overwritten, is_restored
from merge_gate.checks.undone.reverts import edits_removed_code, without_declared
from merge_gate.conflicts.causes import describe_commits
from merge_gate.model.conflict import CausingCommit
from merge_gate.model.line_counts import line_counts
from merge_gate.model.record import without_record
from merge_gate.model.text import shorten, valid_unicode
from merge_gate.model.validation import Finding
from merge_gate.render.quoting import git_on_paths
from merge_gate.repository.lineage import walk_from

RECENT_COMMITS = 50
_SMALL_FILE_LINES = 5
_SMALL_FILE_BYTES = 400
_WIDE_COMMIT_FILES = 5


def undone_findings(
    scratch: Scratch, head: str, base: str, merged: str, changes: Sequence[FileChange], title: str
) -> list[Finding]:
    """`changes` lead from the base to the merged result. `title` is the pull request's, if there is one."""
    listed = scratch.known.get(("own commits", head, base)) or read_commits(scratch, [head, f"^{base}"])
    own, built_on = walk_from(listed, head)
    recent = read_commits(scratch, [base], f"--max-count={RECENT_COMMITS}")
    findings = []
    if not built_on <= recent.keys() or reverts_among(recent.values()):
        findings += _reverted_on_the_base(scratch, head, base)
    by_path = {change.old_path: change for change in changes if change.old and change.old != change.new}
    added = {change.path: change for change in changes if not change.old}
    since = {}  # the base's commits that the branch has merged since it began
    if len(built_on) > 1:  # the branch has merged the base
        starts = scratch.merge_bases(*sorted(built_on))
        since = read_commits(scratch, [*sorted(built_on), *(f"^{start}" for start in starts)])
        by_path |= added  # which may be files that the base deleted
    commits = since | recent
    landed = [each for each in _file_diffs(scratch, _range_of(base, commits), by_path) if each.sha in commits]
    if not landed:
        return findings
    texts = parse_hunk_texts(read_diffs(scratch, [(base, merged)]))
    result = MergedResult({path: FileDiff(merged, change, texts) for path, change in (by_path | added).items()})
    intakes = _intakes(head, own, since)
    said = "\n".join([title, *(f"{commit.subject}\n{without_record(commit.body)}" for commit in own.values())])
    branch = BranchEdits(scratch, result, landed, intakes)
    missing = erased_additions(scratch, built_on, commits, landed, result, said)
    erased = {each for each in missing if not branch.has_carried(each)}
    undone = []
    for each in landed:
        is_taken_in = each.sha in intakes
        is_replaced = is_taken_in and result.gone(each) and is_overwritten(each, branch.file_before(each), result)
        if is_replaced or each in erased or is_restored(each, result, is_taken_in=is_taken_in):
            undone.append(each)
    if not undone:
        return findings
    causes = describe_commits(commits)
    undone = without_declared(scratch, undone, own, commits, causes, title, said)
    undone = [each for each in undone if not branch.dropped_with_a_reason(each, own.values())]
    suspects = [each for each in undone if each not in erased and not edits_removed_code(each, result, said)]
    lost = erased | branch.lost_by_accident(suspects, _file_diffs(scratch, [head, f"^{base}"], by_path))
    undone = [each for each in undone if each in lost]
    if intakes.keys().isdisjoint(each.sha for each in undone) and _is_ordinary_edit(scratch, undone, result):
        return findings
    return findings + [_finding(causes[each.sha], each.path) for each in undone]


def _file_diffs(scratch: Scratch, revisions: Sequence[str], files: Mapping[str, FileChange]) -> list[FileDiff]:
    """What each commit that is no merge did to these files, oldest first."""
    paths = {*files, *(change.path for change in files.values())}  # git sees a rename only between two named paths
    # Many changes of one base then ask the same question, or none.
    every_change = read_changes(scratch, revisions, (), "--no-merges", "--no-renames") if paths else []
    paths &= {change.path for _, changes in every_change for change in changes}
    history = paths and read_changes(scratch, revisions, paths, "--no-merges", "--full-history")
    if not history:
        return []
    texts = parse_hunk_texts(read_patch(scratch, revisions, paths, "--no-merges", "--full-history"))
    return [FileDiff(sha, each, texts) for sha, changes in reversed(history) for each in changes if each.path in files]


def _range_of(base: str, commits: Mapping[str, Commit]) -> list[str]:
    """The revisions that walk these commits. One at a shallow edge is left out: it seems to add every file."""
    outside = {parent for commit in commits.values() for parent in commit.parents if parent not in commits}
    roots = {sha for sha, commit in commits.items() if not commit.parents}
    return [base, *(f"^{sha}" for sha in outside | roots)]


def _intakes(head: str, own: Mapping[str, Commit], since: Mapping[str, Commit]) -> dict[str, Intake]:
    """For each of the base's commits `since` the branch began, the first merge that brought it."""
    line = [head]
    while line[-1] in own and (parents := own[line[-1]].parents):
        line.append(next((parent for parent in parents if parent in own), parents[0]))
    unseen = {**own, **since}
    intakes = {}
    before = None
    for commit in reversed(line):
        reached, _ = walk_from(unseen, commit)
        for sha in reached:
            del unseen[sha]
            if before and sha in since:
                intakes[sha] = Intake(commit, before)
        before = commit
    return intakes


def _is_ordinary_edit(scratch: Scratch, undone: Sequence[FileDiff], result: MergedResult) -> bool:
    """`undone` is all that the branch takes back, and it merged none of that in."""
    # A version or a flag has few values, so an earlier one is no sign of a stale copy.
    versions = [entry for each in undone for entry in (each.change.old, each.change.new)]
    if all(entry and entry.is_file for entry in versions):
        sizes = scratch.sizes(entry.sha for entry in versions if entry)
        small = scratch.read_blobs(sha for sha, size in sizes.items() if size <= _SMALL_FILE_BYTES)
        if len(small) == len(sizes) and all(line_counts(text).total() <= _SMALL_FILE_LINES for text in small.values()):
            return True
    # A change across many files, such as a search and replace, often needs one of its lines put right.
    if [(file.removed.total(), file.added.total()) for file in result.files.values()] != [(1, 1)]:
        return False
    return len(scratch.changes(f"{undone[0].sha}^", undone[0].sha)) >= _WIDE_COMMIT_FILES


def _finding(cause: CausingCommit, path: str) -> Finding:
    fix = f"{git_on_paths(f'diff-tree -p --binary {cause.sha[:12]}', path)} | git apply --3way"
    message = (
        f'This takes back {cause.short_name} "{shorten(cause.title, 100)}", which had landed. Restore it with: {fix}'
    )
    return Finding(file_path=valid_unicode(path), commit_sha=cause.sha, message=message, level="warning", fix=fix)


def _reverted_on_the_base(scratch: Scratch, head: str, base: str) -> list[Finding]:
    """Git counts the commits of a reverted merge as merged, so merging the branch again brings only new ones."""
    commits = read_commits(scratch, [base, f"^{head}"])
    reverts = reverts_among(commits.values())
    findings = []
    for sha, merge in commits.items():
        if len(merge.parents) > 1 and merge.parents[1] not in commits and (revert := reverts.of(sha)):
            fix = f"git revert --no-edit {revert[:12]}"
            message = (
                f"This branch's earlier commits were merged and then reverted in {revert[:7]}, so only its newer "
                f"ones would land. Merge the base and revert the revert first. Restore it with: {fix}"
            )
            findings.append(Finding(commit_sha=revert, message=message, level="warning", fix=fix))
    return findings
