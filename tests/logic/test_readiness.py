"""The decision whether a pull request is ready, from facts alone."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from merge_gate.landing.assess.facts import PullFacts
from merge_gate.landing.assess.policy import demands_of
from merge_gate.landing.assess.readiness import judge_readiness
from merge_gate.landing.ci.jobs import JobRole, parse_jobs
from merge_gate.landing.ci.results import OwnRun
from merge_gate.landing.reasons import Cause, Need, deciding
from merge_gate.model.config import parse_config
from merge_gate.model.github import BaseRules, CiResult, CiRuns, Pull, RequiredCheck, Review, WorkflowRun
from merge_gate.model.inputs import LandingInput
from tests.support.action import ROOT

PULL = Pull(7, "A change", "main", "feature", "a" * 40, "acme/shop", False, True, False, frozenset())
FAILED, UNFINISHED = (Need.ACT, Cause.CHECK_FAILED), (Need.WAIT, Cause.CHECK_UNFINISHED)
MISSING, TIMED_OUT = (Need.WAIT, Cause.CHECK_MISSING), (Need.ACT, Cause.CHECK_TIMED_OUT)


def day(number):
    return datetime(2026, 1, number, tzinfo=UTC)


def ran(*rows):
    """Each row is one workflow run: its job or None, its outcome, then its event and its workflow."""
    results, workflows = [], []
    for serial, row in enumerate(rows, 1):
        name, ended, event, workflow = row + ("pull_request", "ci")[len(row) - 2 :]
        outcome = ended.replace("cancelled", "failed")
        path = f".github/workflows/{workflow}.yml"
        run = WorkflowRun(serial, hash(workflow), workflow, event, outcome, serial, path, began_at=day(serial))
        workflows.append(run)
        if name:
            result = CiResult(name, serial, outcome, app_id=1, workflow=run, started_at=day(serial))
            results.append(replace(result, is_running=outcome == "pending", was_cancelled=ended == "cancelled"))
    return CiRuns(tuple(results), tuple(workflows))


def judge(*rows, flags=None, config="", pull=PULL, **facts):
    settings, faults = parse_config(f"[land]\n{config}".encode())
    assert not faults
    demands = demands_of(LandingInput(**flags or {}), settings.land)
    return judge_readiness(
        PullFacts(pull, **{"ci": ran(*rows), "holds_base_tip": True, "now": day(1), **facts}), demands
    )


def need_of(readiness):
    return deciding(readiness.reasons).need if readiness.reasons else None


def kinds(readiness):
    return [(reason.need, reason.cause) for reason in readiness.reasons]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("test", "failed"), ("test", "passed")], []),
        ([("test", "failed"), ("test", "passed", "push")], [FAILED]),
        ([("test", "failed"), ("test", "passed", "pull_request", "other")], [FAILED]),
        ([("test", "failed"), ("test", "skipped")], [FAILED]),
        ([("test", "failed"), ("test", "pending")], [UNFINISHED]),
        ([("test", "failed"), (None, "pending")], [UNFINISHED, UNFINISHED]),
        ([("lint", "passed"), (None, "pending", "push")], [UNFINISHED]),
        ([("lint", "passed"), (None, "failed", "push")], [FAILED]),
        ([(None, "failed"), (None, "skipped")], [FAILED]),
        ([(None, "failed"), ("test", "passed")], []),
        ([("test (${{ matrix.os }})", "cancelled"), ("test (linux)", "passed")], []),
        ([("test (${{ matrix.os }})", "cancelled"), ("test (linux)", "pending")], [UNFINISHED]),
        ([("test (${{ matrix.os }})", "cancelled"), ("test (linux)", "passed", "push")], [FAILED]),
        ([("test (${{ matrix.os }})", "cancelled"), ("test", "skipped")], [FAILED]),
        ([("test", "cancelled"), ("test", "skipped"), ("lint", "passed")], [FAILED]),
        ([("test (linux)", "failed"), ("test", "skipped"), ("lint", "passed")], [FAILED]),
        ([("test", "passed"), ("test", "cancelled")], [FAILED]),
    ],
)
def test_which_run_stands(rows, expected):
    assert kinds(judge(*rows)) == expected


@pytest.mark.parametrize(
    ("flags", "config", "expected"),
    [
        ({"require_check": "TEST*"}, "", []),
        ({"require_check": "test (3.11, linux), ci / docs*"}, "", [(Need.ACT, Cause.CHECK_SKIPPED)]),
        ({"require_check": "e2e"}, "", [MISSING]),
        ({}, 'require-checks = "e2e"', [MISSING]),
        ({"require_check": "test*"}, 'require-checks = ["e2e"]', []),
        ({"ignore_check": "e2e"}, 'require-checks = ["e2e"]', []),
        ({"require_check": "e2e"}, 'ignore-checks = ["e2e"]', [MISSING]),
    ],
)
def test_checks_that_the_user_requires(flags, config, expected):
    rows = [("test (3.11, linux)", "passed"), ("docs", "skipped")]
    assert kinds(judge(*rows, flags=flags, config=config)) == expected


@pytest.mark.parametrize(
    ("required", "expected"),
    [(("test",), []), (("test", 1), []), (("test", 2), [MISSING]), (("docs",), []), (("tes*",), [MISSING])],
)
def test_checks_that_the_base_requires(required, expected):
    rules = BaseRules((RequiredCheck(*required),))
    assert kinds(judge(("test", "passed"), ("docs", "skipped"), rules=rules)) == expected


def test_an_ignored_check_counts_for_nothing():
    rows = [("coverage", "failed"), ("coverage [all]", "passed"), (None, "pending", "push", "nightly")]
    readiness = judge(*rows, config='ignore-checks = ["coverage", "coverage [all]", "nightly"]')
    assert (readiness.reasons, readiness.green) == ((), ())


@pytest.mark.parametrize("holds_base_tip", [True, False])
def test_freshness(holds_base_tip):
    readiness = judge(("test", "passed"), config="require-fresh = true", holds_base_tip=holds_base_tip)
    assert (bool(readiness.green), not readiness.stale) == (holds_base_tip, holds_base_tip)
    strict = BaseRules((RequiredCheck("test"),), is_strict=True)
    behind = [] if holds_base_tip else [(Need.ACT, Cause.BEHIND)]
    assert kinds(judge(("test", "passed"), rules=strict, holds_base_tip=holds_base_tip)) == behind


@pytest.mark.parametrize(
    ("job", "workflow", "flags", "is_green"),
    [
        ("Label by size", "triage", {}, False),
        ("latest", "deploy-circle", {}, False),
        ("lint", "style", {}, False),
        ("lint", "style", {"require_check": "lint"}, True),
        ("py3.11", "CI", {}, True),
        ("UnitTests", "main", {}, True),
        ("pytest (3.11)", "main", {}, True),
        ("build_linux", "main", {}, True),
    ],
)
def test_a_check_stands_in_for_a_test_only_if_it_is_named_for_that(job, workflow, flags, is_green):
    assert bool(judge((job, "passed", "pull_request", workflow), flags=flags).green) == is_green


@pytest.mark.parametrize(
    ("merge_state", "rows", "expected"),
    [
        ("blocked", [("test", "passed")], [(Need.WAIT, Cause.RULE_UNMET)]),
        ("blocked", [("test", "pending")], [UNFINISHED]),
        ("behind", [("test", "passed")], [(Need.ACT, Cause.BEHIND)]),
        ("unstable", [("test", "passed")], []),
    ],
)
def test_what_github_shows_that_it_will_refuse(merge_state, rows, expected):
    assert kinds(judge(*rows, pull=replace(PULL, merge_state=merge_state), holds_base_tip=False)) == expected


def test_only_a_check_that_ran_since_the_retargeting_is_green():
    assert judge(("old", "passed"), ("new", "passed"), base_changed_at=day(2)).green == ("new",)


@pytest.mark.parametrize(
    ("label", "config", "holds"),
    [
        ("Do Not Merge", "", True),
        ("do-not-merge/work-in-progress", "", True),
        ("wipe-cache", "", False),
        ("hold", "hold-labels = []", False),
        ("status/blocked", 'hold-labels = "Status/Blocked"', True),
        ("status/ready", 'hold-labels = "Status/Blocked"', False),
    ],
)
def test_hold_labels(label, config, holds):
    readiness = judge(pull=replace(PULL, labels=frozenset([label])), config=config)
    assert need_of(readiness) is (Need.SKIP if holds else None)


@pytest.mark.parametrize(
    ("reviews", "need"),
    [
        ([("a", "APPROVED"), ("a", "COMMENTED")], None),
        ([("a", "CHANGES_REQUESTED"), ("a", "APPROVED")], None),
        ([("a", "CHANGES_REQUESTED"), ("a", "COMMENTED"), ("b", "APPROVED")], Need.ACT),
        ([("a", "CHANGES_REQUESTED")], Need.ACT),
        ([("a", "APPROVED"), ("a", "DISMISSED")], Need.WAIT),
        ([("visitor", "APPROVED", True)], Need.WAIT),
    ],
)
def test_reviews(reviews, need):
    readiness = judge(reviews=[Review(*each) for each in reviews], rules=BaseRules(required_approvals=1))
    assert need_of(readiness) is need


@pytest.mark.parametrize(
    ("steps", "role"),
    [
        ("[{uses: actions/checkout@v7}, {uses: acme/merge-gate@v2}]", JobRole.JUDGES),
        ("[{uses: acme/merge-gate@v2, with: {mode: validate}}]", JobRole.VALIDATES),
        ("[{run: pipx install merge-gate}, {run: 'merge-gate land --test \"a && b\"'}]", JobRole.JUDGES),
        ("[{run: make test && merge-gate land}]", JobRole.OTHER),
        ("[{run: pytest}, {uses: acme/merge-gate@v2}]", JobRole.OTHER),
        ("[{uses: actions/checkout@v7}]", JobRole.OTHER),
        ("7", JobRole.OTHER),
    ],
)
def test_a_job_that_only_runs_merge_gate(steps, role):
    jobs = parse_jobs(".github/workflows/ci.yml", f"jobs: {{gate: {{steps: {steps}}}}}".encode())
    assert bool(judge(("gate (1)", "passed"), jobs=jobs).green) == (role is JobRole.OTHER)
    assert kinds(judge(("gate", "failed"), jobs=jobs)) == ([] if role is JobRole.JUDGES else [FAILED])
    assert kinds(judge(("gate", "failed", "push", "other"), jobs=jobs)) == [FAILED]


@pytest.mark.parametrize("recipe", ["land", "required-check", "validate-on-runner"])
def test_our_recipes_are_known_as_ours(recipe):
    (job,) = parse_jobs("x.yml", (ROOT / f"docs/recipes/{recipe}.yml").read_bytes())
    assert job.role is not JobRole.OTHER


@pytest.mark.parametrize("content", [b"jobs: [", b"\xff\xfe\0", b"- a", b"jobs: {a: 1, a: 2}"])
def test_a_broken_workflow_file_defines_no_job(content):
    assert parse_jobs("x.yml", content) == ()


@pytest.mark.parametrize(("workflow", "expected"), [("ci", []), ("other", [FAILED])])
def test_our_own_earlier_refusal(workflow, expected):
    assert kinds(judge(("land", "failed"), own_run=OwnRun("900", "land", workflow))) == expected


def test_a_job_that_also_tests_answers_for_its_run_on_another_event():
    jobs = parse_jobs(".github/workflows/ci.yml", b"jobs: {all: {steps: [{run: pytest}, {run: merge-gate land}]}}")
    for event, expected in [("pull_request", []), ("push", [FAILED])]:
        assert kinds(judge(("all", "failed", event), ("all", "pending"), jobs=jobs, own_run=OwnRun("2"))) == expected


def test_another_apps_check_is_not_ours_whatever_its_name():
    ci = CiRuns((CiResult("land", 1, "failed", app_id=2),))
    assert kinds(judge(ci=ci, own_run=OwnRun("900", "land"))) == [FAILED]


def attempt_again(name, ended, outcome):
    """A job of a run's first attempt, whose second began on the third day."""
    ci = ran((name, ended))
    run = replace(ci.workflows[0], outcome=outcome, attempt=2, began_at=day(3))
    return CiRuns((replace(ci.results[0], workflow=run, began_at=day(1)),), (run,))


