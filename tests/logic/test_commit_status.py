"""A commit status remembers its failed checks in its link. Its description is read only where 1.0.0 wrote it."""

import pytest

from merge_gate.model.facts import Base
from merge_gate.model.github import PostedStatus
from merge_gate.model.validation import Check, validation_of
from merge_gate.notify.comment_state import CommentState, next_state
from merge_gate.notify.commit_status import CommitStatus, next_status, read_status
from merge_gate.notify.verdict import validation_verdict


def passing(*names):
    validation = validation_of([Check(name=name, status="passed") for name in names])
    return validation_verdict(validation, "a" * 40, Base.at("b" * 40), {"taskDirective": None, "directiveId": None}, [])


@pytest.mark.parametrize("may_conflict", [True, False])
@pytest.mark.parametrize("run_url", ["https://example.com/run", None])
def test_the_failed_checks_do_not_depend_on_the_wording(run_url, may_conflict):
    status = CommitStatus("failure", "Validation failed: in other words", ("build", "test"), may_conflict)
    link = status.link(run_url, "https://example.com/commit")
    assert link.startswith(run_url or "https://example.com/commit")
    assert read_status(PostedStatus(status.state, status.description, link)) == status


@pytest.mark.parametrize(
    ("description", "passed", "after"),
    [
        ("Validation failed: build, test", ["merge", "build"], "Validation failed: test"),
        ("Validation failed: test", ["test"], "Validation passed"),
        ("Validation failed: markers", ["markers"], "Validation passed; no test ran"),
        ("Conflicts with the base in 1 file. Validation failed: test", ["merge"], "Validation failed: test"),
        ("Conflicts with the base in 1 file", ["test"], "Conflicts with the base in 1 file"),
    ],
)
def test_what_follows_a_status_of_1_0(description, passed, after):
    present = read_status(PostedStatus("failure", description, None))
    assert next_status(present, passing(*passed)).description == after


def test_a_status_of_1_0_that_still_holds_is_not_written_again():
    present = read_status(PostedStatus("failure", "Validation failed: test", "https://example.com/run"))
    assert next_status(present, passing("merge")) == present


def test_a_failure_is_not_forgotten_when_another_check_fails():
    checks = [Check(name="build", status="failed"), Check(name="test", status="skipped")]
    data = {"taskDirective": "Fix the build", "directiveId": "build"}
    build_fails = validation_verdict(validation_of(checks), "a" * 40, Base.at("b" * 40), data, [])
    status = next_status(CommitStatus("failure", "Validation failed: test", ("test",)), build_fails)
    assert next_status(status, passing("build")).description == "Validation failed: test"
    state = CommentState(directive_id="test", head_sha="a" * 40, topic="validation", failed=("test",))
    state = next_state(state, build_fails)
    assert next_state(state, passing("build")).directive_id
    assert not next_state(state, passing("build", "test")).directive_id
