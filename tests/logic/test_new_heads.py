"""A pull request's new head is one that can land: made by GitHub, signed or rebased where it must be."""

import pytest

from tests.support.days import AGENT, LoggedAgent, PullDay, bad, change, disputed, listed, plain, statuses
from tests.support.github import BAD_GATEWAY, FORBIDDEN, NOT_FOUND
from tests.support.repos import Executable, Repo
from tests.support.server import Reply

FORK = {"head_repo": "visitor/shop"}
DEPENDABOT = {"branch": "dependabot/pip/a", "author": "dependabot[bot]"}
ONLY_REBASE = {"allow_merge_commit": False, "allow_squash_merge": False}


@pytest.fixture
def day(cli, project, github, tmp_path):
    return PullDay(cli, project, github, tmp_path)


@pytest.fixture
def behind(day, github):
    """Opens two that are ready, but for a base that has moved and wants them up to date."""

    def open_two(**first):
        github.require_checks("test", strict=True)
        day.open(plain("a"), **first)
        day.open(plain("b"))
        day.pass_checks()
        github.label(1, "ship")
        return day.project.land(plain("news"))

    return open_two


def said(report, change_id="#1"):
    return " ".join(change(report, change_id)["reasons"])


def updates(github):
    return [call.json for call in github.api_calls if call.path.endswith("update-branch")]


def resolve(day, *flags):
    return day.cli("resolve", "--pr", 1, "--push", "--test", "true", *flags)


def head(github, number=1):
    return github.pulls[number].head_sha


@pytest.mark.parametrize("details", [FORK, DEPENDABOT], ids=["fork", "bot"])
def test_github_updates_a_branch_that_we_do_not_push_to(day, github, behind, details):
    tip, before = behind(**details), head(github)
    day.land("--dry-run")
    assert github.writes == []
    assert statuses(day.land()) == {"#1": "waiting", "#2": "waiting"}
    assert updates(github) == [{"expected_head_sha": before}]
    assert [day.origin.sha(f"{head(github)}^{parent}") for parent in (1, 2)] == [before, tip]
    day.pass_checks(1)
    assert statuses(day.land())["#1"] == "landed"


@pytest.mark.parametrize(
    ("details", "reply", "step"),
    [
        (FORK, FORBIDDEN, "git pull --no-rebase"),
        (FORK, Reply(202, {}), "git pull --no-rebase"),
        (DEPENDABOT, NOT_FOUND, "@dependabot rebase"),
    ],
)
def test_where_github_does_not_someone_is_asked_and_the_next_goes_ahead(day, github, behind, details, reply, step):
    tip = behind(**details)
    github.inject("update-branch", reply)
    report = day.land()
    assert step in change(report, "#1")["waitsFor"] and change(report, "#1")["mustAct"] == "author"
    assert day.origin.sha("agent/2^2") == tip


def test_dependabot_is_asked_to_start_over_once_the_base_was_merged_into_its_branch(day, github, behind):
    behind(**DEPENDABOT)
    day.land()
    day.project.land({"src/a.txt": "another\n"})
    assert "@dependabot recreate" in said(day.land())


@pytest.fixture
def signed(day, github):
    """Opens one signed pull request, which conflicts with a base that takes no other kind."""

    def open_one(kind):
        day.open(kind("a"))
        day.project.land(kind("news"))
        github.rules.append({"type": "required_signatures"})
        return github.sign("agent/1")

    return open_one


def test_a_plain_update_is_signed_by_github(day, github, signed):
    signed(plain)
    github.require_checks("test", strict=True)
    day.land()
    day.pass_checks()
    assert (statuses(day.land()), len(updates(github))) == ({"#1": "landed"}, 1)


@pytest.mark.parametrize("command", ["land", "resolve"])
@pytest.mark.parametrize("kind", [listed, disputed])
def test_an_app_has_github_sign_a_resolution(day, github, signed, kind, command):
    before = signed(kind)
    if command == "resolve":
        assert resolve(day, "--agent", AGENT)["commitSha"] == head(github)
    assert statuses(day.land("--agent", AGENT)) == {"#1": "landed"}
    assert github.is_signed(head(github)) and day.origin.sha(f"{head(github)}^") == before
    assert "Resolved by merge-gate" in day.origin.git("show", "-s", head(github))
    assert day.origin.git("for-each-ref", "refs/merge-gate") == ""


@pytest.mark.parametrize("command", ["land", "resolve"])
@pytest.mark.parametrize("obstacle", ["a person's token", NOT_FOUND, Reply(201, {"sha": "0" * 40})])
def test_no_agent_is_paid_for_what_cannot_be_signed(day, github, signed, tmp_path, obstacle, command):
    before, agent = signed(disputed), LoggedAgent(tmp_path, AGENT)
    if isinstance(obstacle, Reply):
        github.inject("POST .*/git/commits", obstacle)
    else:
        github.login = "ada"
    reasons = said(day.land(*agent.flags)) if command == "land" else " ".join(resolve(day, *agent.flags)["reasons"])
    assert "requires signed commits" in reasons and "commit.gpgsign" in reasons
    assert (agent.starts, head(github)) == (0, before)


