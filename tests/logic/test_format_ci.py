"""format-ci: from a checkout that has stopped, and from a pull request."""

import shutil

import pytest

from tests.support.agent import follow
from tests.support.github import rate_limited
from tests.support.kinds import KINDS
from tests.support.repos import lines

OPERATIONS = {
    "merge the base": ("feature", ["merge", "origin/main"]),
    "merge into the base": ("main", ["merge", "origin/feature"]),
    "squash into the base": ("main", ["merge", "--squash", "origin/feature"]),
    "squash the base": ("feature", ["merge", "--squash", "origin/main"]),
    "rebase onto the base": ("feature", ["rebase", "origin/main"]),
    "rebase by patches": ("feature", ["rebase", "--apply", "origin/main"]),
    "rebase the base": ("main", ["rebase", "origin/feature"]),
    "pick onto the base": ("main", ["cherry-pick", "origin/feature"]),
    "pick from the base": ("feature", ["cherry-pick", "origin/main"]),
}


def stop(project, branch, command, *, detach=False):
    clone = project.clone(branch)
    if detach:
        clone.git("switch", "-q", "--detach")
    assert clone.run(*command).returncode != 0
    return clone


@pytest.mark.parametrize("detach", [False, True], ids=["on a branch", "detached"])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_each_operation_gives_what_a_trial_merge_gives(cli, project, operation, detach):
    project.conflict()
    expected = cli("pre-push", "-C", project.author, "--head", "feature")
    clone = stop(project, *OPERATIONS[operation], detach=detach)
    clone.write({"app.txt": "half edited\n"})
    before = clone.fingerprint()
    report = cli("format-ci", "-C", clone)
    assert (report.code, report["priority"], report["affectedFiles"]) == (0, "critical", expected["conflicts"])
    assert [report[key] for key in ("directiveId", "baseSha", "headSha")] == [
        expected[key] for key in ("directiveId", "baseSha", "headSha")
    ]
    assert clone.fingerprint() == before


@pytest.mark.parametrize("operation", ["merge the base", "merge into the base", "rebase onto the base"])
def test_all_kinds_at_once(cli, project, operation):
    chosen = {name: row for name, row in KINDS.items() if name not in ("the base splits a directory", "submodule")}
    sides = [{}, {}, {}]
    for index, row in enumerate(chosen.values()):
        for side, files in zip(sides, row, strict=False):
            for path, content in files.items():  # texts differ by case, or git would find renames between cases
                is_text = isinstance(content, str)
                side[f"{index}/{path}"] = content.replace("\n", f" of case {index}\n") if is_text else content
    project.diverge(*sides)
    expected = cli("pre-push", "-C", project.author, "--head", "feature")["conflicts"]
    assert len({conflict["kind"] for conflict in expected}) == 9
    assert cli("format-ci", "-C", stop(project, *OPERATIONS[operation]))["affectedFiles"] == expected


def test_paths_that_are_resolved_already_are_left_out(cli, project):
    project.diverge(*(dict.fromkeys("ab", f"{side}\n") for side in "xyz"))
    clone = stop(project, *OPERATIONS["merge the base"])
    clone.git("add", "a")
    assert [each["filePath"] for each in cli("format-ci", "-C", clone)["affectedFiles"]] == ["b"]


def test_a_rebase_reports_the_commit_that_it_stopped_on(cli, project):
    ancestor = project.start({"f": lines()})
    project.push("feature", {"f": lines(l15="picked without trouble")})
    project.push("feature", {"f": lines(l5="first", l15="picked without trouble")})
    project.push("feature", {"f": lines(l5="second", l15="picked without trouble")})
    project.land({"f": lines(l5="base")})
    (conflict,) = cli("format-ci", "-C", stop(project, *OPERATIONS["rebase onto the base"]))["affectedFiles"]
    assert (conflict["hunks"][0]["branch"], conflict["baseCommitSha"]) == ("first\n", ancestor)
    assert [cause["subject"] for cause in conflict["causedBy"]] == ["Change"]


def test_a_stopped_checkout_needs_no_network_and_its_directive_works_in_another_clone(cli, project, tmp_path):
    project.conflict()
    clone = stop(project, *OPERATIONS["merge into the base"])
    shutil.move(project.origin, tmp_path / "away")
    directive = cli("format-ci", "-C", clone, "--pr", "#7", "--sha", "abc1234")["taskDirective"]
    assert directive.startswith("MERGE CONFLICT RESOLUTION REQUIRED for PR #7.\nFailing commit: abc1234\n")
    shutil.move(tmp_path / "away", project.origin)
    project.origin.git("update-ref", "refs/pull/7/head", "feature")
    follow(directive, project.clone())
    assert project.origin.sha("feature^2") == project.origin.sha("main")


def test_a_revert_that_conflicts_is_not_taken_for_a_stash(cli, project):
    project.start({"f": "a\n"})
    reverted = project.land({"f": "b\n"})
    project.land({"f": "c\n"})
    project.author.write({"f": "a\n"})
    project.author.git("stash")
    project.author.run("revert", reverted)
    assert "A revert" in cli("format-ci", "-C", project.author).error["message"]


def test_nothing_to_format(cli, project):
    project.conflict()
    assert cli("format-ci", "-C", project.clone("feature")).error["code"] == "NO_UNMERGED_FILES"
    assert cli("format-ci", "-C", project.clone("feature"), "--pr", "7").error["code"] == "NO_UNMERGED_FILES"


def test_a_named_base_is_merged(cli, project):
    ancestor, head, _ = project.conflict()
    clone = project.clone("feature")
    report = cli("format-ci", "-C", clone, "--base", "main")
    assert (report.code, report["status"], report["headSha"]) == (0, "conflict", head)
    clean = cli("format-ci", "-C", clone, "--base", "main", "--sha", ancestor)
    assert (clean.code, clean["status"], clean["priority"], clean["affectedFiles"]) == (0, "clean", "standard", [])


def test_a_pull_request_is_merged_with_its_own_base(cli, project, github):
    project.start({"f": "a\n"})
    project.push("release", {"f": "release\n"})
    head = project.push("feature", {"f": "b\n"})
    github.open_pull(7, base="release")
    report = cli("format-ci", "-C", project.clone(), "--pr", f"{github.url}/acme/shop/pull/7/files")
    assert (report["status"], report["base"], report["headSha"], github.writes) == ("conflict", "release", head, [])


def test_a_checkout_of_the_base_never_stands_in_for_a_missing_pull_request(cli, project):
    project.conflict()
    assert cli("format-ci", "-C", project.clone(), "--pr", "7", "--base", "main").error["code"] == "UNKNOWN_REF"


def test_api_faults_stop_only_a_verdict_that_needs_the_api(cli, project, github):
    project.conflict()
    github.open_pull(7)
    assert cli("format-ci", "--pr", "8").error["code"] == "GITHUB_API_ERROR"
    github.inject("/api/", rate_limited())
    error = cli("format-ci", "--pr", "7").error
    assert (error["code"], error["recoverable"]) == ("RATE_LIMIT_EXCEEDED", True)
    report = cli("format-ci", "--pr", "7", "--base", "main")
    assert (report["status"], "rate limit" in report.stderr) == ("conflict", True)
