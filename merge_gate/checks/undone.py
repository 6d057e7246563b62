"""Finds the base's commits that a merged result silently takes back.

What the branch took in after its own work began needs little evidence: one hunk gone without a trace. The base's other
recent commits need more, since ordinary work removes lines all the time: their old lines must be back.
"""

import re
from collections.abc import Mapping, Sequence

from merge_gate.adapters.git.batches import diff_all
from merge_gate.adapters.git.log import Commit, read_changes, read_commits, read_diffs, read_patch, reverts_among
from merge_gate.adapters.git.output import Change, HunkText, parse_hunk_texts
from merge_gate.adapters.git.scratch import Scratch
from merge_gate.checks.evidence import delta_of, hunks_from, is_overwritten, is_restored, moved_lines
from merge_gate.core.models import Cause, Finding
from merge_gate.core.text import git_on_paths, shorten, valid_unicode
from merge_gate.merging.causes import describe_commits

RECENT_COMMITS = 50
_DECLARES = re.compile(r"(?i)\b(revert|undo|back(s|ed)? out|roll(s|ed)? ?back)")


def _hunks_of(change: Change, texts: Mapping[tuple[str, str], list[HunkText]]) -> list[HunkText]:
    return texts.get(change.blob_pair, [])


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
    # Those outside the window bound the walk. A commit at a shallow edge looks as if it had added every file.
    edges = {parent for commit in commits.values() for parent in commit.parents if parent not in commits}
    stretch = [base, *(f"^{sha}" for sha in edges | {sha for sha, commit in commits.items() if not commit.parents})]
    history = read_changes(scratch, stretch, by_path, "--no-merges", "--full-history")
    if not history:
        return findings
    texts = parse_hunk_texts(read_patch(scratch, stretch, by_path, "--no-merges", "--full-history"))
    result = parse_hunk_texts(read_diffs(scratch, [(base, merged)]))
    deltas = {path: delta_of(_hunks_of(change, result)) for path, change in by_path.items()}
    moved = moved_lines(deltas.values())
    kept = _older_hunks(scratch, own, by_path, result) if taken_in else {}
    causes, declared = describe_commits(commits), _declared_paths(scratch, own)
    said = "\n".join([title, *(f"{commit.subject}\n{commit.body}" for commit in own.values())])
    for sha, done in reversed(history):
        if sha not in commits or _is_declared(causes[sha], said):
            continue
        for change in done:
            if (path := change.path) not in by_path or path in declared:
                continue
            hunks, is_taken_in = _hunks_of(change, texts), sha in taken_in
            if is_restored(change, hunks, by_path[path], deltas[path], moved, is_taken_in=is_taken_in) or (
                is_taken_in and is_overwritten(hunks, kept[path], deltas[path], moved)
            ):
                findings.append(_finding(causes[sha], path))
    return findings


def _taken_in(scratch: Scratch, own: Mapping[str, Commit]) -> dict[str, Commit]:
    """The base's commits that the branch merged after it began."""
    joints = {parent for commit in own.values() for parent in commit.parents if parent not in own}
    if len(joints) < 2:
        return {}
    return read_commits(scratch, [*joints, *(f"^{start}" for start in scratch.merge_bases(*sorted(joints)))])


def _older_hunks(
    scratch: Scratch,
    own: Mapping[str, Commit],
    by_path: Mapping[str, Change],
    result: Mapping[tuple[str, str], list[HunkText]],
) -> dict[str, list[HunkText]]:
    """The result's hunks, less those written since the branch last merged the base, with its lines in sight."""
    merges = (each.parents for each in own.values() if not own.keys() >= set(each.parents))
    tip = next((parent for parents in merges for parent in parents if parent in own), None)
    files = scratch.read_optional(f"{tip}:{change.path}" for change in by_path.values()) if tip else {}
    return {
        path: hunks_from(files.get(f"{tip}:{change.path}", b""), _hunks_of(change, result))
        for path, change in by_path.items()
    }


def _declared_paths(scratch: Scratch, own: Mapping[str, Commit]) -> set[str]:
    reverts = [
        (each.parents[0], each.sha) for each in own.values() if len(each.parents) == 1 and _DECLARES.match(each.subject)
    ]
    return {change.path for changes in diff_all(scratch, reverts) for change in changes}


def _is_declared(cause: Cause, said: str) -> bool:
    names = [
        cause.sha[:7],
        re.escape(f'"{cause.subject}"'),
        *([rf"#{cause.pull_request_number}\b"] * bool(cause.pull_request_number)),
    ]
    return any(_DECLARES.search(line) and re.search("|".join(names), line) for line in said.split("\n"))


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
