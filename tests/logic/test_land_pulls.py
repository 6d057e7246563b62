"""land --pr: the facts as GitHub serves them, the method, the merge itself, and stacks."""

import pytest

from tests.support.github import FORBIDDEN, NOT_FOUND, FakePull
from tests.support.server import Reply

TESTED = ("--test", "true")
UNMERGEABLE = Reply(405, {"message": "Pull Request is not mergeable"})


@pytest.fixture
def pull(project, github):
    project.diverge({"f": "x"}, {"mine": "x"}, {"theirs": "x"})
    return github.open_pull(7)


@pytest.fixture
def land(cli, pull):
    return lambda *flags, pr=7: cli("land", "--pr", pr, *flags)


@pytest.fixture
def child(project, github, pull):
    project.push("child", {"child": "x"}, start="feature")
    return github.open_pull(8, "child", base="feature")


def said(report):
    return " ".join(report["reasons"])


def merges(github):
    return [call.json for call in github.api_calls if call.method == "PUT"]


def test_every_reason_is_given_at_once(land, github):
    github.fail_twice(7, "test")
    github.add_check(7, "test", "skipped")
    github.add_run(7, "action_required", run=2, workflow=2)
    github.add_run(7, None, "queued", run=3, workflow=3)
    github.add_review(7, "reviewer", "CHANGES_REQUESTED")
    github.add_review(7, "visitor", "APPROVED", association="NONE")
    github.require_checks("e2e", strict=True)
    github.rules.append({"type": "pull_request", "parameters": {"required_approving_review_count": 1}})
    github.protection["main"] = {"required_status_checks": {"contexts": ["audit"]}}
    assert land(*TESTED, "--require-check", "lint")["reasons"] == [
        "Checks have failed: test.",
        "Workflows await a maintainer's approval: Workflow 2.",
        "Workflows have not finished: Workflow 3.",
        "Changes were requested by: reviewer.",
        "main requires 1 approving review; it has 0.",
    ]


def test_checks_that_have_not_started_are_waited_for_once_it_is_up_to_date(land, project, github):
    github.require_checks("e2e", strict=True)
    github.protection["main"] = {"required_status_checks": {"contexts": ["audit"]}}
    assert "It was brought up to date" in said(land(*TESTED, "--require-check", "lint"))
    report = land(*TESTED, "--require-check", "lint")
    assert (report.code, report["status"]) == (1, "waiting")
    assert report["reasons"] == ["Required checks have not started: audit, e2e, lint."]


def test_an_admins_token_does_not_get_around_protection(land, github):
    github.is_admin = True
    github.protection["main"] = {"required_pull_request_reviews": {"required_approving_review_count": 2}}
    assert "2 approving reviews" in said(land(*TESTED))


def test_a_conflict_gets_its_directive_although_no_check_has_started(land, project, github):
    project.land({"mine": "another"})
    github.require_checks("test")
    assert "MERGE CONFLICT" in land()["taskDirective"]


@pytest.mark.parametrize(
    ("path", "reply", "permission"),
    [
        ("check-runs", FORBIDDEN, "checks: read"),
        ("check-runs", NOT_FOUND, "checks: read"),
        ("actions/runs", FORBIDDEN, "actions: read"),
        ("statuses", FORBIDDEN, "statuses: read"),
        ("rules", FORBIDDEN, "metadata: read"),
    ],
)
def test_facts_that_cannot_be_read_are_not_absent(land, github, path, reply, permission):
    github.add_check(7, "test", "failure")
    github.inject(path, reply)
    report = land(*TESTED)
    assert (report.code, permission in report.error["suggestion"]) == (2, True)


@pytest.mark.parametrize("reply", [NOT_FOUND, Reply(403, {"message": "Upgrade to GitHub Pro to enable this."})])
def test_a_repository_that_cannot_have_rules(land, github, reply):
    github.inject("/rules/", reply)
    github.inject("/branches/|/events|/api/.*/shop$", NOT_FOUND)
    github.add_check(7, "test", "success")
    assert land("--no-require-fresh")["status"] == "landed"


def test_the_workflow_file_says_which_job_is_ours(land, project, github):
    project.land({".github/workflows/1.yml": "jobs: {gate: {name: Gate, steps: [{uses: acme/merge-gate@v2}]}}"})
    github.add_check(7, "Gate", "success")
    assert "no check is green" in said(land())
    github.add_check(7, "Gate", "failure", run=2)
    assert land(*TESTED)["status"] == "landed"


def test_a_check_on_a_head_that_is_behind(land, project, github):
    github.add_check(7, "test", "success")
    assert "may be stale" in land("--no-require-fresh", "--dry-run").stderr
    assert land("--dry-run", *TESTED)["status"] == "ready"
    assert land()["status"] == "waiting"
    assert project.origin.sha("feature^2") == project.origin.sha("main")
    github.add_check(7, "test", "success", run=2)
    report = land()
    assert report["status"] == "landed"
    assert "it rests on test" in report["message"]


def test_a_hold_that_comes_during_the_tests(land, github, pull):
    github.inject("reviews", lambda: pull.labels.append("Hold"), times=1)
    assert ("on hold" in said(land(*TESTED)), pull.state) == (True, "open")


@pytest.mark.parametrize(
    ("flags", "config", "settings", "rule", "method"),
    [
        (["--method", "merge"], "squash", {}, None, "merge"),
        ([], "Rebase", {}, None, "rebase"),
        ([], None, {}, None, "merge"),
        ([], None, {"allow_merge_commit": False, "allow_squash_merge": False}, None, "rebase"),
        ([], None, {}, {"type": "required_linear_history"}, "squash"),
        ([], None, {}, {"type": "pull_request", "parameters": {"allowed_merge_methods": ["rebase"]}}, "rebase"),
    ],
)
def test_the_method(land, project, github, flags, config, settings, rule, method):
    if config:
        project.land({".merge-gate.toml": f'[land]\nmethod = "{config}"\n'})
    github.settings, github.rules = settings, [rule] if rule else []
    assert (land(*TESTED, *flags)["status"], merges(github)[0]["merge_method"]) == ("landed", method)