def test_a_later_attempt_replaces_a_cancelled_job_and_starts_the_time_afresh():
    assert kinds(judge(ci=attempt_again("test (${{ matrix.os }})", "cancelled", "passed"))) == []
    assert set(kinds(judge(ci=attempt_again("test", "failed", "pending"), now=day(3)))) == {UNFINISHED}
    assert set(kinds(judge(ci=attempt_again("test", "failed", "pending"), now=day(4)))) == {TIMED_OUT}


def test_the_runs_that_failed_and_the_checks_that_were_skipped():
    rows = [("test", "failed"), (None, "failed", "push"), ("cover", "failed", "push", "cover")]
    rows += [("docs", "skipped", "push", "docs"), ("cover more", "skipped", "push", "more")]
    readiness = judge(*rows, config='ignore-checks = "cover*"')
    assert ([run.id for run in readiness.failed_runs], readiness.skipped) == ([1, 2], ("docs",))
    assert judge(("test (${{ matrix.os }})", "skipped"), ("test (linux)", "passed")).skipped == ()


@pytest.mark.parametrize("job", ["test", None])
@pytest.mark.parametrize(
    ("minutes", "config", "expected"),
    [
        (119, "", [UNFINISHED]),
        (120, "", [TIMED_OUT]),
        (120, "check-timeout = 121", [UNFINISHED]),
        (120, 'ignore-checks = ["test", "ci"]', []),
    ],
)
def test_a_check_or_a_workflow_that_does_not_end(job, minutes, config, expected):
    assert kinds(judge((job, "pending"), now=day(1) + timedelta(minutes=minutes), config=config)) == expected


