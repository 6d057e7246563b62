"""Each pull request that has opted in is told what it waits for, and a person is called for what only one can clear."""

import re
from datetime import timedelta

import pytest

from merge_gate.landing.change import Held
from merge_gate.landing.change import Testing as BeingTested
from merge_gate.landing.reasons import Cause, Need, Reason
from merge_gate.landing.tell import tell
from merge_gate.model.clock import now
from tests.support.repos import lines
from tests.support.resolving import PAGE
from tests.support.server import Reply

WAKING = ("--dispatch-event", "fix", "--wake", "next", "--wake-timeout", "60")
TELLING = ("--comment", "--label", "merge-conflict", "--commit-status")


class Shop:
    def __init__(self, cli, project, github):
        self._cli, self.project, self.github = cli, project, github
        project.start({"app.txt": lines(), "other.txt": lines(), "README.md": PAGE("")})

    def propose(self, number, files=None, ci="success", by="ada", branch=None, **details):
        branch = branch or f"work-{number}"
        self.project.push(branch, files or {f"part-{number}.txt": "new\n"}, start="main")
        self.github.open_pull(number, branch, **details)
        self.github.label(number, "automerge", by=by)
        if ci == "running":
            self.github.add_check(number, "test", status="in_progress")
        elif ci:
            self.github.add_check(number, "test", ci)

    def land(self, *flags, waking=WAKING):
        report = self._cli("land", "--all", "--only-label", "automerge", *TELLING, *waking, *flags)
        return {change["pullRequestNumber"]: change for change in report["changes"]}

    def writes_of_a_run(self, *flags):
        before = len(self.github.writes)
        self.land(*flags)
        return [str(write) for write in self.github.writes[before:]]

    def shown(self, number):
        """Our one comment, as a person sees it."""
        (body,) = (body for body in self.github.bodies(number) if body.startswith("<!-- merge-gate {"))
        return re.sub(r"(?s)<!--.*?-->|\u200b|\\", "", body.partition("<details><summary>Report")[0])

    def calls(self, number):
        return [body for body in self.github.bodies(number) if "needs a person" in body]

    def labels(self, number):
        return [label["name"] for label in self.github.pull_json(number)["labels"]]

    @property
    def woken(self):
        return [each["client_payload"]["pullRequestNumber"] for each in self.github.dispatches]


@pytest.fixture
def shop(cli, project, github):
    return Shop(cli, project, github)


@pytest.fixture
def ends_as(monkeypatch):
    """Gives changes the states in which the landing leaves them, by number."""
    states = {}

    def tell_with_states(run):
        for number, state in states.items():
            run.changes[f"#{number}"].state = state
        tell(run)

    monkeypatch.setattr("merge_gate.landing.pipeline.tell", tell_with_states)
    return states


IN_A_BATCH = BeingTested([Reason(Need.WAIT, Cause.IN_A_BATCH, "It is in the batch #30.", ("#30",))])


def timed_out(minutes):
    return Held([Reason(Need.ACT, Cause.CHECK_TIMED_OUT, f"test has not ended in {minutes} minutes.", ("test",))])


def test_each_is_told_what_it_waits_for_and_who_must_act(shop, github):
    github.require_approvals()
    shop.propose(1, ci="running")
    github.add_review(1, "grace", "APPROVED")
    shop.propose(2, ci="running")
    shop.propose(3, draft=True)
    shop.propose(4)
    github.label(4, "do-not-merge")
    shop.project.push("not-yet", {"not-yet.txt": "new\n"}, start="main")
    github.open_pull(5, "not-yet")
    shop.land()
    assert "It waits for its checks (test). Nobody needs to act." in shop.shown(1)
    assert "It waits for a review. A maintainer must act." in shop.shown(2)
    assert "It waits for being marked ready. Its author must act." in shop.shown(3)
    assert "It waits for the removal of the label do-not-merge. A maintainer must act." in shop.shown(4)
    assert [len(github.bodies(number)) for number in range(1, 6)] == [1, 1, 1, 1, 0]
    assert shop.writes_of_a_run() == []


