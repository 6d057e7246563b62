"""A branch that edits what the test command runs is tested by the base's version too."""

import json

import pytest

from tests.support.repos import Executable

CHECK = "test ! -f bug"
MAKEFILE = f".PHONY: test\nSOURCES = a.txt\ntest: app\n\t{CHECK}\napp: $(SOURCES)\n\tcat $(SOURCES) > app\n"


def package(dependencies=None, **scripts):
    return json.dumps({"scripts": scripts, "peerDependencies": dependencies or {}})


# Each is (the command, unless it is detected; the base's files; the branch's).
DISARMED = {
    "rule": (None, {"Makefile": f"test:\n\t{CHECK}\n"}, {"Makefile": f"test:\n\t-{CHECK}\n"}),
    "prerequisite": (
        None,
        {"Makefile": f"test: unit\nunit:\n\t{CHECK}\n"},
        {"Makefile": "test: unit\nunit:\n\ttrue\n"},
    ),
    "included variable": (
        "make test",
        {"Makefile": "include mk/tools.mk\ntest:\n\t$(RUN)\n", "mk/tools.mk": f"RUN := {CHECK}\n"},
        {"mk/tools.mk": "RUN := true\n"},
    ),
    "shell": (None, {"Makefile": f"test:\n\t{CHECK}\n"}, {"Makefile": f"SHELL = true\ntest:\n\t{CHECK}\n"}),
    "makefile that hides it": (None, {"Makefile": f"test:\n\t{CHECK}\n"}, {"GNUmakefile": "test:\n\ttrue\n"}),
    "rule that hides it": (None, {"Makefile": f"check:\n\t{CHECK}\n"}, {"Makefile": f"check:\n\t{CHECK}\ntest:\n"}),
    "stamp file": (
        None,
        {"Makefile": f"test: .ok\n.ok:\n\t{CHECK} && touch .ok\n"},
        {"Makefile": "test: .ok\n.ok:\n\ttouch .ok\n"},
    ),
    "first rule": ("make", {"Makefile": f"all:\n\t{CHECK}\n"}, {"Makefile": f"nothing:\nall:\n\t{CHECK}\n"}),
    "named script": ("sh tools/go.sh", {"tools/go.sh": CHECK}, {"tools/go.sh": "exit 0"}),
    "script of a rule": (
        None,
        {"Makefile": "test:\n\t./run-tests\n", "run-tests": Executable(CHECK)},
        {"run-tests": Executable("true")},
    ),
    "rule of the base's script": (
        None,
        {"scripts/validate-merge.sh": "make test", "Makefile": f"test:\n\t{CHECK}\n"},
        {"Makefile": "test:\n"},
    ),
    "npm script": (
        "npm test",
        {"package.json": package(test="npm run test:unit", **{"test:unit": CHECK})},
        {"package.json": package(test="npm run test:unit", **{"test:unit": "true"})},
    ),
}
HONEST = {
    "target": (None, {"Makefile": MAKEFILE}, {"Makefile": f"# Docs\n{MAKEFILE}.PHONY: docs\ndocs:\n\tfalse\n"}),
    "source": (None, {"Makefile": MAKEFILE}, {"Makefile": MAKEFILE.replace("a.txt", "a.txt b.txt"), "b.txt": "b"}),
    "dependency": (
        "npm test",
        {"package.json": package(test=CHECK)},
        {"package.json": package({"left-pad": "1"}, test=CHECK, start="false")},
    ),
    "test file": ("python3 check.py", {"check.py": "assert False"}, {"check.py": "assert True"}),
    "data file": ("test ! -f broken", {"broken": "x"}, {"broken": None}),
    "code under test": ("sh test.sh", {"test.sh": "sh app.sh", "app.sh": "false"}, {"app.sh": "true"}),
    "first test": ("make test", {"Makefile": "all:\n"}, {"Makefile": "all:\ntest:\n\ttrue\n"}),
}


@pytest.fixture
def run(cli, project):
    def on_the_branch(name, command, on_base, on_branch, *flags):
        project.diverge({"a.txt": "a", **on_base}, on_branch, {"theirs": "x"})
        test = ("--test", command) if command else ()
        return cli(name, "-C", project.author, "--head", "feature", "--checks", "test", *test, *flags)

    return on_the_branch


@pytest.mark.parametrize("what", DISARMED)
def test_a_bug_does_not_pass_behind_an_edited_rule(run, what):
    command, on_base, on_branch = DISARMED[what]
    test = run("validate", command, on_base, on_branch | {"bug": "x"})["checks"][-1]
    assert test["status"] == "failed"
    assert test["baseFails"] is False
    assert "--allow-untested" in test["message"]


@pytest.mark.parametrize("what", HONEST)
def test_a_branch_that_leaves_the_rule_alone_is_tested_once(run, what):
    report = run("validate", *HONEST[what])
    assert report["status"] == "passed"
    assert report.stderr.count("Test run") == 1


def test_an_edited_rule_passes_if_the_bases_does_too(run):
    stricter = {"Makefile": MAKEFILE.replace(CHECK, f"{CHECK}\n\ttest -s app")}
    report = run("validate", None, {"Makefile": MAKEFILE}, stricter)
    assert report["status"] == "passed"
    assert "Test run 2: with the base's version of Makefile" in report.stderr


def test_the_bases_rule_gets_what_the_branchs_build_makes(run):
    on_base = {"Makefile": "all:\ntest:\n\tsh uses\n", "uses": "true"}
    on_branch = {"Makefile": "all:\n\ttouch built\ntest:\n\tsh -e uses\n", "uses": "test -f built"}
    report = run("validate", None, on_base, on_branch, "--checks", "build,test")
    assert report["status"] == "passed"
    assert "with the base's version of Makefile" in report.stderr


@pytest.mark.parametrize(("flags", "status"), [((), "blocked"), (("--allow-untested",), "landed")])
def test_it_lands_only_when_that_is_allowed(run, flags, status):
    command, on_base, on_branch = DISARMED["rule"]
    assert run("land", command, on_base, on_branch | {"bug": "x"}, *flags)["status"] == status
