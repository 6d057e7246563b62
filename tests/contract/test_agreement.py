"""The same situations, put to every command that judges them. They must all give the same answer."""

import pytest

from tests.support.repos import lines
from tests.support.resolving import LIST

# Each command's way to ask "does this merge?", and to read a conflict in its report.
BY_NUMBER = {
    "pre-push": (["--pr", 7], lambda report: report["status"] == "conflict"),
    "format-ci": (["--pr", 7], lambda report: report["status"] == "conflict"),
    "validate": (["--pr", 7], lambda report: report["status"] == "failed"),
    "land": (["--pr", 7, "--dry-run", "--allow-untested"], lambda report: report["status"] == "blocked"),
    "land --all": (
        ["--only-label", "ship", "--dry-run", "--allow-untested"],
        lambda report: report["status"] == "blocked",
    ),
    "resolve": (["--pr", 7, "--dry-run"], lambda report: report["status"] == "blocked"),
    "scan": ([], lambda report: report["status"] == "conflict"),
}


def by_name(name):
    return {
        "pre-push": ["--head", name],
        "format-ci": ["--sha", name, "--base", "main"],
        "validate": ["--head", name],
        "land": ["--head", name, "--dry-run", "--allow-untested"],
        "land --all": ["--refs", name, "--dry-run", "--allow-untested"],
        "scan": ["--refs", name],
        "resolve": ["--head", name, "--dry-run"],
        "rebaseline": ["--head", name, "--branch", "new", "--dry-run"],
    }


def judged_head(report):
    return report["changes"][0]["headSha"] if "changes" in report else report["headSha"]


def on_the_base_with_a_stray_file(project):
    clone = project.clone()
    clone.write({"notes.txt": "stray\n"})
    return clone


def on_another_branch(project):
    clone = project.clone()
    clone.git("switch", "-qc", "other")
    clone.commit({"other.txt": "other\n"})
    return clone


def detached_at_the_base(project):
    clone = project.clone()
    clone.git("switch", "-q", "--detach")
    return clone


def behind_on_its_own_branch(project):
    clone = project.clone("feature")
    clone.git("reset", "-q", "--hard", "HEAD~1")
    return clone


@pytest.mark.parametrize(
    "checkout", [on_the_base_with_a_stray_file, on_another_branch, detached_at_the_base, behind_on_its_own_branch]
)
def test_a_number_means_the_pull_requests_head(cli, project, github, checkout):
    _, head, _ = project.conflict()
    github.open_pull(7, labels=["ship"])
    clone = checkout(project)
    for command, (flags, shows_a_conflict) in BY_NUMBER.items():
        report = cli(*command.split(), "-C", clone, *flags).json
        assert (judged_head(report), shows_a_conflict(report)) == (head, True), command


def stale_tracking_ref(project):
    clone = project.clone()
    return clone, "origin/feature", project.push("feature", {"app.txt": lines(l5="branch")})


def tag_with_a_local_branchs_name(project):
    head = project.push("feature", {"app.txt": lines(l5="branch")})
    clone = project.clone("feature")
    clone.git("tag", "feature", "HEAD~1")
    return clone, "feature", head


def tag_with_a_remote_branchs_name(project):
    head = project.push("feature", {"app.txt": lines(l5="branch")})
    clone = project.clone()
    clone.git("tag", "feature", "origin/feature~1")
    return clone, "feature", head


@pytest.mark.parametrize(
    "situation", [stale_tracking_ref, tag_with_a_local_branchs_name, tag_with_a_remote_branchs_name]
)
def test_a_name_means_one_commit(cli, project, situation):
    project.diverge({"app.txt": lines()}, {"new.txt": "new\n"}, {"app.txt": lines(l5="base")})
    clone, name, head = situation(project)
    for command, flags in by_name(name).items():
        outcome = cli(*command.split(), "-C", clone, *flags)
        if command != "rebaseline":  # whose report names no head
            assert judged_head(outcome.json) == head, command
        assert outcome.code == (0 if command == "format-ci" else 1), command


def test_a_branch_that_the_remote_has_deleted_is_judged_by_none(cli, project):
    project.diverge({"app.txt": lines()}, {"new.txt": "new\n"}, {"app.txt": lines(l5="base")})
    clone = project.clone()
    project.origin.git("branch", "-D", "feature")
    for command, flags in by_name("origin/feature").items():
        assert cli(*command.split(), "-C", clone, *flags).error["code"] == "UNKNOWN_REF", command


