"""What users have stored with a release opens whole, and today's commands go on from it.

Files under promises/ are only added to. Those in a release's folder are what that release really stored, in the
situations of tests/support/record_release.py.
"""

import json
import re
import tomllib
from datetime import datetime

import pytest

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.landing.publish.records import Records
from merge_gate.model.config import parse_config
from merge_gate.model.context import Context
from merge_gate.notify.comment_state import read_state
from merge_gate.task_queue.store import Exchange, stored_problem
from tests.support.record_release import LANDED, NEWS, OBSERVE, SET_UP, SUPERVISE, TELL, TEST
from tests.support.repos import lines
from tests.support.samples import VERSION_1, restore_sample

each_release = pytest.mark.parametrize("release", ["1.0.0", "1.1.0"])


@pytest.fixture
def restore(project, github, monkeypatch):
    """Brings a sample back, and goes to its checkout."""
    monkeypatch.chdir(project.author)
    return lambda release, name: restore_sample(VERSION_1 / release / f"{name}.json", project, github)


def assert_config_is_whole(text):
    config, faults = parse_config(text.encode())
    assert faults == []
    assert config.model_dump(by_alias=True, exclude_unset=True) == tomllib.loads(text)


def assert_state_is_whole(comment):
    stored = json.loads(comment.removeprefix("<!-- merge-gate ").partition(" -->")[0])
    assert read_state(comment).to_json().items() >= stored.items()


def assert_records_are_whole(checkout, number):
    records = Records(Checkout.find(checkout.path), Context())
    assert len(records.ids()) == number
    for each in records.ids():
        assert records.load(each).to_json().items() >= json.loads(records.path(each).read_text()).items()


def assert_exchange_is_whole(folder):
    exchange = Exchange(folder, Context())
    kinds = [exchange.events(), exchange.issues(), exchange.taken(), exchange.rejections()]
    assert [len(records) for records in kinds] == [1, 1, 1, 1]
    assert exchange.context.warnings == []
    for (record,) in kinds:
        assert stored_problem(record.problem) == record.data["problem"]
        assert record.problem.fingerprint == (record.text("fingerprint") or record.id)


def statuses(report):
    return {change["id"].rpartition("/")[2]: change["status"] for change in report["changes"]}


def test_the_first_samples_open_whole(project):
    assert_config_is_whole((VERSION_1 / "config.toml").read_text())
    assert_state_is_whole((VERSION_1 / "comment.md").read_text())
    assert_exchange_is_whole(VERSION_1 / "jules/exchange")
    record = (VERSION_1 / "landing.json").read_text()
    project.author.write({f".git/merge-gate/landings/{json.loads(record)['id']}.json": record})
    assert_records_are_whole(project.author, 1)


@each_release
def test_a_config_with_every_key_opens_whole_and_still_rules(cli, project, restore, release):
    restore(release, "config")
    assert_config_is_whole(project.author.read(".merge-gate.toml"))
    report = cli("land", "--head", "docs-merging", "--auto")
    assert report["status"] == "landed"
    commands = [check["command"] for check in report["validation"]["checks"] if check["command"]]
    assert commands == ["touch built", "test -e built"]


def test_a_configs_agent_and_method_are_used(cli, project, restore):
    restore("1.1.0", "config")
    before = project.origin.sha("main")
    assert cli("land", "--head", "feature")["status"] == "landed"
    assert project.origin.git("show", "main:app.txt") == "base branch"
    assert project.origin.git("log", "-1", "--format=%P", "main") == before


@each_release
def test_what_was_landed_counts_as_landed(cli, project, restore, release):
    restore(release, "landings")
    assert_records_are_whole(project.author, len(LANDED))
    assert [each["state"] for each in cli("reconcile")["landings"]] == ["completed"] * len(LANDED)
    assert statuses(cli("scan", "--refs", *LANDED)) == dict.fromkeys(LANDED, "landed")
    merged = [each["branch"] for each in cli("cleanup")["entries"] if each["verdict"] == "merged"]
    assert sorted(merged) == list(LANDED)


@each_release
def test_a_squashed_branch_lands_only_what_it_has_added_since(cli, project, restore, release):
    restore(release, "landings")
    project.push("by-squash", {"by-squash": "three\n"})
    assert cli("land", "--head", "by-squash", *TEST)["status"] == "landed"
    assert project.origin.git("show", "main:by-squash") == "three"


@each_release
def test_guard_reverts_a_landing(cli, project, restore, release):
    records = [json.loads(text) for text in restore(release, "landings")["files"].values()]
    (record,) = [each for each in records if each["branch"] == "by-merge"]
    report = cli("guard", "--since", record["baseSha"], "--revert", "--test", "test ! -e by-merge")
    assert report["status"] == "reverted"
    assert report["culpritSha"] == record["mergedSha"]
    assert project.origin.git("ls-tree", "--name-only", "main").split() == ["app.txt", *LANDED[1:]]


@each_release
def test_a_revert_is_known_as_ours_and_its_branch_as_not_landed(cli, project, restore, release):
    restore(release, "revert")
    report = cli("guard", "--since", "main~1", "--revert", "--test", "test -e bad")
    assert "our own revert" in report["message"]
    assert [each["verdict"] for each in cli("cleanup", "feature")["entries"]] == ["keep"]


@each_release
def test_reconcile_settles_the_landings_that_were_killed(cli, project, restore, release):
    restore(release, "killed_landings")
    assert_records_are_whole(project.author, 2)
    merged = {each["state"]: each["mergedSha"] for each in cli("reconcile")["landings"]}
    assert merged == {"failed": None, "completed": project.origin.sha("main")}
    assert project.origin.git("branch", "--format=%(refname:short)").split() == ["before", "main"]


