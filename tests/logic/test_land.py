"""land: only what passed reaches the base."""

import json

import pytest

from tests.support.github import BAD_GATEWAY, FORBIDDEN
from tests.support.recipes import JULES_POLICY
from tests.support.repos import Executable, lines
from tests.support.server import DROP, Reply


@pytest.fixture
def clone(project):
    project.diverge({"f": lines()}, {"mine": "my work"}, {"theirs": "their work"})
    return project.clone()


@pytest.fixture
def land(cli, clone):
    def run(*options, test="true"):
        source = [] if {"--pr", "--head"} & set(options) else ["--head", "feature"]
        return cli("land", "-C", clone, *source, *(["--test", test] if test else []), *options)

    return run


@pytest.fixture
def pull(github, clone):
    return github.open_pull(7)


def record(clone, report):
    return json.loads(clone.read(f".git/merge-gate/landings/{report['landingId']}.json"))


def files(project, branch="main"):
    return project.origin.git("ls-tree", "-r", "--name-only", branch).split()


def once(tmp_path, command):
    return f"mkdir {tmp_path}/once 2>/dev/null && ({command}); true"


@pytest.mark.parametrize(("method", "parents"), [("merge", 2), ("squash", 1)])
def test_exactly_the_tested_commit_lands_and_landing_twice_is_harmless(land, project, clone, method, parents):
    clone.git("switch", "-q", "-c", "elsewhere")
    clone.write({"f": "an edit", "untracked": "x"})
    before = clone.fingerprint()
    report = land("--method", method, test="git rev-parse HEAD")
    tip = project.origin.sha("main")
    assert (report.code, report["status"], report["mergedSha"], files(project)) == (
        0,
        "landed",
        tip,
        ["f", "mine", "theirs"],
    )
    assert report["validation"]["checks"][-1]["log"] == f"{tip}\n"
    assert len(project.origin.git("log", "-1", "--format=%P", "main").split()) == parents
    assert record(clone, report).items() >= {"version": 1, "state": "completed", "mergedSha": tip}.items()
    after = clone.fingerprint()
    written = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
    assert [path for path in written if not {"merge-gate", "objects", "remotes"} & set(path.parts)] == []
    assert clone.sha("origin/main") == tip
    assert (land("--method", method)["mergedSha"], project.origin.sha("main")) == (tip, tip)
    project.author.git("pull", "-q", "origin", "main")
    rewritten = project.land({"mine": "rewritten since"})
    assert (land("--method", method)["status"], project.origin.sha("main")) == ("landed", rewritten)


def test_a_dry_run_publishes_and_records_nothing(land, project, clone):
    before = clone.fingerprint()
    report = land("--dry-run", "--delete-branch")
    assert (report["status"], report["landingId"], "mine" in files(project)) == ("ready", None, False)
    assert clone.fingerprint() == before


@pytest.mark.parametrize(
    ("branch", "test", "said"),
    [
        ({"theirs": "mine"}, "true", "It conflicts with main"),
        ({"m": "<<<<<<< HEAD\n"}, "true", "The markers check failed"),
        ({}, "! { test -f mine && test -f theirs; }", "The test check failed"),
        ({}, "false", "already failing"),
        ({}, None, "untested"),
        ({}, "no-such-toolchain", "untested"),
    ],
)
def test_what_blocks(land, project, clone, branch, test, said):
    head, tip = project.push("feature", branch), project.origin.sha("main")
    report = land("--head", head, test=test)
    assert (report.code, report["status"], said in report["reasons"][0]) == (1, "blocked", True)
    assert (project.origin.sha("main"), record(clone, report)["state"]) == (tip, "failed")
    assert bool(report["taskDirective"]) == (said != "untested")


def test_what_a_flag_allows(land, project):
    project.author.git("switch", "-q", "feature")
    project.author.git("merge", "main")
    project.push("feature", {"theirs": None})
    assert "undone" in land("--allow-untested", test=None)["reasons"][0]
    assert land("--allow-untested", "--allow-undone", test=None)["status"] == "landed"


def test_a_named_change_gets_the_rules_and_the_agent(land, project):
    project.push("feature", {"NEWS.md": "- mine\n", "theirs": "mine"})
    project.land({"NEWS.md": "- theirs\n"})
    report = land("--agent", "echo 'their work, and mine' > theirs")
    assert (report["status"], report["agentRuns"]) == ("landed", 1)
    assert {each["filePath"]: each["resolvedBy"] for each in report["files"]} == {"NEWS.md": "rule", "theirs": "agent"}


