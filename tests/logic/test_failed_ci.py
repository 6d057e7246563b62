"""What an agent is told of a pull request's own CI."""

import os

import pytest

from merge_gate.landing.ci.failure import failed_ci
from merge_gate.model.context import Context
from merge_gate.model.inputs import RepositoryInput
from merge_gate.repository.target import target_to_resolve
from merge_gate.repository.workspace import open_workspace
from tests.support.github import FORBIDDEN, NOT_FOUND

LOG = (
    "\ufeff2026-01-01T00:00:01.1234567Z ##[group]Run make test\r\n"
    "2026-01-01T00:00:02.1234567Z \x1b[31mFAILED\x1b[0m test_total: 3 != 4\r\n"
    "2026-01-01T00:00:03.1234567Z ##[error]Process completed with exit code 1.\r\n"
) + "2026-01-01T00:00:04.1234567Z Post job cleanup.\r\n" * 1000


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def read(project, github, warnings):
    project.diverge({"a": "1\n"}, {"b": "1\n"}, {"c": "1\n"})
    github.open_pull(7)

    def read():
        context = Context.from_environment(os.environ)
        context.warnings = warnings
        with open_workspace(RepositoryInput(), context, for_pulls=True) as workspace:
            return failed_ci(workspace, target_to_resolve(workspace, 7, None))

    return read


def test_the_log_ends_at_the_step_that_failed_and_is_fetched_without_the_token(github, read):
    github.fail_job(7, "unit", LOG)
    check = read()
    assert "unit" in check.message
    assert check.log == "Run make test\nFAILED test_total: 3 != 4\nProcess completed with exit code 1."
    assert not check.base_fails
    (download,) = (request for request in github.requests if request.path.startswith("/logs/"))
    assert "Authorization" not in download.headers


def test_a_secret_in_a_huge_log_is_hidden(github, read):
    github.fail_job(7, "unit", "noise\n" * 500_000 + f"token {github.token} was refused")
    log = read().log
    assert log.endswith("was refused")
    assert github.token not in log


def test_each_failed_job_has_its_share_and_a_cancelled_one_has_none(github, read):
    github.add_check(7, "unit (3.11)", "cancelled")
    github.fail_job(7, "unit (3.12)", "noise\n" * 5000 + "3 != 4")
    github.fail_job(7, "lint", "noise\n" * 5000 + "unused import")
    check = read()
    assert "3 != 4" in check.log[-4000:]
    assert "unused import" in check.log[-4000:]
    assert "3.11" not in check.message


@pytest.mark.parametrize("refused", ["/actions/jobs/", "GET /logs/"])
def test_with_no_log_there_is_the_checks_own_output_and_its_link(github, read, warnings, refused):
    github.fail_job(7, "unit", LOG)
    github.check_runs[github.pulls[7].head_sha][0]["output"] = {"title": "1 failed", "summary": "test_total"}
    github.inject(refused, NOT_FOUND)
    log = read().log
    assert "test_total" in log
    assert "/actions/runs/1/job/" in log
    assert "a-signature" not in warnings[0]


def test_a_job_that_the_base_fails_too_is_not_the_changes_to_repair(github, read):
    github.fail_job(7, "audit", "an old fault")
    github.fail_on_base("audit")
    assert read().base_fails
    github.fail_job(7, "unit", LOG)
    check = read()
    assert not check.base_fails
    assert "an old fault" not in check.log


def test_a_rerun_that_passed_an_ignored_check_and_our_own_status_are_no_failure(project, github, read):
    project.land({".merge-gate.toml": '[land]\nignore-checks = ["preview"]\n'})
    github.fail_job(7, "unit", LOG)
    github.add_check(7, "unit", "success", run=2)
    github.add_status(7, "preview", "failure")
    github.add_status(7, "merge-gate", "failure")
    assert read() is None


def test_a_token_that_may_not_read_ci_is_told_so(github, read, warnings):
    github.inject("/check-runs", FORBIDDEN)
    assert read() is None
    assert "checks: read" in warnings[0]