@each_release
def test_a_conflict_wakes_nobody_again_and_its_attempts_go_on(cli, project, github, restore, release):
    comment, *wake_ups = restore(release, "conflict")["comments"]["7"]
    assert_state_is_whole(comment)
    cli("scan", *TELL)
    assert github.bodies(7)[1:] == wake_ups
    assert github.dispatches == []

    project.push("feature", {"notes.txt": "Still not.\n"})
    cli("scan", *TELL)
    assert github.state(7)["attempts"] == 2
    assert len(github.dispatches) == 1

    project.push("feature", {"app.txt": lines(l5="base")})
    cli("scan", *TELL)
    assert github.state(7)["directiveId"] is None
    assert github.pulls[7].labels == []


@each_release
def test_a_failed_check_stays_failed_until_it_passes(cli, github, restore, release):
    comment, *wake_ups = restore(release, "failed_check")["comments"]["7"]
    assert_state_is_whole(comment)
    posted = github.statuses[github.pulls[7].head_sha]
    cli("validate", "--pr", "7", "--checks", "markers", "--commit-status")
    assert posted[-1]["state"] == "failure"

    cli("validate", "--pr", "7", *TEST, *TELL)
    assert github.bodies(7)[1:] == wake_ups
    assert github.dispatches == []

    cli("validate", "--pr", "7", "--test", "true", *TELL)
    assert posted[-1]["state"] == "success"
    assert github.state(7)["directiveId"] is None


def test_a_wait_for_an_agent_a_turn_and_an_escalation_go_on(cli, github, clock, restore):
    comments = restore("1.1.0", "supervision")["comments"]
    for comment, *_ in comments.values():
        assert_state_is_whole(comment)
    clock.time = datetime.fromisoformat(github.state(7)["wokenAt"])
    report = cli("scan", *TELL, *SUPERVISE)
    assert [change["mustAct"] for change in report["changes"]] == ["agent", "nobody", "maintainer"]
    assert len(github.all_comments) == sum(map(len, comments.values()))
    assert github.dispatches == []

    clock.advance(minutes=31)
    cli("scan", *TELL, *SUPERVISE)
    assert github.state(7)["hasTimedOut"]


@each_release
def test_the_queue_goes_on_and_raises_nothing_twice(cli, project, restore, release):
    restore(release, "tasks")
    exchange = project.author.path / ".jules/exchange"
    assert_exchange_is_whole(exchange)
    cli(*OBSERVE)
    assert len(list(exchange.glob("events/*/*.yml"))) == 1

    report = cli("tasks", "triage")
    assert report["warnings"] == []
    taken = [cli("tasks", "take", task["id"])["prompt"] for task in report["tasks"]]
    assert sorted(re.search(r"REQUIRED for branch (\w+)", prompt)[1] for prompt in taken) == ["new", "open"]


@each_release
def test_the_hook_still_stops_a_conflict_and_init_keeps_what_it_wrote(cli, project, restore, release):
    files = restore(release, "set_up")["files"]
    pushed = project.author.run("push", "origin", "feature:copy")
    assert pushed.returncode == 1
    assert b"app.txt" in pushed.stdout + pushed.stderr

    assert cli(*SET_UP).code == 0
    assert {name: (project.folder / name).read_text() for name in files} == files


def test_a_trailer_tells_that_a_resolved_branch_has_landed(cli, project, restore):
    restore("1.1.0", "resolved_landings")
    assert f"Landed-Head: {project.origin.sha('b')}" in project.origin.git("log", "main")
    assert statuses(cli("scan", "--refs", "a", "b")) == {"a": "landed", "b": "landed"}


def test_a_prepared_folder_is_finished(cli, project, restore):
    restore("1.1.0", "prepared")
    report = cli("resolve", "--head", "feature", "--continue", "../prepared", *TEST)
    assert (report["status"], report["warnings"]) == ("resolved", [])
    assert project.author.git("ls-tree", "--name-only", "feature").split() == ["NEWS.md", "app.txt"]
    assert project.author.git("show", "feature:app.txt") == "base branch"
    assert project.author.git("show", "feature:NEWS.md") == f"{NEWS}- Base\n- Branch"


def with_commit_ids(sample, *ids):
    """A sample's commits are in no repository, so this test's own take their places, in order."""
    remaining = iter(ids)
    return re.sub(r"[0-9a-f]{40}", lambda _: next(remaining), (VERSION_1 / sample).read_text())


def test_the_first_sample_of_a_folders_state_is_read(cli, project, tmp_path):
    project.diverge({"app.txt": "start\n"}, {"app.txt": "branch\n"}, {"app.txt": "base\n"})
    clone, folder = project.clone("feature"), tmp_path / "prepared"
    cli("resolve", "-C", clone, "--prepare", folder)
    state = with_commit_ids("prepared/.merge-gate-resolve/state.json", clone.sha(), clone.sha("origin/main"))
    (folder / ".merge-gate-resolve/state.json").write_text(state)
    (folder / "app.txt").write_text("base branch\n")

    assert cli("resolve", "-C", clone, "--continue", folder)["status"] == "resolved"
    assert clone.read("app.txt") == "base branch\n"


def test_the_first_sample_of_a_trailer_is_read(cli, project):
    project.diverge({"app.txt": "start\n"}, {"app.txt": "branch\n"}, {"app.txt": "base\n"})
    message = with_commit_ids("landed-commit.txt", project.origin.sha("feature"))
    project.land({"app.txt": "base branch\n"}, message)

    (change,) = cli("scan", "-C", project.author, "--refs", "origin/feature")["changes"]
    assert change["status"] == "landed"