def test_neither_a_new_base_nor_one_finished_check_of_two_is_news(shop, github):
    shop.propose(1, ci="running")
    github.add_check(1, "lint", status="in_progress", run=2, workflow=2)
    shop.land()
    shop.project.push("main", {"news.txt": "x\n"})
    for check in github.check_runs[github.pulls[1].head_sha][1:]:
        check.update(status="completed", conclusion="success")
    assert shop.writes_of_a_run() == []


def test_the_wait_ends_with_the_landing(shop, github):
    shop.propose(1, draft=True)
    shop.land()
    github.pulls[1].draft = False
    assert shop.land()[1]["status"] == "landed"
    assert shop.shown(1).strip() == "### ✅ Landed on `main`"


def test_it_also_ends_when_someone_else_merges_closes_or_opts_out(shop, github):
    for number in (1, 2, 3):
        shop.propose(number, ci="running")
    shop.land()
    github.merge(1)
    github.pulls[2].state = "closed"
    github.pulls[3].labels.remove("automerge")
    shop.land()
    assert [shop.shown(number).strip() for number in (1, 2, 3)] == [
        "### ✅ Landed on `main`",
        "It was closed, so merge-gate will not land it.",
        "It is no longer opted in, so merge-gate will not land it.",
    ]
    assert shop.writes_of_a_run() == []


def test_a_landing_for_another_label_leaves_the_note(shop, cli):
    shop.propose(1, ci="running")
    shop.land()
    cli("land", "--all", "--only-label", "hotfix", "--comment")
    assert "It waits for its checks" in shop.shown(1)


def test_nobody_is_sent_to_a_conflict_that_the_rules_will_settle(shop, github, cli):
    github.require_approvals()
    shop.propose(1, {"README.md": PAGE("- Cron\n")})
    shop.project.push("main", {"README.md": PAGE("- Queue\n")})
    cli("scan", *TELLING)
    assert "git merge" in shop.shown(1)
    shop.land()
    cli("scan", *TELLING, *WAKING)
    assert "git merge" not in shop.shown(1)
    assert "It waits for a review" in shop.shown(1)
    assert (shop.labels(1), shop.woken) == (["automerge"], [])
    assert github.statuses[github.pulls[1].head_sha][-1]["state"] == "success"


def test_nor_to_one_that_a_batch_has_settled(shop, github, ends_as):
    shop.propose(1, {"app.txt": lines(l5="branch")})
    shop.project.push("main", {"app.txt": lines(l5="base")})
    ends_as[1] = IN_A_BATCH
    shop.land()
    assert "It waits for the checks of its batch, #30. Nobody needs to act." in shop.shown(1)
    assert "git merge" not in shop.shown(1)
    assert (shop.labels(1), shop.woken) == (["automerge"], [])


def test_the_culprit_of_a_batch_hears_of_its_failure_and_not_of_such_a_conflict(shop, monkeypatch):
    def tell_of_a_culprit(run):
        run.changes["#1"].has_failed_a_batch = True
        tell(run)

    monkeypatch.setattr("merge_gate.landing.pipeline.tell", tell_of_a_culprit)
    shop.propose(1, {"README.md": PAGE("- Cron\n"), "bad.txt": "x\n"})
    shop.project.push("main", {"README.md": PAGE("- Queue\n")})
    shop.land("--test", "test ! -e bad.txt")
    assert "Validation failed" in shop.shown(1)
    assert (shop.labels(1), shop.woken) == (["automerge"], [1])


def test_the_steps_of_a_fix_are_offered_only_at_its_turn(shop, github):
    for number in (1, 2):
        shop.propose(number, {"app.txt": lines(l5=f"work {number}")})
    shop.project.push("main", {"app.txt": lines(l5="base")})
    shop.land()
    assert "git merge" in shop.shown(1)
    assert "It waits for a fix. An agent, or its author, must act." in shop.shown(1)
    assert "git merge" not in shop.shown(2)
    assert "It waits for #1 to land, then a fix. Nobody needs to act." in shop.shown(2)
    assert shop.writes_of_a_run() == []
    github.pulls[1].state = "closed"
    shop.land()
    assert "git merge" in shop.shown(2)


