"""The failure of a pull request's own CI, as a failed check that an agent can be given."""

import re
from collections.abc import Sequence

from merge_gate.adapters.github.errors import GitHubError
from merge_gate.checks.outcomes import LOG_CHARACTERS
from merge_gate.landing.assess.policy import demands_of
from merge_gate.landing.batches.outcomes import Hold, read_history
from merge_gate.landing.ci.jobs import workflow_jobs
from merge_gate.landing.ci.results import CiState, ci_state, is_our_status, own_run
from merge_gate.model.facts import Base
from merge_gate.model.github import CiResult
from merge_gate.model.inputs import LandingInput
from merge_gate.model.text import one_line, shorten, some_of
from merge_gate.model.validation import Check, Finding
from merge_gate.repository.target import Target
from merge_gate.repository.workspace import Workspace

_MOST_LOGS = 3
# A task shows only the end of a check's log, so the logs of several jobs must fit into that together.
_SHARED_CHARACTERS = 3000
_TIME_STAMP = re.compile(r"(?m)^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_THROUGH_THE_LAST_ERROR = re.compile(r"(?s).*##\[error\][^\n]*")


def failed_ci(workspace: Workspace, target: Target, options: LandingInput | None = None) -> Check | None:
    """None if no job has failed, on its head or in a batch that it broke. CI that cannot be read is a warning.

    `options` may name checks to ignore.
    """
    if not target.pull:
        return None
    try:
        own = failure_on(workspace, target.work.head_sha, target.base, options, "The pull request's CI failed")
        return own or read_history(workspace.github, target.base.name).failure_of(target.work.head_sha)
    except GitHubError as error:
        workspace.context.warn(f"A failure of its CI would not be seen. {error.message} {error.suggestion}")
        return None


def failure_on(
    workspace: Workspace, commit: str, base: Base, options: LandingInput | None, opening: str
) -> Check | None:
    """`opening` begins its message, before the jobs' names."""
    ci = _read(workspace, commit, base)
    demands = demands_of(options or LandingInput(), workspace.config(base).land)
    demands = demands.among(each.name for each in ci.checks)
    failed = [each for each in _failed(ci) if not demands.ignores(each.spellings)]
    if not failed:
        return None
    # Where one job of a matrix fails, GitHub cancels the others, whose logs then show nothing.
    failed = [each for each in failed if not each.was_cancelled] or failed
    on_base = failing_on_base(workspace, base)
    its_own = [each for each in failed if each.name not in on_base]
    shown = its_own or failed
    names = one_line(some_of(dict.fromkeys(shorten(each.name, 200) for each in shown), 10))
    message = f"{opening} in: {names}."
    if not its_own:
        message += " The base was already failing."
    check = Check(
        name="test",
        status="failed",
        message=message,
        findings=[Finding(message=message)],
        command=f"(in CI) {names}",
        log=_logs(workspace, shown[:_MOST_LOGS]),
        base_fails=not its_own,
    )
    return workspace.context.redact(check)


def failing_on_base(workspace: Workspace, base: Base) -> set[str]:
    """The names of the checks that its tip has failed, itself or in a batch. The former are read once a run."""

    def read() -> set[str]:
        try:
            return {each.name for each in _failed(_read_tip(workspace, base)) if not each.was_cancelled}
        except GitHubError as error:
            workspace.context.warn(f"Whether {base.name} fails too is not known. {error.message}")
            return set()

    holds = [hold for hold in holds_on(workspace, base) if hold.tip == base.sha]
    in_batches = {name for hold in holds if hold.stands(passed_on(workspace, base)) for name in hold.failed}
    return workspace.github.once(("failing", base.sha), read) | in_batches


def holds_on(workspace: Workspace, base: Base) -> list[Hold]:
    """Each time that a batch has found the base failing, however long ago."""
    try:
        return [each.hold for each in read_history(workspace.github, base.name).outcomes.values() if each.hold]
    except GitHubError as error:
        workspace.context.warn(f"Whether {base.name} has failed in a batch is not known. {error.message}")
        return []


def checks_on(workspace: Workspace, base: Base) -> set[str]:
    """The names of those on its tip, whatever came of them."""
    return {check.name for check in _read_tip(workspace, base).checks}


def passed_on(workspace: Workspace, base: Base) -> set[str]:
    return {check.name for check in _read_tip(workspace, base).passed}


def _read_tip(workspace: Workspace, base: Base) -> CiState:
    return workspace.github.once(("tip", base.sha), lambda: _read(workspace, base.sha, base))


def failed_checks(workspace: Workspace, commit: str, base: Base) -> list[CiResult]:
    return _failed(_read(workspace, commit, base))


def _read(workspace: Workspace, commit: str, base: Base) -> CiState:
    runs = workspace.github.ci.of(commit)
    jobs = workflow_jobs(workspace.scratch, [commit, base.sha]) if runs.results else ()
    return ci_state(runs, jobs, own_run(workspace.context))


def _failed(ci: CiState) -> list[CiResult]:
    """Our own status is left out, since the merge's checks find again whatever it stands for."""
    return [each for each in ci.checks if each.outcome == "failed" and not is_our_status(each)]


def _logs(workspace: Workspace, failed: Sequence[CiResult]) -> str:
    if len(failed) == 1:
        return _log(workspace, failed[0])[-LOG_CHARACTERS:]
    share = _SHARED_CHARACTERS // len(failed)
    return "\n".join(f"== {shorten(each.name, 100)}\n{_log(workspace, each)[-share:]}" for each in failed)


def _log(workspace: Workspace, result: CiResult) -> str:
    text = ""
    if result.is_a_job and not result.is_status:
        try:
            text = _telling_part(workspace.github.ci.job_log(result.sequence))
        except GitHubError as error:
            workspace.context.warn(f"{error.message} {error.suggestion}")
    if not text:
        text = f"{result.summary}\nIts log could not be read. See {result.url or 'the pull request'}".strip()
    return workspace.context.redact_log(text)


def _telling_part(log: str) -> str:
    """A runner stamps each line with the time, and goes on to clean up after the step that failed."""
    text = _TIME_STAMP.sub("", log).replace("\r\n", "\n")
    if found := _THROUGH_THE_LAST_ERROR.match(text):
        text = found[0]
    return re.sub(r"(?m)^##\[\w+\]", "", text).strip()
