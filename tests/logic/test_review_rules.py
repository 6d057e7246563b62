"""With a token that may bypass the base's rules, we enforce them."""

import pytest

from merge_gate.landing.assess.pulls import ReadinessReader
from merge_gate.landing.reasons import Cause
from tests.support.days import PullDay, change, listed, plain, statuses
from tests.support.readiness import causes, readiness_of
from tests.support.server import Reply

STALE, LAST_PUSH = {"dismiss_stale_reviews_on_push": True}, {"require_last_push_approval": True}
OWNERS, THREADS = {"require_code_owner_review": True}, {"required_review_thread_resolution": True}


@pytest.fixture
def day(cli, project, github, tmp_path):
    """GitHub takes any merge, and does not show whether the rules are met."""
    day = PullDay(cli, project, github, tmp_path)
    github.bypass[1] = "always"
    day.open(listed("a"), merge_state="unknown")
    return day


def readiness():
    return readiness_of(ReadinessReader.in_full)[0]


@pytest.mark.parametrize("rule", [STALE, LAST_PUSH])
def test_the_authors_later_commit_outdates_an_approval(day, github, rule):
    github.require_approvals(**rule)
    github.add_review(1, "ada", "APPROVED")
    day.project.push("agent/1", plain("b"))
    github.pulls[1].review_decision = "APPROVED"
    assert change(day.land(), "#1")["waitsFor"] == "an approval of the new head"
    github.add_review(1, "ada", "APPROVED")
    assert statuses(day.land()) == {"#1": "landed"}


@pytest.mark.parametrize("landed", [plain("news"), listed("news")], ids=["an update", "a rule's work"])
def test_an_approval_from_before_our_own_work_still_stands(day, github, landed):
    github.require_approvals(**STALE, **LAST_PUSH)
    github.require_checks("test", strict=True)
    github.add_review(1, "ada", "APPROVED")
    github.pulls[1].review_decision = "APPROVED"
    day.project.land(landed)
    assert day.writes_of()[1] == ["agent/1"]
    day.pass_checks()
    assert statuses(day.land()) == {"#1": "landed"}


def test_whoever_pushed_last_cannot_approve_that_push(day, github):
    github.require_approvals(0, **LAST_PUSH)
    assert causes(readiness()) == [Cause.APPROVALS_MISSING]
    github.inject("activity", Reply(200, [{"after": github.pulls[1].head_sha, "actor": {"login": "ada"}}]))
    github.add_review(1, "ada", "APPROVED")
    assert causes(readiness()) == [Cause.APPROVAL_OUTDATED]
    github.add_review(1, "grace", "APPROVED")
    assert causes(readiness()) == []


def test_a_review_by_the_author_or_by_someone_who_cannot_write_counts_for_nothing(day, github):
    github.require_approvals()
    github.pulls[1].review_decision = "APPROVED"
    github.readers = {"rex", "rita"}
    github.add_review(1, "agent", "APPROVED")
    github.add_review(1, "rex", "APPROVED")
    github.add_review(1, "rita", "CHANGES_REQUESTED")
    assert causes(readiness()) == [Cause.APPROVALS_MISSING]
    github.add_review(1, "reviewer[bot]", "APPROVED", association="NONE")
    github.pulls[1].reviews[-1]["user"]["type"] = "Bot"
    assert causes(readiness()) == []


def test_it_waits_for_a_code_owner_and_for_its_conversations(day, github):
    github.require_approvals(0, **OWNERS, **THREADS)
    pull = github.pulls[1]
    pull.awaits_code_owner, pull.open_threads = True, 1
    waiting = change(day.land(), "#1")
    assert (waiting["status"], waiting["mustAct"]) == ("waiting", "maintainer")
    assert "code owner" in waiting["reasons"][0] and "conversation" in waiting["reasons"][1]
    pull.awaits_code_owner, pull.open_threads = False, 0
    assert statuses(day.land()) == {"#1": "landed"}


@pytest.mark.parametrize(
    "rule",
    [
        {"type": "pull_request", "parameters": OWNERS},
        {"type": "pull_request", "parameters": THREADS},
        {"type": "required_deployments"},
    ],
)
def test_a_rule_that_we_cannot_judge_is_waited_for_only_if_github_would_not_enforce_it(day, github, rule):
    github.omitted_fields = ["reviewDecision", "reviewThreads"]
    github.rules.append(rule)
    assert causes(readiness()) == [Cause.RULE_UNMET]
    github.pulls[1].merge_state = "clean"
    assert (causes(readiness()), bool(readiness().unjudged_rule)) == ([], True)
    github.pulls[1].merge_state = "unknown"
    for mode in ("never", None):
        github.bypass[1] = mode
        assert causes(readiness()) == []


def test_one_that_is_behind_is_updated_first(day, github):
    github.rules.append({"type": "required_deployments"})
    github.require_checks("test", strict=True)
    day.project.land(plain("news"))
    assert day.writes_of()[1] == ["agent/1"]
    day.pass_checks()
    assert "required_deployments" in change(day.land(), "#1")["reasons"][0]


def test_an_unsigned_commit_is_refused_unless_github_shows_the_rule_as_met(day, github):
    github.rules.append({"type": "required_signatures"})
    assert causes(readiness()) == [Cause.REFUSED]
    github.pulls[1].merge_state = "clean"
    assert (causes(readiness()), bool(readiness().unjudged_rule)) == ([], True)


def test_signed_commits_meet_the_rule(day, github):
    github.rules.append({"type": "required_signatures"})
    github.sign("agent/1")
    assert (causes(readiness()), readiness().unjudged_rule) == ([], None)


def test_no_decision_means_no_owner_only_where_there_are_none(day, github, monkeypatch):
    github.require_approvals(0, **OWNERS)
    monkeypatch.setattr(github, "review_decision", lambda pull: None)
    assert (causes(readiness()), readiness().unjudged_rule) == ([], None)
    day.project.land({".github/CODEOWNERS": "* @ada\n"})
    assert "code owner" in readiness().unjudged_rule


@pytest.mark.parametrize(
    ("facts", "may_join"), [({}, True), ({"open_threads": 1}, False), ({"review_decision": "APPROVED"}, False)]
)
def test_protection_that_we_cannot_read_keeps_a_reviewed_one_out_of_a_batch(day, github, facts, may_join):
    github.protection["main"] = {}
    vars(github.pulls[1]).update(facts)
    assert (causes(readiness()), not readiness().unjudged_rule) == ([], may_join)