def test_the_steps_for_an_earlier_head_go_while_the_new_one_is_checked(shop, github):
    shop.propose(1, ci=None)
    github.add_status(1, "test", "failure")
    shop.land()
    assert "Task directive" in shop.shown(1)
    shop.project.push("work-1", {"fix.txt": "x\n"})
    github.add_check(1, "test", status="in_progress")
    shop.land()
    assert "Task directive" not in shop.shown(1)
    assert "It waits for its checks" in shop.shown(1)


@pytest.mark.parametrize(
    ("flags", "by", "author", "opening"),
    [
        (("--escalate", "@acme/leads"), "ada", "bob", "@acme/leads this"),
        ((), "ada", "bob", "@ada this"),
        ((), "labeller[bot]", "bob", "@bob this"),
        (("--mention", "@Robin"), "labeller[bot]", "robin", "This"),
    ],
)
def test_a_person_is_told_once_of_a_check_that_timed_out(shop, ends_as, flags, by, author, opening):
    shop.propose(1, ci="running", by=by, author=author)
    shop.land(*flags)
    ends_as[1] = timed_out(120)
    shop.land(*flags)
    (call,) = shop.calls(1)
    assert call.startswith(f"{opening} pull request needs a person. test has not ended")
    ends_as[1] = timed_out(150)
    assert shop.writes_of_a_run(*flags) == []


def test_a_person_is_told_once_of_a_merge_that_is_refused(shop, github):
    shop.propose(1)
    github.inject("PUT .*/merge", Reply(405, {"message": "Ask @everyone first"}))
    for _ in range(2):
        shop.land()
    (call,) = shop.calls(1)
    assert "first" in call
    assert "@everyone" not in "".join(github.bodies(1))


def test_a_person_is_told_of_one_that_is_untested_once_ci_has_had_time_to_start(shop, github, monkeypatch):
    shop.propose(1, ci=None)
    pushed_at, pull_json = now(), github.pull_json
    monkeypatch.setattr(github, "pull_json", lambda number: pull_json(number) | {"updated_at": pushed_at.isoformat()})
    shop.land()
    assert shop.calls(1) == []
    monkeypatch.setattr("merge_gate.notify.notifier.now", lambda: pushed_at + timedelta(minutes=11))
    shop.land()
    (call,) = shop.calls(1)
    assert "It is untested" in call


def test_one_that_cannot_be_judged_is_told_so(shop, github):
    author = shop.project.author
    author.git("push", "-q", "origin", f"{author.git('commit-tree', 'HEAD^{tree}', '-m', 'Alone')}:refs/heads/alone")
    github.open_pull(1, "alone", labels=["automerge"])
    shop.land()
    assert "It waits for a run that can judge it. A maintainer must act." in shop.shown(1)
    assert len(shop.calls(1)) == 1
    assert shop.writes_of_a_run() == []


def test_with_no_agent_a_conflict_that_comes_during_the_wait_is_not_only_an_edit(shop, github):
    shop.propose(1, {"app.txt": lines(l5="branch")}, draft=True)
    shop.land(waking=())
    github.pulls[1].draft = False
    shop.project.push("main", {"app.txt": lines(l5="base")})
    for _ in range(2):
        shop.land(waking=())
    (call,) = shop.calls(1)
    assert call.startswith("@ada this pull request needs a person. It conflicts")


def test_whoever_set_the_label_hears_that_the_attempts_are_used_up(shop):
    shop.propose(1, {"app.txt": lines(l5="branch")})
    shop.project.push("main", {"app.txt": lines(l5="base")})
    for attempt in range(4):
        shop.land()
        shop.project.push("work-1", {"try.txt": f"{attempt}\n"})
    (call,) = shop.calls(1)
    assert call.startswith("@ada ")
    assert "after 3 attempts" in call


def ready_but_for_its_conflict(shop, number=9):
    """It also touches the line of other.txt that the one ahead of it does."""
    shop.propose(number, {"app.txt": lines(l5="branch"), "other.txt": lines(l9="mine")})
    shop.github.add_review(number, "grace", "APPROVED")
    shop.project.push("main", {"app.txt": lines(l5="base")})


