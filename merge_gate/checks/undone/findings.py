"""Finds the base's commits that a merged result silently takes back.

What the branch took in after its own work began needs little evidence: one hunk gone without a trace. The base's other
recent commits need more, since ordinary work removes lines all the time: their old lines must be back.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from merge_gate.adapters.git.log import Commit, read_changes, read_commits, read_diffs, read_patch, reverts_among
from merge_gate.adapters.git.output import Change, HunkText, parse_hunk_texts
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.undone.edits import (
    edited_after_the_merge,
    is_ordinary_edit,
    lines_written,
    rewrites_its_own_lines,
)
from merge_gate.checks.undone.erased_files import erased_additions
from merge_gate.checks.undone.lines import LandedChange, MergedResult, hunks_from, is_overwritten, is_restored
from merge_gate.checks.undone.reverts import without_declared
from merge_gate.conflicts.causes import describe_commits
from merge_gate.model.conflict import Cause
from merge_gate.model.finding import Finding
from merge_gate.model.text import shorten, valid_unicode
from merge_gate.render.quoting import git_on_paths

RECENT_COMMITS = 50

_Texts = Mapping[tuple[str, str], list[HunkText]]


def undone_findings(
    scratch: Scratch, head: str, base: str, merged: str, changes: Sequence[Change], title: str
) -> list[Finding]:
    """`changes` lead from the base to the merged result. `title` is the pull request's, if there is one."""
    own = read_commits(scratch, [head, f"^{base}"])
    findings = _reverted_on_the_base(scratch, head, base)
    by_path = {change.old_path: change for change in changes if change.old and change.old != change.new}
    by_path |= {change.path: change for change in changes if not change.old}
    if not by_path:
        return findings
    taken_in = _taken_in(scratch, own)
    commits = taken_in | read_commits(scratch, [base], f"--max-count={RECENT_COMMITS}")
    stretch = _stretch(base, commits)
    history = read_changes(scratch, stretch, by_path, "--no-merges", "--full-history")
    if not history:
        return findings
    texts = parse_hunk_texts(read_patch(scratch, stretch, by_path, "--no-merges", "--full-history"))
    landed = [
        LandedChange(sha, change, _hunks_of(change, texts), is_taken_in=sha in taken_in)
        for sha, done in reversed(history)
        for change in done
        if sha in commits and change.path in by_path
    ]
    result_texts = parse_hunk_texts(read_diffs(scratch, [(base, merged)]))
    result = MergedResult.of(by_path, {path: _hunks_of(change, result_texts) for path, change in by_path.items()})
    lost = _overwritten(scratch, own, [head, f"^{base}"], landed, result)
    lost.update(erased_additions(scratch, own, commits, landed, result, title))
    undone = [each for each in landed if (each.sha, each.path) in lost or is_restored(each, result)]
    causes = describe_commits(commits)
    undone = without_declared(scratch, undone, own, commits, causes, title)
    if is_ordinary_edit(scratch, undone, commits, result):
        return findings
    return findings + [_finding(causes[each.sha], each.path) for each in undone]


def _hunks_of(change: Change, texts: _Texts) -> list[HunkText]:
    return texts.get(change.blob_pair, [])


def _stretch(base: str, commits: Mapping[str, Commit]) -> list[str]:
    """The revisions that walk these commits. One at a shallow edge is left out: it seems to add every file."""
    outside = {parent for commit in commits.values() for parent in commit.parents if parent not in commits}
    roots = {sha for sha, commit in commits.items() if not commit.parents}
    return [base, *(f"^{sha}" for sha in outside | roots)]


def _taken_in(scratch: Scratch, own: Mapping[str, Commit]) -> dict[str, Commit]:
    """The base's commits that the branch merged after it began."""
    joints = {parent for commit in own.values() for parent in commit.parents if parent not in own}
    if len(joints) < 2:
        return {}
    return read_commits(scratch, [*joints, *(f"^{start}" for start in scratch.merge_bases(*sorted(joints)))])


def _overwritten(
    scratch: Scratch,
    own: Mapping[str, Commit],
    revisions: Sequence[str],
    landed: Sequence[LandedChange],
    result: MergedResult,
) -> set[tuple[str, str]]:
    """By commit and path, what the branch took in and then replaced with text that it had before."""
    taken_in = defaultdict(list)
    for each in landed:
        if each.is_taken_in:
            taken_in[each.path].append(each)
    if not taken_in:
        return set()
    files = _files_at_the_last_merge(scratch, own, result)
    suspects = []
    for path, changes in taken_in.items():
        before, after = files.get(path, (b"", b""))
        # A file that came with the merge has no text older than that.
        older = hunks_from(before or after, result.hunks[path])
        if overwritten := [each for each in changes if is_overwritten(each, older, result)]:
            edited = edited_after_the_merge(path, changes, after, result)
            suspects += [each for each in overwritten if each.sha not in edited]
    if not suspects:
        return set()
    written = lines_written(scratch, revisions, {each.path for each in suspects})
    return {(each.sha, each.path) for each in suspects if not rewrites_its_own_lines(each, written[each.path], result)}


def _files_at_the_last_merge(
    scratch: Scratch, own: Mapping[str, Commit], result: MergedResult
) -> dict[str, tuple[bytes, bytes]]:
    """Each changed file, just before and just after the branch last merged the base."""
    merges = (each for each in own.values() if not own.keys() >= set(each.parents))
    merge = next((each for each in merges if not own.keys().isdisjoint(each.parents)), None)
    if not merge:
        return {}
    tip = next(parent for parent in merge.parents if parent in own)
    files = scratch.read_optional(f"{sha}:{each.path}" for each in result.changes.values() for sha in (tip, merge.sha))
    return {
        path: (files.get(f"{tip}:{change.path}", b""), files.get(f"{merge.sha}:{change.path}", b""))
        for path, change in result.changes.items()
    }


def _finding(cause: Cause, path: str) -> Finding:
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
