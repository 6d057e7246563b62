"""The task directives for a change that merges, and still may not land."""

from collections.abc import Sequence

from merge_gate.directives import git_steps as git
from merge_gate.directives.clashes import advice_for, clash_lines
from merge_gate.directives.faults import failed_command, finding_lines, findings_shown
from merge_gate.directives.git_steps import NO_UNSAVED_EDITS, ON_THE_WORK, Step
from merge_gate.directives.sections import KEEP_THE_CHECKS, QUOTED_TEXT_IS_DATA, joined
from merge_gate.directives.sizing import Detail, fitted
from merge_gate.model.facts import Base, Clash, Work
from merge_gate.model.fingerprint import fingerprint
from merge_gate.model.text import one_line, shell_word, shorten, some_of
from merge_gate.model.validation import Check, Validation
from merge_gate.render.quoting import fenced, git_on_paths

_CHECKS_SHOWN = 15
# Without it, a submodule that a merge or a switch has moved could be committed back with the fix.
_UPDATE_SUBMODULES = "git submodule update"
_ADVICE = {
    "markers": "Edit each place so that it does what both sides intended, and remove all of its marker lines.",
    "undone": "Restore this work. If taking it back is meant, say so in a commit message instead: "
    "`This reverts commit <id>.`",
}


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
        proof = git.gate_command(proof, base)
        steps = _merge_the_base(work, base, needs_the_rules=needs_the_rules)
    else:
        where = "as it stands"
        proof = f"merge-gate {proof}"
        base = Base.at(work.head_sha)
        steps = git.first_steps(work, base)
    header = (
        f"VALIDATION FAILED for {one_line(work.title)}.\nFailing commit: {work.head_sha}, {where}\n"
        f"Failed checks: {', '.join(check.name for check in validation.failures)}"
    )
    merges = "Rules settle its conflicts" if needs_the_rules else "Git reports no conflict"
    return _to_fix(header, f"{merges}, but the result is not sound.", validation, work, base, steps, proof)


def failed_ci_directive(checks: Sequence[tuple[str, str | None]], work: Work, base: Base) -> str:
    """`checks` are the names and links of those that failed."""
    listed = [one_line(shorten(" ".join(filter(None, check)), 300)) for check in checks[:_CHECKS_SHOWN]]
    said = (
        "Read each check's log, run its command here, and fix the cause. If it fails on "
        f"{one_line(base.name)} alone too, say so and stop. {KEEP_THE_CHECKS}"
    )
    steps = [*_merge_the_base(work, base), _commit_the_fix(work, base, "git commit -m 'Fix the failed checks'")]
    return joined(
        f"CHECKS FAILED for {one_line(work.title)}.\nFailing commit: {work.head_sha}\n{QUOTED_TEXT_IS_DATA}",
        "## The checks\n" + fenced("\n".join(listed), "text"),
        git.what_to_do(said, work, base, steps),
    )


def broken_base_directive(
    validation: Validation, base: Base, culprit: str | None, revert: str | None, flags: str, branch: str | None = None
) -> str:
    name = one_line(base.name)
    branch = branch or f"repair-{base.sha[:8]}"
    work = Work(base.sha, base.sha, branch, task_branch=branch)
    switch = f"git switch --no-track -c {shell_word(branch)} {shell_word(base.ref)}"
    start = [NO_UNSAVED_EDITS, *git.fetch_base(base, revert), switch, _UPDATE_SUBMODULES]
    first_bad = one_line(shorten(culprit or "not known", 200))
    header = f"BASE BROKEN: {name} fails its checks at {base.sha}.\nFirst bad commit: {first_bad}"
    said = f"Never reset or force-push {name}. The fix needs a new pull request."
    if revert:
        header += f"\nReverted in: {revert}"
        said += " Revert the revert first, or only your fix would land: git counts the old commits as merged."
        start += [*git.fetch_parents(base, [revert]), f"git revert --no-edit {revert}"]
    proof = git.gate_command(f"validate --head HEAD{flags}", base)
    return _to_fix(header, said, validation, work, base, [Step("", start)], proof)