def test_a_branch_that_repairs_a_failing_base_lands(land):
    assert land(test="test -f mine")["status"] == "landed"


def test_a_faulty_config_stops_it(land, project):
    project.land({".merge-gate.toml": "[land]\nrules = 1\n"})
    assert land().error["code"] == "INVALID_CONFIG"


def test_a_config_that_is_not_on_the_base_yet_is_pointed_out(land, clone):
    clone.write({".merge-gate.toml": '[validate]\ntest = "true"\n'})
    report = land(test=None)
    assert report["status"] == "blocked"
    assert report["warnings"] == ["The checkout's .merge-gate.toml was not used. It counts once it is on origin/main."]


def test_each_finding_in_a_reason_is_a_sentence(land, project):
    project.push("feature", {"m": "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n"})
    assert "<<<<<<< HEAD. m: " in " ".join(land()["reasons"])


@pytest.mark.parametrize("mover", ["main", "feature"])
def test_what_moves_during_the_tests_is_merged_and_tested_again(land, project, tmp_path, mover):
    project.author.git("switch", "-q", mover)
    project.author.commit({"late": "x"})
    report = land(test=once(tmp_path, f"git -C {project.author} push -q origin {mover}") + "; ls")
    assert ("late" in files(project), "late" in report["validation"]["checks"][-1]["log"]) == (True, True)


def test_a_base_that_moves_at_the_very_push(cli, project, github, clone):
    github.inject("POST .*git-receive-pack", lambda: project.land({"late": "x"}), times=1)
    report = cli("land", "--head", "feature", "--test", "ls")
    assert (files(project), "late" in report["validation"]["checks"][-1]["log"]) == (
        ["f", "late", "mine", "theirs"],
        True,
    )
    assert "starts no workflow" in report.stderr


def test_starting_over_is_bounded(land, project, monkeypatch):
    monkeypatch.setattr("merge_gate.landing.pipeline.MOST_MOVES", 2)
    identity = "-c user.name=a -c user.email=a@example.com"
    move = f"cd {project.author} && echo >> theirs && git {identity} commit -qam x && git push -q origin main"
    report = land(test=move)
    assert (report.code, report["status"]) == (1, "waiting")
    assert "each of 2 tries" in report["reasons"][0]
    assert "mine" not in files(project)


def test_a_push_whose_answer_is_lost_has_landed(cli, project, github, clone):
    github.inject("POST .*git-receive-pack", DROP, goes_through=True)
    assert cli("land", "--head", "feature", "--test", "true")["mergedSha"] == project.origin.sha("main")


def test_a_protected_base_blocks_with_the_remotes_words(land, project):
    project.origin.write({"hooks/pre-receive": Executable("#!/bin/sh\necho Reviews are required; exit 1\n")})
    assert "Reviews are required" in land()["reasons"][0]


@pytest.mark.parametrize(
    ("branch", "base", "change", "lands"),
    [
        ("jules-observer-1", "jules", {".jules/exchange/e.yml": "x"}, True),
        ("jules-planner-1", "jules", {".jules/old": None}, True),
        ("jules-observer-1", "main", {".jules/e.yml": "x"}, False),
        ("jules-implementer-1", "jules", {".jules/e.yml": "x"}, False),
        ("someone", "jules", {".jules/e.yml": "x"}, False),
        ("jules-decider-1", "jules", {"src/.jules/e.yml": "x"}, False),
        ("jules-decider-1", "jules", {"f": None, ".jules/f": lines()}, False),
        ("jules-decider-1", "jules", {".merge-gate.toml": '[[land.rule]]\nbranches = "*"\nauto = true\n'}, False),
    ],
)
def test_the_policy(land, project, branch, base, change, lands):
    project.land({".merge-gate.toml": JULES_POLICY, ".jules/old": "x"})
    project.push("jules", {})
    project.push(branch, change, start=base)
    report = land("--auto", "--head", branch, "--base", base, "--allow-undone")
    assert (report["status"], "review" in "".join(report["reasons"])) == (
        ("landed", False) if lands else ("blocked", True)
    )


