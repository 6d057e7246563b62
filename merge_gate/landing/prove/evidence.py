"""Is this evidence enough to land? Pure decisions, from what the base requires and what the checks have shown."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from merge_gate.landing.assess.readiness import Readiness
from merge_gate.landing.change import Change, Held, State, Testing
from merge_gate.landing.reasons import Cause, Need, Reason
from merge_gate.model.conflict import ResolvedFile
from merge_gate.model.text import one_line, shorten, some_of
from merge_gate.model.validation import Check, Validation, why_untested

# How the common test runners begin the line of a test that failed.
_FAILED_TEST = re.compile(
    r"(?m)^\s*(?:(?:--- )?FAIL(?:ED)?\b:? +\S|ERROR: \w+ \(|not ok \d|[●✖\u00d7] \S|test \S+ \.\.\. FAILED).*"
)


@dataclass(frozen=True)
class Requirements:
    """What a change needs to land on one base: our tests, or else its pull request's checks."""

    # Why no test runs here, if none does.
    why_no_tests: str | None = None
    # The same by head, for the changes that only by their own edits have none.
    untested_heads: Mapping[str, str] = field(default_factory=dict)
    # True if one was started and could not run, as after a failed `setup`. To name another would not help.
    has_tried_a_test: bool = False
    allows_untested: bool = False
    requires_fresh: bool = True
    # By the base's rules, or by --require-check.
    requires_checks: bool = False
    requires_up_to_date: bool = False
    requires_approvals: bool = False

    def why_untested(self, change: Change) -> str:
        """Empty if a test runs on it here."""
        return change.refusal or self.why_no_tests or self.untested_heads.get(change.head, "")

    def is_tested_here(self, change: Change) -> bool:
        return not self.why_untested(change)

    def rests_on_checks(self, change: Change) -> bool:
        return not (self.is_tested_here(change) or self.allows_untested)

    def must_hold_the_tip(self, change: Change) -> bool:
        lacks_evidence = self.rests_on_checks(change) and (self.requires_fresh or not change.readiness.green)
        return bool(change.pull) and (self.requires_up_to_date or change.readiness.is_behind or lacks_evidence)

    def new_head_needs_checks(self, change: Change) -> bool:
        is_required = self.requires_checks or change.readiness.is_behind or has_failed_in_ci(change)
        return bool(change.pull) and (is_required or self.rests_on_checks(change))

    def needs_new_approval(self, files: Iterable[ResolvedFile]) -> bool:
        """An approval covers a choice between the lines that were reviewed, and nothing else that an agent does."""
        return self.requires_approvals and any(file.outside_hunks or file.dropped for file in files)

    def state_without_evidence(self, change: Change) -> State | None:
        """For a change that no test here will vouch for, and no check has or would on a new head."""
        readiness = change.readiness
        if not self.rests_on_checks(change) or readiness.green:
            return None
        is_outdated = change.needs_resolving or readiness.is_behind or (readiness.stale and not change.holds_base_tip)
        if change.pull and is_outdated:
            return None
        has_a_new_head = change.pull and change.holds_base_tip and change.was_updated
        if has_a_new_head and not (readiness.stale or readiness.passed):
            text = "No test runs here, and no check has passed on it since it was brought up to date."
            return Testing([Reason(Need.WAIT, Cause.CHECK_MISSING, text, ("its checks",))])
        return Held([_untested(self.why_untested(change), readiness, was_tried=self.has_tried_a_test)])

    def what_is_lacking(self, change: Change, validation: Validation) -> list[Reason]:
        """For a result that failed nothing. A build that could not run, or no test, needs a green check beside it."""
        if change.readiness.green or self.allows_untested:
            return []
        reasons = []
        build = validation.check("build")
        if build and build.exit_status:
            text = f"The build could not run. {build.message} Correct that, or give --allow-untested."
            reasons.append(Reason(Need.ACT, Cause.UNTESTED, text))
        if not validation.tested:
            reasons.append(
                _untested(why_untested(validation), change.readiness, was_tried=has_tried_a_test(validation))
            )
        return reasons


def has_tried_a_test(validation: Validation) -> bool:
    return any(check.status == "skipped" and check.exit_status for check in validation.checks)


def has_failed_in_ci(change: Change) -> bool:
    """On its own head or in a batch. Only CI can then show that a repair has mended it."""
    return change.has_failed_ci or change.has_failed_a_batch


def failures_in(validation: Validation, *, allows_undone: bool) -> list[Reason]:
    """Each names what failed: the test, the file or the removed name."""
    texts = []
    for check in validation.checks:
        # `undone = "warn"` lets `validate` pass, but a landing still needs the flag.
        if check.name == "undone" and check.findings and (check.status == "failed" or not allows_undone):
            advice = "if that is meant, declare the revert or use --allow-undone."
            texts.append(f"It has undone work; {advice} {_first_findings(check)}")
        elif check.status == "failed":
            texts.append(f"The {check.name} check failed{_failing_test(check.log)}. {_first_findings(check)}")
    return [Reason(Need.ACT, Cause.FAILED, text) for text in texts]


def _untested(why: str, readiness: Readiness, *, was_tried: bool) -> Reason:
    if readiness.stale:
        return readiness.stale
    if readiness.passed:
        text = (
            f"It is untested: no test ran, and no check that passed is named for testing: {some_of(readiness.passed)}. "
            f"{why} If one of those does test it, name it with --require-check. "
            f"Otherwise {'have the test run here' if was_tried else 'give --test'}."
        )
    else:
        advice = "Correct that, or give --allow-untested." if was_tried else "Give --test, or --allow-untested."
        text = f"It is untested: no test ran, and no check is green. {why} {advice}"
    return Reason(Need.ACT, Cause.UNTESTED, text)


def _failing_test(log: str) -> str:
    """As its runner names it or, where that is not known, the log's last words."""
    lines = [line for line in log.splitlines() if line.strip() and not line.startswith("make")]
    named = _FAILED_TEST.findall(log)[:1] or lines[-1:]
    return "".join(f" ({shorten(one_line(line.strip()), 120)})" for line in named)


def _first_findings(check: Check) -> str:
    findings = check.findings[:3]
    texts = (f"{each.file_path}: {each.message}" if each.file_path else each.message for each in findings)
    return " ".join(text if text.endswith(".") else f"{text}." for text in texts)