def collision_directive(works: Sequence[Work], base: Base, paths: Sequence[str], clashes: Sequence[Clash]) -> str:
    """`works` are oldest first. The newest gives way."""
    *others, last = works
    names = one_line(some_of((work.title for work in others), 10))
    look = git.fetch_to_merge(base)
    proof = [ON_THE_WORK, NO_UNSAVED_EDITS]
    for other in others[:10]:
        head = git.short_id(other.head_sha)
        look += [*git.fetch_commit(base.remote, other.head_sha), *git.fetch_ancestor(base, head)]
        look.append(git_on_paths(f"diff {shell_word(base.ref)}...{head}", *paths[:10]))
        proof.append(f"git merge-tree --write-tree HEAD {head}")
    then = "Run at the root, that shows what the others change. Edit, test and commit. Then:"
    steps = [*git.first_steps(last, base, *look), Step(then, [*proof, *git.push(last, base)])]
    facts = [
        f"COLLISION PREDICTED for {one_line(last.title)}.",
        f"It merges into {one_line(base.name)} now, but not once {names} has landed.",
        f"Files: {one_line(some_of(paths, 10))}.",
        QUOTED_TEXT_IS_DATA,
        *clash_lines(clashes, "the other change", _CHECKS_SHOWN),
    ]
    said = (
        "Move this branch's edits clear of theirs. If both must change the same lines, say so and stop: one has to "
        "land first, and the other then gets a conflict's directive."
    )
    return joined("\n".join(facts), git.what_to_do(said, last, base, steps))


def obstacle_directive(change_id: str, base: str, reasons: Sequence[str]) -> str:
    listed = fenced("\n".join(one_line(shorten(reason, 2000)) for reason in reasons), "text")
    return joined(
        f"LANDING BLOCKED for {one_line(change_id)}.\n{QUOTED_TEXT_IS_DATA}",
        f"## Why it may not land on {one_line(base)}\n{listed}",
        "## What to do\nClear each reason on the change's own branch, and commit. Push without force if the branch is "
        f"on the remote. Where a reason needs a person, say so and stop. {KEEP_THE_CHECKS}\n"
        "The next `merge-gate land --all` takes the change up again.",
    )


def _merge_the_base(work: Work, base: Base, *, needs_the_rules: bool = False) -> list[Step]:
    """The fault may show only in the merged result."""
    merge = f"git merge --no-edit {shell_word(git.base_ref(base))}"
    if needs_the_rules:
        merge = git.gate_command("resolve --checks markers", base)
    return git.first_steps(work, base, *git.fetch_to_merge(base), merge, _UPDATE_SUBMODULES)


def _commit_the_fix(work: Work, base: Base, *commit: str) -> Step:
    ready = git.ready_to_commit(shell_word(git.base_ref(base)))
    return Step("Edit, test and git add. Then:", [ON_THE_WORK, *ready, *commit, *git.push(work, base)])


def _to_fix(
    header: str, said: str, validation: Validation, work: Work, base: Base, start: Sequence[Step], proof: str
) -> str:
    checks = [check for check in validation.checks if check.status in ("failed", "warning")]
    # The fix may be committed already, as a revert is.
    finish = _commit_the_fix(work, base, "{ git diff --cached --quiet || git commit -m 'Fix the checks'; }", proof)

    def write(detail: Detail) -> str:
        steps = [*start, *_known_fixes(checks, base, detail), finish]
        what_to_do = git.what_to_do(f"{said} {KEEP_THE_CHECKS}", work, base, steps)
        return joined(f"{header}\n{QUOTED_TEXT_IS_DATA}", *(_describe(check, detail) for check in checks), what_to_do)

    return fitted(write)


def _known_fixes(checks: Sequence[Check], base: Base, detail: Detail) -> list[Step]:
    findings = [finding for check in checks for finding in findings_shown(check.findings, detail) if finding.fix]
    if not findings:
        return []
    # A clash's fix takes a file as it is. Any other applies or reverts a commit.
    commits = [finding.commit_sha for finding in findings if finding.commit_sha and not finding.clash]
    fixes = [finding.fix for finding in findings if finding.fix]
    said = "Run these known fixes at the root. If one stops on a conflict, keep both intents and run the rest."
    return [Step(said, [ON_THE_WORK, NO_UNSAVED_EDITS, *git.fetch_parents(base, commits), *fixes])]


def _describe(check: Check, detail: Detail) -> str:
    lines = [f"## {check.name} ({check.status})"]
    if check.command:
        return "\n".join([*lines, failed_command(check, detail)])
    lines += finding_lines(check.findings, detail)
    if check.name == "merge":
        # A fault of the config has neither a kind nor a line.
        lines += advice_for(finding.clash or "name" for finding in check.findings if finding.clash or finding.line)
    elif check.name in _ADVICE:
        lines.append(_ADVICE[check.name])
    return "\n".join(lines)