def test_a_check_that_timed_out_is_named_with_the_way_out_and_holds_no_turn():
    readiness = judge(("test", "passed"), ("preview", "pending", "push"), now=day(3))
    (reason,) = readiness.reasons
    assert all(word in reason.text for word in ("preview", "120 minutes", "rerun", "--ignore-check"))
    assert not readiness.waits_only_for_checks(holds_base_tip=True, was_updated=True)
    assert not readiness.is_ci_green


@pytest.mark.parametrize(
    ("rows", "facts", "expected"),
    [
        ([], {"pushed_at": day(1)}, [TIMED_OUT]),
        ([], {"pushed_at": day(2)}, [MISSING]),
        ([], {"pushed_at": day(1), "pull": replace(PULL, created_at=day(2))}, [MISSING]),
        ([], {"pushed_at": day(1), "needs_resolving": True}, [MISSING]),
        ([], {"pushed_at": day(1), "holds_base_tip": False}, [(Need.ACT, Cause.BEHIND), MISSING]),
        ([], {}, [MISSING]),
        ([("lint", "passed")], {"pushed_at": day(2)}, [TIMED_OUT]),
        ([("lint", "passed"), ("lint", "passed")], {"pushed_at": day(1)}, [MISSING]),
        ([("lint", "failed")], {}, [FAILED, MISSING]),
    ],
)
def test_a_required_check_that_does_not_start(rows, facts, expected):
    rules = BaseRules((RequiredCheck("test"),), is_strict=True)
    assert kinds(judge(*rows, rules=rules, now=day(2), **facts)) == expected
