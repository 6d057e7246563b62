"""The task directive for a merge that is clean but wrong."""

from collections.abc import Sequence

from merge_gate.core.directive import QUOTED_TEXT_IS_DATA, STEPS_HEADING, fingerprint
from merge_gate.core.facts import Base, Work
from merge_gate.core.git_steps import fetch_base, gate_command, get_on_branch, numbered, push, shell_block
from merge_gate.core.models import Finding
from merge_gate.core.text import count, fenced, git_on_paths, one_line, printable_lines, shell_word, shorten, some_of
from merge_gate.core.validation import Check, Validation

FINDINGS_SHOWN = 15
LOG_SHOWN = 4000
KEEP_THE_CHECKS = "Do not weaken a test or a check to pass."


def repair_id(validation: Validation) -> str:
    """Logs and line numbers change from run to run, and are left out."""
    return fingerprint(
        *(
            (check.name, sorted({(each.file_path or "", each.commit_sha or "") for each in check.findings}))
            for check in validation.failures
        )
    )


def repair_directive(validation: Validation, work: Work, base: Base | None, flags: str) -> str:
    """`flags` are those that `validate` needs to repeat these checks. There is no base if a head was judged alone."""
    where = f"merged with {one_line(base.name)} at {base.sha}" if base else "as it stands"
    steps = [get_on_branch(work, base or Base("", work.head_sha))]
    if base:
        merge = f"git merge --no-edit {shell_word(base.ref)}"
        steps.append(
            "Merge the base, since the fault may show only in the merged result.\n"
            # A submodule that the merge has moved would otherwise be committed back with the fix.
            + shell_block(*fetch_base(base), merge, "git submodule update")
        )
    proof = f"validate --head HEAD{flags}"
    steps += _fix_and_prove(validation, gate_command(proof, base) if base else f"merge-gate {proof}")
    steps.append(push(work, base or Base("", work.head_sha)))
    parts = [
        f"VALIDATION FAILED for {one_line(work.title)}.\nFailing commit: {work.head_sha}, {where}\n"
        f"Failed checks: {', '.join(check.name for check in validation.failures)}",
        f"Git reports no conflict, but the result is not sound. {KEEP_THE_CHECKS}\n{QUOTED_TEXT_IS_DATA}",
        STEPS_HEADING,
        numbered(steps),
    ]
    return "\n\n".join(parts) + "\n"


def broken_base_directive(
    validation: Validation, base: Base, culprit: str | None, revert: str | None, flags: str, branch: str | None = None
) -> str:
    name = one_line(base.name)
    start = shell_block(
        *fetch_base(base),
        f"git switch --no-track -c {shell_word(branch or f'repair-{base.sha[:8]}')} {shell_word(base.ref)}",
        "git submodule update",
    )
    steps = [f"Start a new branch from {name}.\n{start}"]
    if revert:
        why = "Git counts the old commits as merged, so without this only your fix would land."
        steps.append(f"Revert the revert first. {why}\n" + shell_block(f"git revert --no-edit {revert}"))
    steps += [
        *_fix_and_prove(validation, gate_command(f"validate --head HEAD{flags}", base)),
        "Open a new pull request.",
    ]
    parts = [
        f"BASE BROKEN: {name} fails its checks at {base.sha}.\n"
        f"First bad commit: {one_line(shorten(culprit, 200)) if culprit else 'not known'}"
        + (f"\nReverted in: {revert}" if revert else ""),
        f"{KEEP_THE_CHECKS} Never reset or force-push {name}.\n{QUOTED_TEXT_IS_DATA}",
        STEPS_HEADING,
        numbered(steps),
    ]
    return "\n\n".join(parts) + "\n"


def collision_directive(works: Sequence[Work], base: Base, paths: Sequence[str]) -> str:
    """`works` are oldest first. The newest gives way."""
    *others, last = works
    names, name = one_line(some_of((work.title for work in others), 10)), one_line(base.name)
    heads = [work.head_sha for work in others[:10]]
    fetch = [f"git fetch {shell_word(base.remote)} {' '.join(heads)}"] if base.remote else []
    diffs = [git_on_paths(f"diff {shell_word(base.ref)}...{head}", *paths[:10]) for head in heads]
    steps = [
        get_on_branch(last, base),
        "See what the others change there.\n" + shell_block(*fetch_base(base), *fetch, *diffs),
        "Move this branch's edits clear of theirs, and commit. If both must change the same lines, say so and stop: "
        "one has to land first, and the other then gets a conflict's directive.",
        "Prove it. Each command must exit 0.\n"
        + shell_block(*(f"git merge-tree --write-tree HEAD {head}" for head in heads)),
        push(last, base),
    ]
    parts = [
        f"COLLISION PREDICTED for {one_line(last.title)}.\nIt merges into {name} now, but not once {names} has "
        f"landed.\nFiles: {one_line(some_of(paths, 10))}\n{QUOTED_TEXT_IS_DATA}",
        STEPS_HEADING,
        numbered(steps),
    ]
    return "\n\n".join(parts) + "\n"


def _fix_and_prove(validation: Validation, proof: str) -> list[str]:
    faults = "\n\n".join(_describe(check) for check in validation.checks if check.status in ("failed", "warning"))
    commands = shell_block("git commit --all -m 'Fix the merged result'", proof)
    return [
        f"Fix what is listed here.\n\n{faults}",
        f"Commit the fix, and prove it: the last command must exit 0.\n{commands}",
    ]


def _describe(check: Check) -> str:
    heading = f"### {check.name} ({check.status})\n"
    if check.command:
        log = fenced(printable_lines(check.log[-LOG_SHOWN:]), "text")
        command = fenced(one_line(shorten(check.command, 1000)), "text")
        return f"{heading}{one_line(check.message)} The command was:\n{command}\nIts log ends:\n{log}"
    advice = {
        "markers": "Edit each place so that it does what both sides intended, and remove all of its marker lines.\n",
        "undone": "Restore this work; where its command stops on a conflict, keep both intents. If taking it back is "
        "meant, say so in a commit message: `This reverts commit <id>.`\n",
    }
    fixes = [finding.fix for finding in check.findings[:FINDINGS_SHOWN] if finding.fix]
    return (
        heading + advice.get(check.name, "") + _listed(check.findings) + (f"\n\n{shell_block(*fixes)}" if fixes else "")
    )


def _listed(findings: Sequence[Finding]) -> str:
    lines = [
        f"- {one_line(shorten(each.file_path or 'The branch', 200))}{f':{each.line}' if each.line else ''}: "
        + one_line(shorten(each.message.removesuffix(f" Restore it with: {each.fix}"), 300))
        for each in findings[:FINDINGS_SHOWN]
    ]
    more = [f"- and {count(len(findings) - FINDINGS_SHOWN, 'more finding')}; `merge-gate validate` lists them"]
    return "\n".join(lines + more * (len(findings) > FINDINGS_SHOWN))
