"""resolve --push, and pull requests."""

import pytest

from tests.support.repos import Executable
from tests.support.resolving import DISPUTE, KEEP_BOTH, LIST, says_why, together


def test_a_pull_request_is_resolved_and_pushed_with_no_checkout(action, project, github):
    _, head, base = project.diverge(*together(LIST, DISPUTE))
    github.open_pull(7)
    run = action.on_pull(7, mode="resolve", push="true", agent=KEEP_BOTH)
    assert (run.code, run.status) == (0, "resolved")
    assert project.origin.git("log", "-1", "--format=%P", "feature") == f"{head} {base}"
    assert action.on_pull(7, mode="resolve", push="true").status == "clean"


def test_a_pull_request_needs_a_place_for_the_result(cli):
    assert "--push" in cli("resolve", "--pr", "7").error["message"]


@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_a_push_during_the_tests_is_never_overwritten(cli, project, github, method):
    project.diverge(*LIST)
    github.open_pull(7)
    theirs = project.push("later", {"later": "x"}, start="feature")
    meanwhile = f"git -C {project.origin} update-ref refs/heads/feature {theirs}"
    report = cli("resolve", "--head", "#7", "--push", "--method", method, "--test", meanwhile)
    assert (report.code, project.origin.sha("feature")) == (1, theirs)
    assert "has moved" in report["reasons"][0]


@pytest.mark.parametrize(
    ("branch", "details", "said"),
    [
        ("mine", {"head_repo": "visitor/shop"}, "fork"),
        ("dependabot/pip/a", {}, "@dependabot rebase"),
        ("renovate/a", {}, "`rebase` label"),
        ("deps/a", {"author": "renovate[bot]"}, "`rebase` label"),
    ],
)
def test_nothing_is_pushed_to_a_fork_or_a_bot_and_no_agent_works_for_it(cli, project, github, branch, details, said):
    project.diverge(*DISPUTE)
    project.push(branch, {}, start="feature")
    github.open_pull(7, branch, **details)
    before = project.origin.git("show-ref")
    report = cli("resolve", "--pr", "7", "--push", "--agent", KEEP_BOTH)
    assert (report.code, report["agentRuns"], project.origin.git("show-ref")) == (1, 0, before)
    assert said in report["reasons"][0]


@pytest.mark.parametrize("flags", [("--dry-run", "--agent", KEEP_BOTH), ("--prepare", "fix")])
def test_no_agent_gets_a_forks_pull_request_and_none_of_its_code_runs(cli, project, github, tmp_path, flags):
    config = {".merge-gate.toml": f'[conflicts]\nregenerate = {{ "out" = "touch {tmp_path}/ran" }}\n', "out": "a\n"}
    project.diverge(*together(DISPUTE, (config, {"out": "b\n"}, {"out": "c\n"})))
    github.open_pull(7, head_repo="visitor/shop")
    report = cli("resolve", "--pr", "7", *flags)
    assert (report.code, report["agentRuns"], (tmp_path / "ran").exists()) == (1, 0, False)
    assert "fork" in report["reasons"][-1]


def test_a_refused_push_of_a_workflow_names_the_permission(cli, project):
    project.diverge(*together(LIST, ({}, {}, {".github/workflows/ci.yml": "on: push\n"})))
    refusal = "refusing to allow a GitHub App to create or update workflow"
    project.origin.write({"hooks/pre-receive": Executable(f"#!/bin/sh\necho {refusal}\nexit 1\n")})
    report = cli("resolve", "-C", project.author, "--head", "feature", "--push")
    assert report.code == 1
    assert "`workflows` permission" in report["reasons"][0]


def test_failed_ci_is_repaired_only_by_a_change_to_a_file(cli, project, github):
    project.diverge({"a": "1\n"}, {"b": "1\n"}, {"c": "1\n"})
    github.open_pull(7)
    github.fail_job(7, "unit", "FAILED test_total")
    head = project.origin.sha("feature")
    refused = cli("resolve", "--pr", 7, "--push", "--agent", says_why("b"))
    assert "CI would fail again" in refused["reasons"][0]
    assert project.origin.sha("feature") == head
    assert cli("resolve", "--pr", 7, "--push", "--agent", "grep -q test_total && echo 2 >> b")["status"] == "resolved"