def test_a_signed_commit_that_is_not_ours_is_not_pushed(day, github, signed):
    before = signed(listed)
    github.inject(
        "POST .*/git/commits", Reply(201, {"sha": day.origin.sha("main"), "verification": {"verified": True}})
    )
    assert ("could not be shown to be ours" in said(day.land()), head(github)) == (True, before)


def test_the_users_own_git_signs_if_it_can(day, github, signed, tmp_path):
    signed(listed)
    signer = 'cat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo "the signature"'
    config = f"[commit]\ngpgsign = true\n[gpg]\nprogram = {tmp_path}/sign\n"
    Repo(tmp_path).write({"sign": Executable(f"#!/bin/sh\n{signer}\n"), "home/.gitconfig": config})
    assert "gpgsig the signature" in day.origin.git("cat-file", "commit", resolve(day)["commitSha"])
    assert not any("git/commits" in each for each in github.writes)


@pytest.mark.parametrize(
    ("fault", "author"),
    [
        (None, "github-actions[bot] <41898282+github-actions[bot]@users.noreply.127.0.0.1>"),
        ("/users/", "github-actions[bot] <github-actions[bot]@users.noreply.127.0.0.1>"),
        ("graphql", "merge-gate <merge-gate@invalid>"),
    ],
)
def test_where_git_knows_no_user_the_tokens_account_commits(day, github, tmp_path, fault, author):
    Repo(tmp_path).write({"home/.gitconfig": "[user]\nuseConfigOnly = true\n"})
    day.open(listed("a"))
    day.project.land(listed("news"))
    if fault:
        github.inject(fault, BAD_GATEWAY)
    people = day.origin.git("show", "-s", "--format=%an <%ae>%n%cn <%ce>", resolve(day)["commitSha"])
    assert people.splitlines() == [author, author]


@pytest.mark.parametrize("command", ["land", "resolve"])
@pytest.mark.parametrize("kind", [listed, disputed])
def test_a_resolution_for_a_base_that_only_rebases_lands_and_keeps_its_approval(day, github, kind, command):
    day.open(kind("a"))
    day.project.push("agent/1", plain("b"), "Add more")
    day.project.land(kind("news"))
    github.settings |= ONLY_REBASE
    github.require_approvals()
    github.add_review(1, "reviewer", "APPROVED")
    if command == "resolve":
        assert resolve(day, "--agent", AGENT)["status"] == "resolved"
    assert statuses(day.land("--agent", AGENT)) == {"#1": "landed"}
    assert day.origin.git("log", "-2", "--format=%s", "main").splitlines() == ["Add more", "Add 1"]
    assert day.origin.sha("main^{tree}") == day.origin.sha(f"{head(github)}^{{tree}}")
    assert "Resolved by merge-gate" in day.origin.git("show", "-s", "main")


def test_a_resolution_in_an_earlier_merge_is_rebased_with_its_record(day, github):
    day.open(disputed("a"))
    day.project.land(disputed("news"))
    github.settings |= ONLY_REBASE
    merged = resolve(day, "--agent", AGENT, "--method", "merge")
    assert "takes only a rebase" in str(merged["warnings"])
    assert statuses(day.land()) == {"#1": "landed"}
    assert day.origin.sha("main^{tree}") == merged["treeSha"]
    assert "limit.txt: by the agent" in day.origin.git("show", "-s", "main")


def test_a_child_lands_after_its_parent_was_rebased_for_a_resolution(day, github):
    day.open(listed("a"))
    day.open(plain("b"), base="agent/1")
    day.project.land(listed("news"))
    github.settings |= ONLY_REBASE
    day.land()
    assert statuses(day.land()).get("#2", "landed") == "landed"
    assert day.origin.git("log", "-3", "--format=%s", "main").splitlines() == ["Add 2", "Add 1", "Change"]
    assert day.origin.git("show", "main:CHANGELOG.md").count("- Add") == 2


def test_a_plain_update_rewrites_nothing_on_such_a_base(day, github, behind):
    behind()
    github.settings |= ONLY_REBASE
    before = head(github)
    day.land()
    day.pass_checks(1)
    assert (statuses(day.land())["#1"], day.origin.sha(f"{head(github)}^")) == ("landed", before)


def test_repairs_are_counted_though_each_rewrites_the_same_commit(day, github, tmp_path):
    day.open(bad("a"))
    github.settings |= ONLY_REBASE
    day.test.flags = ()
    agent = LoggedAgent(tmp_path, "echo $RUN > mended-$RUN")
    github.inject("rerun", FORBIDDEN)
    for _ in range(3):
        github.fail_job(1, "test", "It failed")
        report = day.land(*agent.flags, "--attempts", 2)
    assert (agent.starts, "after 2 repairs" in said(report)) == (2, True)