def test_an_upstream_that_is_ahead_is_named_by_all(cli, project):
    project.diverge({"app.txt": lines()}, {"new.txt": "new\n"}, {"app.txt": lines(l5="base")})
    clone = project.clone()
    clone.git("remote", "add", "upstream", project.author)
    assert "upstream" not in cli("pre-push", "-C", clone, "--head", "feature").stderr
    project.author.commit({"later.txt": "later\n"})
    for command, flags in by_name("feature").items():
        assert "--remote upstream" in cli(*command.split(), "-C", clone, *flags).stderr, command


CHECKING = {
    "validate": ["--head", "feature"],
    "scan": ["--refs", "feature", "--verify"],
    "land": ["--head", "feature", "--dry-run"],
    "land --all": ["--refs", "feature", "--dry-run"],
}


def validation_in(report):
    if "plans" in report:
        (plan,) = report["plans"]
        return plan["wait"][0]["validation"] if plan["wait"] else plan["validation"]
    if "changes" in report:
        return report["changes"][0]["validation"] or report["validation"]
    return report.get("validation", report)


def statuses(validation):
    return {check["name"]: check["status"] for check in validation["checks"]}


MARKERS = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n"


@pytest.mark.parametrize(
    ("config", "files", "check", "status"),
    [
        ("", {"doc.md": MARKERS}, "markers", "failed"),
        ('allow-markers = ["doc.md"]', {"doc.md": MARKERS}, "markers", "passed"),
        ("", {".merge-gate.toml": "[validate\n"}, "merge", "failed"),
        ("", {"broken": "yes\n"}, "test", "failed"),
        ('undone = "off"', {"new.txt": "new\n"}, "undone", "skipped"),
    ],
)
def test_the_same_checks_run_under_the_same_config(cli, project, config, files, check, status):
    start = {"app.txt": lines(), ".merge-gate.toml": f'[validate]\ntest = "test ! -e broken"\n{config}\n'}
    project.diverge(start, files, {"app.txt": lines(l5="base")})
    clone = project.clone()
    found = {
        command: validation_in(cli(*command.split(), "-C", clone, *flags).json) for command, flags in CHECKING.items()
    }
    assert statuses(found["validate"])[check] == status
    for command, validation in found.items():
        expected = statuses(found["validate"])
        if command != "validate" and check != "test" and status == "failed":
            expected["test"] = "skipped"  # it spends no test run on a change that is set aside already
        assert statuses(validation) == expected, command
        assert validation["tested"] == (expected["test"] == "passed"), command
    if check != "test":
        rebaselined = cli("rebaseline", "-C", clone, *by_name("feature")["rebaseline"])
        assert (rebaselined["status"] == "blocked") == (status == "failed")


def test_tests_that_cannot_run_pass_nowhere(cli, project):
    ancestor, _, _ = project.diverge({"app.txt": lines()}, {"new.txt": "new\n"}, {"app.txt": lines(l5="base")})
    clone = project.clone()
    codes = {
        command: cli(*command.split(), "-C", clone, *flags, "--test", "no-such-program").code
        for command, flags in (CHECKING | {"guard": ["--since", ancestor]}).items()
    }
    assert codes == {"validate": 2, "scan": 2, "guard": 2, "land": 1, "land --all": 1}


def test_an_empty_list_of_checks_turns_none_off(cli, project):
    project.diverge({"app.txt": lines()}, {"doc.md": MARKERS}, {"app.txt": lines(l5="base")})
    clone = project.clone()
    for command, flags in CHECKING.items():
        report = cli(*command.split(), "-C", clone, *flags, "--checks", "").json
        assert statuses(validation_in(report))["markers"] == "failed", command


