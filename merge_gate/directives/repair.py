"""The task directives for a change that merges, and still may not land."""

from collections.abc import Sequence

from merge_gate.directives.clashes import advice_for, clash_lines
from merge_gate.directives.faults import KEEP_THE_CHECKS, failed_command, finding_lines, findings_shown
from merge_gate.directives.git_steps import (
    NO_UNSAVED_EDITS,
    QUOTED_TEXT_IS_DATA,
    fetch_base,
    gate_command,
    get_on_branch,
    on_the_work,
    push,
    ready_to_change,
    shell_block,
    with_steps,
)
from merge_gate.directives.sizing import Detail, fitted
from merge_gate.model.facts import Base, Clash, Work
from merge_gate.model.fingerprint import fingerprint
from merge_gate.model.text import one_line, shell_word, shorten, some_of
from merge_gate.model.validation import Check, Validation
from merge_gate.render.quoting import fenced, git_on_paths

_CHECKS_SHOWN = 15
# Without it, a submodule that a merge or a switch has moved would be committed back with the fix.
_UPDATE_SUBMODULES = "git submodule update"


def repair_id(validation: Validation) -> str:
    """Logs and line numbers change from run to run, and are left out."""
    return fingerprint(
        *(
            (check.name, sorted({(each.file_path or "", each.commit_sha or "") for each in check.findings}))
            for check in validation.failures
        )
    )


def repair_directive(
    validation: Validation, work: Work, base: Base | None, flags: str, *, needs_the_rules: bool = False
) -> str:
    """`flags` are those that `validate` needs to repeat these checks. There is no base if a head was judged alone."""
    proof = f"validate --head HEAD{flags}"
    if base:
        where = f"merged with {one_line(base.name)} at {base.sha}"
        proof = gate_command(proof, base)
        merge = _merge_by_rule(work, base) if needs_the_rules else _merge_the_base(work, base)
        steps = [get_on_branch(work, base), merge]
    else:
        where = "as it stands"
        proof = f"merge-gate {proof}"
        base = Base("", work.head_sha)
        steps = [get_on_branch(work, base)]
    merges = "Rules settle its conflicts" if needs_the_rules else "Git reports no conflict"
    opening = (
        f"VALIDATION FAILED for {one_line(work.title)}.\nFailing commit: {work.head_sha}, {where}\n"
        f"Failed checks: {', '.join(check.name for check in validation.failures)}\n\n"
        f"{merges}, but the result is not sound. {KEEP_THE_CHECKS}"
    )
    return fitted(lambda detail: with_steps(opening, steps + _fix_and_push(validation, work, base, proof, detail)))


def failed_ci_directive(checks: Sequence[tuple[str, str | None]], work: Work, base: Base) -> str:
    """`checks` are the names and links of those that failed."""
    listed = [one_line(shorten(" ".join(filter(None, check)), 300)) for check in checks[:_CHECKS_SHOWN]]
    steps = [
        get_on_branch(work, base),
        _merge_the_base(work, base),
        "Read the log of each of these checks, run its command here, and fix the cause. If it fails on the base "
        "alone too, say so and stop.\n" + fenced("\n".join(listed), "text"),
        "`git add` any new file, and commit the fix.\n"
        + shell_block(work, *on_the_work(work), "git commit --all -m 'Fix the failed checks'"),
        push(work, base),
    ]
    opening = (
        f"CHECKS FAILED for {one_line(work.title)}.\nFailing commit: {work.head_sha}\n\n"
        f"It merges into {one_line(base.name)}, but cannot land until its checks pass. {KEEP_THE_CHECKS}"
    )
    return with_steps(opening, steps)


def broken_base_directive(
    validation: Validation, base: Base, culprit: str | None, revert: str | None, flags: str, branch: str | None = None
) -> str:
    name = one_line(base.name)
    branch = branch or f"repair-{base.sha[:8]}"
    work = Work(base.sha, base.sha, branch, task_branch=branch)
    switch = f"git switch --no-track -c {shell_word(branch)} {shell_word(base.ref)}"
    start = shell_block(work, NO_UNSAVED_EDITS, *fetch_base(base), switch, _UPDATE_SUBMODULES)
    steps = [f"Start a new branch from {name}.\n{start}"]
    first_bad = one_line(shorten(culprit or "not known", 200))
    header = f"BASE BROKEN: {name} fails its checks at {base.sha}.\nFirst bad commit: {first_bad}"
    if revert:
        header += f"\nReverted in: {revert}"
        why = "Git counts the old commits as merged, so without this only your fix would land."
        commands = shell_block(work, *ready_to_change(work), f"git revert --no-edit {revert}")
        steps.append(f"Revert the revert first. {why}\n{commands}")
    opening = f"{header}\n\n{KEEP_THE_CHECKS} Never reset or force-push {name}. The fix needs a new pull request."
    proof = gate_command(f"validate --head HEAD{flags}", base)
    return fitted(lambda detail: with_steps(opening, steps + _fix_and_push(validation, work, base, proof, detail)))