@pytest.mark.parametrize("why", ["unreviewed", "red", "timed out", "changes requested"])
def test_one_that_lacks_more_holds_up_no_agent(shop, github, ends_as, why):
    github.require_approvals()
    shop.propose(1, {"other.txt": lines(l9="theirs")}, ci="running" if why == "timed out" else None)
    if why != "unreviewed":
        github.add_review(1, "grace", "CHANGES_REQUESTED" if why == "changes requested" else "APPROVED")
    if why in ("red", "changes requested"):
        github.add_status(1, "test", "failure")
        shop.land()
        assert shop.woken == [1]
    if why == "timed out":
        ends_as[1] = timed_out(120)
    ready_but_for_its_conflict(shop)
    shop.land()
    assert 9 in shop.woken


def test_a_member_of_a_batch_is_ahead(shop, ends_as):
    shop.propose(1, {"other.txt": lines(l9="theirs")}, ci="running")
    ends_as[1] = IN_A_BATCH
    ready_but_for_its_conflict(shop)
    assert shop.land()[9]["waitsFor"] == "#1 to land, then a fix"
    assert shop.woken == []


def test_fixes_that_collide_only_in_a_list_are_made_side_by_side(shop, ends_as):
    shop.propose(1, {"README.md": PAGE("- One\n")}, ci="running")
    ends_as[1] = IN_A_BATCH
    shop.propose(2, {"README.md": PAGE("- Two\n"), "app.txt": lines(l5="branch")})
    shop.propose(3, {"README.md": PAGE("- Three\n"), "other.txt": lines(l5="branch")})
    shop.project.push("main", {"app.txt": lines(l5="base"), "other.txt": lines(l5="base")})
    shop.land()
    assert shop.woken == [2, 3]


def test_old_comments_of_ours_cost_one_query(shop, github, monkeypatch):
    for number in range(1, 6):
        shop.propose(number, draft=True)
    shop.land()
    for _ in range(400):
        github.add_comment(99, "Chatter", author="ada")
    serve = github.serve

    def serve_comments_too(request):
        numbers = re.findall(r"pullRequest\(number: (\d+)\)", request.body.decode(errors="replace"))
        if not numbers:
            return serve(request)
        return Reply(200, {"data": {"repository": {f"pull{n}": as_graphql(github.comments(n)) for n in numbers}}})

    monkeypatch.setattr(github, "serve", serve_comments_too)
    before = len(github.api_calls)
    assert shop.writes_of_a_run() == []
    assert [str(call) for call in github.api_calls[before:] if re.search(r"issues/\d", call.path)] == []


def as_graphql(comments):
    nodes = [
        {
            "fullDatabaseId": str(each["id"]),
            "body": each["body"],
            "url": each["html_url"],
            "author": {"__typename": each["user"]["type"], "login": each["user"]["login"].removesuffix("[bot]")},
        }
        for each in comments
    ]
    return {"comments": {"totalCount": len(nodes), "nodes": nodes}}


def test_a_base_that_fails_is_worth_one_mention(shop, github):
    for number in (1, 2, 3):
        shop.propose(number, ci="failure")
    github.fail_on_base("test")
    shop.land()
    shop.land()
    assert [len(shop.calls(number)) for number in (1, 2, 3)] == [1, 0, 0]


def test_a_command_that_an_author_is_given_can_be_pasted(shop, github):
    shop.propose(1, head_repo="visitor/shop", maintainer_can_modify=False)
    shop.project.land({"news.txt": "x\n"})
    shop.land()
    assert all(f"`git pull --no-rebase {github.url}/acme/shop main`" in body for body in github.bodies(1))
    assert len(github.bodies(1)) == 2


def test_one_whose_merge_always_fails_on_the_server_holds_up_no_other(shop, github):
    shop.propose(1)
    shop.propose(2)
    github.inject("PUT .*/pulls/1/merge", Reply(500, {"message": "Server Error"}))
    changes = shop.land()
    assert (changes[1]["status"], changes[2]["status"], len(shop.calls(1))) == ("blocked", "landed", 1)
