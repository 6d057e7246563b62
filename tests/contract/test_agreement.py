"""The same situations, put to every command that judges them. They must all give the same answer."""

import pytest

from tests.support.repos import lines

# Each command's way to ask "does this merge?", and to read a conflict in its report.
BY_NUMBER = {
    "pre-push": (["--pr", 7], lambda report: report["status"] == "conflict"),
    "format-ci": (["--pr", 7], lambda report: report["status"] == "conflict"),
    "validate": (["--pr", 7], lambda report: report["status"] == "failed"),
    "land": (["--pr", 7, "--dry-run", "--allow-untested"], lambda report: report["status"] == "blocked"),
    "resolve": (["--pr", 7, "--dry-run"], lambda report: report["status"] == "blocked"),
    "scan": ([], lambda report: report["status"] == "conflict"),
}


def by_name(name):
    return {
        "pre-push": ["--head", name],
        "format-ci": ["--sha", name, "--base", "main"],
        "validate": ["--head", name],
        "land": ["--head", name, "--dry-run", "--allow-untested"],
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
    github.open_pull(7)
    clone = checkout(project)
    for command, (flags, shows_a_conflict) in BY_NUMBER.items():
        report = cli(command, "-C", clone, *flags).json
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
        outcome = cli(command, "-C", clone, *flags)
        if command != "rebaseline":  # whose report names no head
            assert judged_head(outcome.json) == head, command
        assert outcome.code == (0 if command == "format-ci" else 1), command


def test_a_branch_that_the_remote_has_deleted_is_judged_by_none(cli, project):
    project.diverge({"app.txt": lines()}, {"new.txt": "new\n"}, {"app.txt": lines(l5="base")})
    clone = project.clone()
    project.origin.git("branch", "-D", "feature")
    for command, flags in by_name("origin/feature").items():
        assert cli(command, "-C", clone, *flags).error["code"] == "UNKNOWN_REF", command


def test_an_upstream_that_is_ahead_is_named_by_all(cli, project):
    project.diverge({"app.txt": lines()}, {"new.txt": "new\n"}, {"app.txt": lines(l5="base")})
    clone = project.clone()
    clone.git("remote", "add", "upstream", project.author)
    assert "upstream" not in cli("pre-push", "-C", clone, "--head", "feature").stderr
    project.author.commit({"later.txt": "later\n"})
    for command, flags in by_name("feature").items():
        assert "--remote upstream" in cli(command, "-C", clone, *flags).stderr, command


CHECKING = {
    "validate": ["--head", "feature"],
    "scan": ["--refs", "feature", "--verify"],
    "land": ["--head", "feature", "--dry-run"],
}


def validation_in(report):
    if "plans" in report:
        (plan,) = report["plans"]
        return plan["wait"][0]["validation"] if plan["wait"] else plan["validation"]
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
    found = {command: validation_in(cli(command, "-C", clone, *flags).json) for command, flags in CHECKING.items()}
    assert statuses(found["validate"])[check] == status
    for command, validation in found.items():
        expected = statuses(found["validate"])
        if command == "scan" and check != "test" and status == "failed":
            expected["test"] = "skipped"  # it spends no test run on a change that is out of the plan already
        assert statuses(validation) == expected, command
        assert validation["tested"] == (expected["test"] == "passed"), command
    if check != "test":
        rebaselined = cli("rebaseline", "-C", clone, *by_name("feature")["rebaseline"])
        assert (rebaselined["status"] == "blocked") == (status == "failed")


def test_tests_that_cannot_run_pass_nowhere(cli, project):
    ancestor, _, _ = project.diverge({"app.txt": lines()}, {"new.txt": "new\n"}, {"app.txt": lines(l5="base")})
    clone = project.clone()
    codes = {
        command: cli(command, "-C", clone, *flags, "--test", "no-such-program").code
        for command, flags in (CHECKING | {"guard": ["--since", ancestor]}).items()
    }
    assert codes == {"validate": 2, "scan": 2, "guard": 2, "land": 1}


def test_an_empty_list_of_checks_turns_none_off(cli, project):
    project.diverge({"app.txt": lines()}, {"doc.md": MARKERS}, {"app.txt": lines(l5="base")})
    clone = project.clone()
    for command, flags in CHECKING.items():
        report = cli(command, "-C", clone, *flags, "--checks", "").json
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
        "cleanup": any(entry["verdict"] == "merged" for entry in cli("cleanup", "-C", clone)["entries"]),
    }
    assert answers == dict.fromkeys(answers, not is_reverted)