def test_a_forks_branch_matches_no_rule(land, project, github):
    project.land({".merge-gate.toml": '[[land.rule]]\nbranches = "*"\nauto = true\n'})
    github.open_pull(7, head_repo="visitor/shop")
    assert "a fork's branch" in land("--pr", "7", "--auto")["reasons"][0]


def test_a_pull_request_is_merged_through_the_api(action, project, github, pull):
    pull.labels.append("merge-conflict")
    github.add_check(7, "test", "success")
    run = action.on_pull(7, mode="land", method="squash", delete_branch="true", require_fresh="false")
    assert (run.code, run.status, run.report["mergedSha"], pull.labels) == (0, "landed", pull.merge_sha, [])
    assert (project.origin.git("branch", "--list", "feature"), "starts no workflow" in run.warnings) == ("", True)
    writes = github.writes
    assert (action.on_pull(7, mode="land").report["mergedSha"], github.writes) == (pull.merge_sha, writes)


CHECKS = {
    "a rerun passed": ([("test", "failure"), ("test", "success", "completed", 2)], None),
    "a rerun failed": ([("test", "success"), ("test", "failure")], "failed: test"),
    "one is queued": ([("a", "success"), ("b", "success"), ("c", None, "queued")], "not finished: c"),
    "a failure on page two": ([("first", "timed_out"), *((f"c{n}", "success") for n in range(120))], "failed: first"),
    "two workflows share a name": ([("test", "failure"), ("test", "success", "completed", 2, 2)], "failed: test"),
    "our own job is running": (
        [("test", "success"), ("Land it", "failure"), ("Land it", None, "in_progress", 900)],
        None,
    ),
    "another job of our run is": (
        [("land", None, "in_progress", 900), ("test", None, "in_progress", 900)],
        "not finished: test.",
    ),
    "only skipped ones": ([("test", "skipped")], "untested"),
}


@pytest.mark.parametrize("name", CHECKS)
def test_check_runs(land, github, pull, monkeypatch, name):
    monkeypatch.setenv("GITHUB_RUN_ID", "900")
    monkeypatch.setenv("GITHUB_JOB", "land")
    checks, said = CHECKS[name]
    for check in checks:
        github.add_check(7, *check)
    report = land("--pr", "7", "--no-require-fresh", test=None)
    assert (pull.state, (said or "") in "".join(report["reasons"])) == ("open" if said else "closed", True)


def test_commit_statuses(land, github, pull):
    github.add_status(7, "merge-gate", "success")
    assert "untested" in land("--pr", "7", test=None)["reasons"][0]
    github.add_status(7, "CI", "pending")
    assert "not finished" in land("--pr", "7")["reasons"][0]
    github.add_status(7, "ci", "success")
    assert land("--pr", "7", "--no-require-fresh", test=None)["status"] == "landed"


@pytest.mark.parametrize("said", ["draft", "closed", "merge queue", "approving review"])
def test_a_pull_request_that_may_not_merge(land, github, pull, said):
    pull.draft, pull.state = said == "draft", "closed" if said == "closed" else "open"
    github.rules += [{"type": "merge_queue"}] * (said == "merge queue")
    github.inject("PUT", Reply(405, {"message": "At least 1 approving review is required"}))
    assert said in land("--pr", "7")["reasons"][0]


def test_a_head_that_moves_at_the_very_merge_is_tested_first(land, project, github, pull):
    github.inject("PUT", lambda: project.push("feature", {"bad": "x"}), times=1)
    assert (land("--pr", "7", test="test ! -f bad")["status"], pull.state) == ("blocked", "open")


@pytest.mark.parametrize(("late", "code"), [("fine", 0), ("bad", 1)])
def test_a_base_that_moved_under_the_api_is_said_and_validated(land, project, github, pull, late, code):
    github.inject("PUT", lambda: project.land({late: "x"}), times=1)
    report = land("--pr", "7", test="ls; test ! -f bad")
    assert (report.code, report["status"], "moved just before the merge" in report.stderr) == (code, "landed", True)
    assert late in report["validation"]["checks"][-1]["log"]


@pytest.mark.parametrize("goes_through", [True, False])
def test_a_502_on_the_merge(land, cli, clone, github, pull, goes_through):
    github.inject("PUT", BAD_GATEWAY, goes_through=goes_through)
    assert (land("--pr", "7").code, len(github.writes)) == (0 if goes_through else 2, 1)
    assert cli("reconcile", "-C", clone)["landings"][0]["state"] == ("completed" if goes_through else "failed")