def test_a_branch_lands_by_the_repositorys_method_too(cli, project, github, pull):
    github.settings["allow_merge_commit"] = False
    assert cli("land", "--head", "feature", *TESTED)["status"] == "landed"
    assert project.origin.git("rev-list", "--merges", "main") == ""


@pytest.mark.parametrize("title", ["A change [skip ci]", "wip"])
def test_a_squash_keeps_credit_and_drops_what_would_skip_ci(land, project, pull, title):
    pull.title = title
    project.author.git("switch", "-q", "feature")
    project.author.git("commit", "--allow-empty", "-m", "Add more [skip ci]", "--author", "Second <2@example.com>")
    project.publish("feature")
    land(*TESTED, "--method", "squash")
    message = project.origin.git("log", "-1", "--format=%B", "main")
    subject = message.partition("\n")[0]
    assert (subject == "A change (#7)", subject.endswith(" (#7)"), "wip" in subject) == (title != "wip", True, False)
    assert ("Co-authored-by: Second <2@example.com>" in message, "skip ci" in message) == (True, False)


@pytest.mark.parametrize(("refusals", "status"), [(3, "landed"), (4, "blocked")])
def test_a_passing_refusal_is_tried_again_with_no_second_test(land, github, tmp_path, refusals, status):
    github.inject("PUT", Reply(405, {"message": "Base branch was modified."}), times=1)
    github.inject("PUT", UNMERGEABLE, times=refusals - 1)
    assert (land("--test", f"mkdir {tmp_path}/only-once")["status"], len(merges(github))) == (status, 4)


def test_it_is_judged_again_before_a_second_try(land, github):
    github.inject("PUT", UNMERGEABLE, times=1)
    github.inject("reviews", lambda: github.add_review(7, "reviewer", "CHANGES_REQUESTED"), skip=2)
    assert ("Changes were requested" in said(land(*TESTED)), len(merges(github))) == (True, 1)


@pytest.mark.parametrize("is_shown", [True, False])
def test_a_native_stack(land, github, pull, is_shown):
    if is_shown:
        pull.is_in_native_stack = True
    github.inject("PUT", Reply(403, {"message": "Merging stacked PRs via this endpoint is not supported"}))
    report = land(*TESTED)
    assert (report.code, "own stacks" in said(report), bool(merges(github))) == (1, True, not is_shown)


def test_the_child_of_a_landed_parent(land, project, github, child):
    github.add_check(8, "test", "success")
    github.merge(7, "squash")
    report = land("--dry-run", *TESTED, pr=8)
    assert (report["baseSha"], github.writes) == (project.origin.sha("main"), [])
    assert "has landed on main" in said(land("--base", "feature", *TESTED, pr=8))
    for _ in range(2):  # its check ran before it was retargeted, so it gets a new head, and waits for another
        assert (land(pr=8)["status"], child.base) == ("waiting", "main")
    github.add_check(8, "test", "success", run=2)
    assert land(pr=8)["mergedSha"] == project.origin.sha("main")


def test_a_grandchild_follows_both_parents_past_a_deleted_branch(land, project, github, child):
    project.push("grandchild", {"grandchild": "x"}, start="child")
    grandchild = github.open_pull(9, "grandchild", base="child")
    github.merge(8)
    github.follow_branch("feature")
    github.merge(7)
    project.origin.git("branch", "-D", "child")
    assert (land(*TESTED, pr=9)["status"], grandchild.base) == ("landed", "main")


@pytest.mark.parametrize("why", ["open", "moved", "long-lived"])
def test_a_base_that_is_still_in_use(land, project, github, child, why):
    if why != "open":
        github.merge(7)
    if why == "moved":
        project.push("feature", {"later": "x"})
    if why == "long-lived":
        project.author.git("switch", "-q", "main")
        project.author.git("pull", "-q", "origin", "main")
        project.land({".merge-gate.toml": '[cleanup]\nkeep = "feat*"\n'})
    if why == "open":
        assert "It builds on #7" in said(land(*TESTED, pr=8))
    flags = ["--base", "feature"] if why == "open" else []
    assert (land(*TESTED, *flags, pr=8)["status"], child.base) == ("landed", "feature")


@pytest.mark.parametrize("may_retarget", [True, False])
def test_a_branch_goes_only_once_its_children_are_retargeted(land, project, github, child, may_retarget):
    if not may_retarget:
        github.inject("PATCH", FORBIDDEN)
    assert land(*TESTED, "--delete-branch")["status"] == "landed"
    expected = ("main", "") if may_retarget else ("feature", "feature")
    assert (child.base, project.origin.git("branch", "--list", "feature")) == expected


def test_a_child_is_found_among_more_pull_requests_than_a_page_holds(land, github, child):
    github.pulls |= {number: FakePull(number, f"b{number}", "main", child.head_sha) for number in range(100, 200)}
    assert "Retargeted PR #8 to main." in land(*TESTED, "--delete-branch")["actions"]


def test_a_landing_with_every_step_takes_at_most_20_calls(land, project, github, pull):
    pull.labels.append("ready")
    github.protection["main"] = {}
    github.add_check(7, "test", "success")
    assert len(land("--delete-branch", "--label", "ready", "--no-require-fresh")["actions"]) == 2
    assert len(github.api_calls) <= 20