@pytest.mark.parametrize("is_reverted", [False, True])
def test_a_squash_has_landed_for_all_until_it_is_reverted(cli, project, is_reverted):
    project.start({"app.txt": lines()})
    project.push("feature", {"app.txt": lines(l5="branch")})
    squash = project.land({"app.txt": lines(l5="branch")}, "Squash the feature")
    if is_reverted:
        project.author.git("revert", "--no-edit", squash)
    project.land({"app.txt": lines(l5="later")})
    clone = project.clone()
    clone.git("branch", "feature", "origin/feature")
    answers = {
        "scan": cli("scan", "-C", clone, "--refs", "feature")["changes"][0]["status"] == "landed",
        "land": cli("land", "-C", clone, *CHECKING["land"])["status"] == "landed",
        "land --all": cli("land", "--all", "-C", clone, *CHECKING["land --all"])["status"] == "landed",
        "cleanup": any(entry["verdict"] == "merged" for entry in cli("cleanup", "-C", clone)["entries"]),
    }
    assert answers == dict.fromkeys(answers, not is_reverted)


def a_conflict_that_a_rule_settles(project):
    project.diverge(*LIST)


def a_real_conflict(project):
    project.conflict()


def a_failing_test(project):
    project.diverge({"app.txt": lines()}, {"broken": "yes\n"}, {"app.txt": lines(l5="base")})


def a_stale_copy_over_landed_work(project):
    project.diverge({"app.txt": lines()}, {"new.txt": "new\n"}, {"app.txt": lines(l5="base")})
    project.author.switch("feature")
    project.author.git("merge", "main")
    project.push("feature", {"app.txt": lines()})


def a_squash_whose_file_the_base_moved(project):
    project.diverge({"app.txt": lines()}, {"new.txt": "new\n"}, {"app.txt": lines(l5="base")})
    project.land({"new.txt": "new\n"}, "Squash")
    project.land({"new.txt": None, "moved.txt": "new\n"})


def a_squash_that_was_reverted(project):
    project.diverge({"app.txt": lines()}, {"new.txt": "new\n"}, {"app.txt": lines(l5="base")})
    project.author.git("revert", "--no-edit", project.land({"new.txt": "new\n"}, "Squash"))
    project.publish("main")


def a_deletion_after_a_squash(project):
    project.diverge({"app.txt": lines()}, {"new.txt": "new\n", "debug": "on\n"}, {"app.txt": lines(l5="base")})
    project.land({"new.txt": "new\n", "debug": "on\n"}, "Squash")
    project.push("feature", {"debug": None})


def the_fix_of_a_failing_base(project):
    project.diverge({"broken": "yes\n"}, {"broken": None}, {"other": "x\n"})


@pytest.mark.parametrize(
    ("situation", "lands"),
    [
        (a_conflict_that_a_rule_settles, True),
        (a_real_conflict, False),
        (a_failing_test, False),
        (a_stale_copy_over_landed_work, False),
        (a_squash_whose_file_the_base_moved, False),
        (a_squash_that_was_reverted, False),
        (a_deletion_after_a_squash, True),
        (the_fix_of_a_failing_base, True),
    ],
)
def test_every_way_to_land_would_land_the_same(cli, project, github, situation, lands):
    situation(project)
    github.open_pull(7, labels=["ship"])
    flags = ["-C", project.clone(), "--test", "test ! -e broken"]
    ways = ["--head origin/feature", "--pr 7", "--all --refs origin/feature", "--all --only-label ship"]
    answers = {way: cli("land", *way.split(), *flags, "--dry-run")["status"] == "ready" for way in ways}
    scanned = cli("scan", "--verify", *flags)
    answers["scan"] = bool(scanned["plans"][0]["land"]) or scanned["changes"][0]["byRule"]
    assert answers == dict.fromkeys(answers, lands)


def test_undone_work_fails_validate_as_it_stops_a_landing(cli, project):
    a_stale_copy_over_landed_work(project)
    report = cli("validate", "-C", project.clone(), "--head", "feature")
    assert (report.code, statuses(report.json)["undone"]) == (1, "failed")


def test_a_failure_that_does_not_repeat_sets_nothing_aside(cli, project, tmp_path):
    project.diverge({"app.txt": lines()}, {"new.txt": "new\n"}, {"app.txt": lines(l5="base")})
    clone = project.clone()
    for command in ("scan", "land", "land --all"):
        fails_once = f"! mkdir '{tmp_path}/{command}'"
        outcome = cli(*command.split(), "-C", clone, *CHECKING[command], "--test", fails_once)
        assert (outcome.code, validation_in(outcome.json)["status"]) == (0, "passed"), command
        assert "flaky" in outcome.stderr, command