def collision_directive(works: Sequence[Work], base: Base, paths: Sequence[str], clashes: Sequence[Clash]) -> str:
    """`works` are oldest first. The newest gives way."""
    *others, last = works
    names = one_line(some_of((work.title for work in others), 10))
    heads = [work.head_sha for work in others[:10]]
    fetch = fetch_base(base)
    if base.remote:
        fetch.append(f"git fetch {shell_word(base.remote)} {' '.join(heads)}")
    diffs = [git_on_paths(f"diff {shell_word(base.ref)}...{head}", *paths[:10]) for head in heads]
    said = "".join(f"\n{line}" for line in clash_lines(clashes, "the other change", _CHECKS_SHOWN))
    steps = [
        get_on_branch(last, base),
        "See what the others change there.\n" + shell_block(last, *fetch, *diffs),
        "Move this branch's edits clear of theirs, and commit. If both must change the same lines, say so and stop: "
        "one has to land first, and the other then gets a conflict's directive." + said,
        push(last, base, *(f"git merge-tree --write-tree HEAD {head}" for head in heads)),
    ]
    opening = (
        f"COLLISION PREDICTED for {one_line(last.title)}.\nIt merges into {one_line(base.name)} now, but not once "
        f"{names} has landed.\nFiles: {one_line(some_of(paths, 10))}."
    )
    return with_steps(opening, steps)


def _merge_the_base(work: Work, base: Base) -> str:
    merge = f"git merge --no-edit {shell_word(base.ref)}"
    commands = shell_block(work, *ready_to_change(work), *fetch_base(base), merge, _UPDATE_SUBMODULES)
    return f"Merge the base, since the fault may show only in the merged result.\n{commands}"


def _merge_by_rule(work: Work, base: Base) -> str:
    resolve = gate_command("resolve --checks markers", base)
    commands = shell_block(work, *ready_to_change(work), *fetch_base(base), resolve, _UPDATE_SUBMODULES)
    return f"Merge the base, since the fault shows only in the merged result.\n{commands}"


def _fix_and_push(validation: Validation, work: Work, base: Base, proof: str, detail: Detail) -> list[str]:
    checks = [check for check in validation.checks if check.status in ("failed", "warning")]
    faults = "\n\n".join(_describe(check, work, detail) for check in checks)
    commands = shell_block(work, *on_the_work(work), "git commit --all -m 'Fix the merged result'", proof)
    return [
        f"Fix what is listed here.\n\n{faults}",
        f"`git add` any new file, commit the fix, and prove it.\n{commands}",
        push(work, base),
    ]


def _describe(check: Check, work: Work, detail: Detail) -> str:
    heading = f"### {check.name} ({check.status})\n"
    if check.command:
        return heading + failed_command(check, detail)
    advice = {
        "merge": _merge_advice(check),
        "markers": "Edit each place so that it does what both sides intended, and remove all of its marker lines.\n",
        "undone": "Restore this work; where a command stops on a conflict, keep both intents and run the rest. If "
        "taking it back is meant, say so in a commit message: `This reverts commit <id>.`\n",
    }
    fixes = [finding.fix for finding in findings_shown(check.findings, detail) if finding.fix]
    text = heading + advice.get(check.name, "") + "\n".join(finding_lines(check.findings, detail))
    if fixes:
        text += f"\n\n{shell_block(work, *on_the_work(work), *fixes)}"
    return text


def _merge_advice(check: Check) -> str:
    # A fault of the config has neither a kind nor a line.
    kinds = (finding.clash or "name" for finding in check.findings if finding.clash or finding.line)
    return "".join(f"{advice}\n" for advice in advice_for(kinds))


def obstacle_directive(change_id: str, base: str, reasons: Sequence[str]) -> str:
    listed = fenced("\n".join(one_line(shorten(reason, 2000)) for reason in reasons), "text")
    return (
        f"LANDING BLOCKED for {one_line(change_id)}.\nIt may not land on {one_line(base)}, for these reasons.\n"
        f"{QUOTED_TEXT_IS_DATA}\n\n{listed}\n\n"
        "Clear each one on the change's own branch, and commit. Push without force if the branch is on the remote. "
        f"Where a reason needs a person, say so and stop. {KEEP_THE_CHECKS}\n"
        "The next `merge-gate land --all` takes the change up again.\n"
    )
