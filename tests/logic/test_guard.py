"""guard: the commit that broke the base is found, and reverted only when that is certain to help."""

import pytest

from tests.support.agent import follow
from tests.support.markdown import embedded_report
from tests.support.repos import Executable

TEST = "test ! -f bad"


@pytest.fixture
def since(project):
    return project.start({"f": "x"})


def guard(cli, project, since, *options, test=TEST):
    return cli("guard", "-C", project.author, "--since", since, "--test", test, *options)


def break_base(project):
    return [project.land({name: "x"}, f"Add {name}") for name in ("a", "b", "bad", "c", "d")][2]


def test_a_sound_base_passes(cli, project, since):
    project.land({"a": "x"})
    report = guard(cli, project, since, "--revert")
    assert (report.code, report["status"], report["culpritSha"]) == (0, "passed", None)


def test_the_first_bad_commit_is_found_and_on_request_reverted(cli, project, since):
    culprit = break_base(project)
    tip = project.origin.sha("main")
    for options in ([], ["--revert", "--dry-run"]):
        report = guard(cli, project, since, *options)
        assert (report.code, report["status"], report["culpritSha"], project.origin.sha("main")) == (
            1,
            "failed",
            culprit,
            tip,
        )
    report = guard(cli, project, since, "--revert")
    assert (report.code, report["status"], report["revertSha"]) == (1, "reverted", project.origin.sha("main"))
    assert (project.origin.sha("main^"), project.origin.git("ls-tree", "--name-only", "main").split()) == (
        tip,
        list("abcdf"),
    )
    assert guard(cli, project, since, "--revert")["status"] == "passed"
    again = guard(cli, project, tip, "--revert", test="test -f bad")
    assert (again["status"], "our own revert" in again["message"]) == ("failed", True)


def test_markers_need_no_test(cli, project, since):
    culprit = project.land({"m": ">>>>>>> main\n"})
    project.land({"a": "x"})
    assert guard(cli, project, since, "--checks", "markers")["culpritSha"] == culprit


@pytest.mark.parametrize(
    "why",
    [
        "already failing",
        "does not repeat",
        "conflicts with later",
        "does not make the base pass",
        "could not be pushed",
    ],
)
def test_when_nothing_is_reverted(cli, project, since, tmp_path, why):
    break_base(project)
    test = {
        "already failing": "false",
        "does not repeat": f"! mkdir {tmp_path}/once",
        "does not make the base pass": f"{TEST} && test ! -f d",
    }.get(why, TEST)
    tip = project.land({"bad": "edited"} if why.startswith("conflicts") else {})
    if why == "could not be pushed":
        project.origin.write({"hooks/pre-receive": Executable("#!/bin/sh\nexit 1\n")})
    report = guard(cli, project, since, "--revert", test=test)
    assert (report["status"], why in report["message"], project.origin.sha("main")) == ("failed", True, tip)


def test_the_culprits_pull_request_gets_a_directive_that_reverts_the_revert(action, project, github, since):
    project.push("feature", {"bad": "x", "work": "the feature"})
    github.open_pull(7)
    github.merge(7)
    event = {"ref": "refs/heads/main", "before": since, "after": project.origin.sha("main")}
    run = action("push", event, mode="guard", revert="true", test=TEST, dispatch_event="fix")
    assert (run.code, run.status, run.report["pullRequestNumber"], len(github.dispatches)) == (1, "reverted", 7, 1)
    directive, clone = embedded_report(github.bodies(7)[0])["taskDirective"], project.clone()
    follow(directive, clone, edit=lambda clone: clone.write({"bad": None}))
    assert clone.git("ls-files").split() == ["f", "work"]
    assert action("push", event | {"before": "0" * 40}, mode="guard").status == "skipped"


def test_after_a_pull_and_push_only_the_pushers_work_is_reverted(cli, project, since):
    project.push("laptop", {"bad": "x"})
    before = project.land({"landed": "x"})
    project.author.git("switch", "-q", "laptop")
    project.author.git("merge", "main")
    project.author.git("push", "origin", "laptop:main")
    report = guard(cli, project, before, "--revert", test="! { test -f bad && test -f landed; }")
    assert (report["status"], project.origin.git("ls-tree", "--name-only", "main").split()) == (
        "reverted",
        ["f", "landed"],
    )


def test_each_commit_is_run_by_its_own_script_and_a_missing_program_is_a_failure(cli, project):
    since = project.start({"scripts/validate-merge.sh": "true\n"})
    culprit = project.land({"scripts/validate-merge.sh": "no-such-program\n"})
    report = cli("guard", "-C", project.author, "--since", since)
    assert (report["culpritSha"], "changed scripts/validate-merge.sh" in report.stderr) == (culprit, True)
