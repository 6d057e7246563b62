"""The loopback GitHub refuses what GitHub's description says that it refuses. Other tests lean on that."""

import pytest

from tests.support.days import START, plain

CLASSIC_CHECKS = {"required_status_checks": {"contexts": ["test"], "strict": True}}


@pytest.fixture
def pull(project, github):
    project.start(START)
    project.push("feature", plain("a"))
    return github.open_pull(7)


def push(github, *refspecs):
    """What the server said, if it refused."""
    url = github.url.replace("//", f"//x-access-token:{github.token}@")
    done = github.project.author.run("push", f"{url}/acme/shop", *refspecs)
    return done.stderr.decode() if done.returncode else ""


def merge(github, method="merge"):
    reply = github.call("PUT", "pulls/7/merge", sha=github.pulls[7].head_sha, merge_method=method)
    return "" if reply.ok else reply.json()["message"]


@pytest.mark.parametrize("is_classic", [False, True])
def test_required_checks_bar_a_push_and_a_merge(github, pull, is_classic):
    if is_classic:
        github.protection["main"] = CLASSIC_CHECKS
    else:
        github.require_checks("test", strict=True)
    assert "is expected" in push(github, "feature:main")
    assert "is expected" in merge(github)
    assert github.merge_state(pull) == "blocked"
    github.add_check(7, "test", "skipped")
    assert github.merge_state(pull) == "clean"
    assert push(github, "--atomic", ":feature", "feature:main") == ""
    assert (pull.state, pull.merge_sha) == ("closed", pull.head_sha)


def test_a_branch_that_is_behind_is_updated_by_a_signed_commit(project, github, pull):
    github.protection["main"] = CLASSIC_CHECKS
    github.add_check(7, "test", "success")
    project.land(plain("b"))
    assert github.merge_state(pull) == "behind"
    assert "not up to date" in merge(github)
    assert github.call("PUT", "pulls/7/update-branch", expected_head_sha="0" * 40).status_code == 422
    assert github.call("PUT", "pulls/7/update-branch", expected_head_sha=pull.head_sha).status_code == 202
    assert github.is_signed(pull.head_sha)
    assert github.merge_state(pull) == "blocked"


@pytest.mark.parametrize(("bypass", "may_push"), [("pull_requests_only", False), ("always", True)])
def test_approvals_and_who_may_bypass_them(project, github, pull, bypass, may_push):
    github.require_approvals()
    assert "through a pull request" in push(github, "feature:main")
    assert "approving review" in merge(github)
    github.bypass[1] = bypass
    project.push("other", plain("b"), start="main")
    assert (push(github, "other:main") == "") == may_push
    assert merge(github) == ""


def test_signatures_and_linear_history(github, pull):
    github.rules += [{"type": "required_signatures"}, {"type": "required_linear_history"}]
    assert "signatures" in push(github, "feature:main")
    assert "signatures" in merge(github, "squash")
    github.sign("feature")
    assert "not allowed" in merge(github)
    assert merge(github, "squash") == ""


def test_a_pull_request_is_merged_through_another_and_closed_with_its_branch(project, github, pull):
    project.push("other", plain("b"), start="main")
    project.author.git("merge", "-q", "feature")
    project.publish("other")
    project.push("third", plain("c"), start="main")
    for branch in ("other", "third"):
        assert github.call("POST", "pulls", title="More", head=branch, base="main").status_code == 201
    assert github.call("POST", "pulls", title="Again", head="other", base="main").status_code == 422
    github.merge(8)
    assert pull.merge_sha == github.tip("main")
    assert push(github, ":third") == ""
    assert (github.pulls[9].state, github.pulls[9].merge_sha) == ("closed", None)


def test_only_a_run_that_has_failed_is_run_again(github, pull):
    github.add_check(7, "test", "failure")
    assert github.call("POST", "actions/runs/1/rerun-failed-jobs").status_code == 201
    assert github.call("POST", "actions/runs/1/rerun-failed-jobs").status_code == 403
    run = github.call("GET", "actions/runs/1").json()
    assert (run["run_attempt"], run["status"]) == (2, "queued")