@pytest.mark.parametrize("why", ["moved on", "a fork's", "long-lived", "protected", "the head of PR #8"])
def test_a_branch_that_is_kept(land, project, github, why):
    branch = "release/1" if why == "long-lived" else "feature"
    project.push(branch, {"more": "x"})
    github.open_pull(7, branch, **({"head_repo": "visitor/shop"} if why == "a fork's" else {}))
    if why == "a fork's":
        project.origin.git("branch", "feature", "refs/pull/7/head")  # ours, with the same name
    elif why == "moved on":
        github.merge(7)
        project.push(branch, {"later": "x"})
    elif why == "protected":
        github.protection[branch] = {}
    elif "#8" in why:
        github.open_pull(8, branch, base="release/1")
    assert why in land("--pr", "7", "--delete-branch", "--allow-untested")["actions"][0]
    assert project.origin.git("branch", "--list", branch)


def test_a_follow_up_that_fails_is_finished_by_reconcile(land, cli, clone, github, pull):
    pull.labels.append("stale")
    github.inject("DELETE", FORBIDDEN, times=2)
    report = land("--pr", "7", "--label", "stale")
    assert (report.code, record(clone, report)["state"], "reconcile" in report.stderr) == (0, "needs_reconcile", True)
    assert "Remove the label stale." in cli("reconcile", "-C", clone, "--dry-run")["landings"][0]["actions"]
    assert cli("reconcile", "-C", clone).code == 1
    assert (cli("reconcile", "-C", clone, report["landingId"])["landings"][0]["state"], pull.labels) == (
        "completed",
        [],
    )


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_work_that_was_reverted_is_neither_called_landed_nor_landed_again(land, cli, clone, project, method):
    before = land("--method", method)["baseSha"]
    guarded = cli("guard", "-C", clone, "--since", before, "--revert", "--test", "test ! -f mine")
    assert f"It does not fail at {before[:7]}." in guarded["validation"]["checks"][-1]["message"]
    assert "was reverted" in land("--method", method, "--delete-branch")["reasons"][0]
    assert (project.origin.sha("main"), project.origin.git("branch", "--list", "feature")) == (
        guarded["revertSha"],
        "feature",
    )


def test_a_squash_that_was_reverted_lands_again_once_it_is_fixed(land, cli, clone, project, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")  # our commits, which come before the fix
    before = land("--method", "squash")["baseSha"]
    cli("guard", "-C", clone, "--since", before, "--revert", "--test", "test ! -f mine")
    project.push("feature", {"fix": "x"})
    assert land("--method", "squash")["status"] == "landed"
    assert {"mine", "fix"} <= set(files(project))


@pytest.mark.parametrize(
    ("commands", "status"),
    [
        (["revert --reference HEAD"], "blocked"),
        (["revert HEAD"] * 2, "landed"),
        (["revert HEAD"] * 3, "blocked"),
        (["revert HEAD", "cherry-pick HEAD~1"], "landed"),
    ],
)
def test_only_a_revert_that_still_stands_blocks(land, clone, commands, status):
    land("--method", "squash")
    clone.git("pull", "-q")
    for command in commands:
        clone.git(*command.split())
    clone.git("push", "-q")
    report = land("--method", "squash", "--dry-run")
    assert (report["status"], "was reverted" in "".join(report["reasons"])) == (status, status == "blocked")


def test_a_build_that_cannot_run_is_no_pass(land):
    assert "build could not run" in land("--build", "mkae")["reasons"][0]
    assert land("--build", "mkae", "--allow-untested")["status"] == "landed"


def test_edits_that_will_not_land_are_named(land, clone):
    clone.git("switch", "-q", "feature")
    assert land("--dry-run")["warnings"] == []
    clone.write({"mine": "more work"})
    assert "not committed" in land()["warnings"][0]


def test_a_remote_tracking_ref_is_fetched_fresh(land, project):
    head = project.push("feature", {"fix": "pushed after the clone"})
    assert land("--head", "origin/feature")["headSha"] == head


def test_a_push_lands_by_its_pull_request(action, github, pull):
    pull.draft = True
    assert "draft" in action.on_push("feature", mode="land", test="true").report["reasons"][0]


def test_another_repositorys_url_never_lands_our_pull_request(land, github, pull):
    assert (land("--pr", f"{github.url}/other/project/pull/7").code, pull.state) == (2, "open")
