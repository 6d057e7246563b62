"""The tests never count as passed where those of an edited project were not run, or where there are none."""

import json

import pytest

from tests.support.days import PullDay, bad, change, plain, statuses

NODE = '{"scripts": {"test": "jest"}}'
WORKSPACE = '{"workspaces": ["packages/*"], "scripts": {"test": "turbo test"}}'


def scripts(**by_name):
    return json.dumps({"scripts": by_name})


def go_module(folder):
    return {f"{folder}/go.mod": "", f"{folder}/a_test.go": ""}


@pytest.fixture
def check_of_tests(cli, project, programs):
    programs(npm="true", go="true", cargo="true", mvn="true", uv="true")

    def after_editing(path, files):
        project.diverge(files, {path: "x"}, {})
        return cli("validate", "-C", project.author, "--head", "feature")["checks"][-1]

    return after_editing


# Each is (the base's files, the edited folder).
NOT_RUN = {
    "two folders deep": ({"web/package.json": NODE, **go_module("services/api")}, "services/api"),
    "go.work": ({"go.work": "", **go_module("cli"), **go_module("libs/tax")}, "libs/tax"),
    "a module in a module": ({"go.mod": "", **go_module("api")}, "api"),
    "another language than the root's": ({"go.mod": "", "web/package.json": NODE}, "web"),
    "a workspace with no test script": (
        {"package.json": '{"workspaces": ["packages/*"]}', "packages/ui/package.json": NODE, **go_module("api")},
        "packages/ui",
    ),
    "a crate of no workspace": ({"Cargo.toml": "", "tax/Cargo.toml": "", "tax/src/lib.rs": "#[test]\n"}, "tax"),
    "a crate with only doc tests": ({"go.mod": "", "tax/Cargo.toml": "", "tax/src/lib.rs": "/// ```\n"}, "tax"),
    "a crate with its own harness": ({"go.mod": "", "tax/Cargo.toml": "[[test]]\n"}, "tax"),
    "named by a script that is not run": (
        {"package.json": scripts(test="jest", api="cd api; go test"), **go_module("api")},
        "api",
    ),
    "outside testpaths": (
        {"pytest.ini": "testpaths = tests\n", "uv.lock": "x", "tax/setup.py": "", "tax/test_tax.py": ""},
        "tax",
    ),
}
RUN_OR_NOT_NEEDED = {
    "not edited": ({"go.mod": "", "web/package.json": NODE}, "server"),
    "run by itself": ({"web/package.json": NODE, **go_module("api")}, "api"),
    "without tests": ({"go.mod": "", "tools/go.mod": ""}, "tools"),
    "a crate without tests": ({"go.mod": "", "ext/Cargo.toml": "", "ext/src/lib.rs": "fn latest() {}\n"}, "ext"),
    "a site without tests": ({"go.mod": "", "docs/package.json": scripts(build="vitepress build")}, "docs"),
    "a script that says so": ({"go.mod": "", "docs/package.json": scripts(test="echo 'No tests' && exit 0")}, "docs"),
    "the docs' requirements": ({"go.mod": "", "docs/pyproject.toml": "", "docs/requirements.txt": ""}, "docs"),
    "a demo": ({"go.mod": "", "Demos/shop/package.json": NODE}, "Demos/shop"),
    "a test's data": ({"go.mod": "", "a/test-data/shop/package.json": NODE}, "a/test-data/shop"),
    "an example": ({"go.mod": "", **go_module("examples/shop")}, "examples/shop"),
    "a fixture": ({"go.mod": "", **go_module("a/testdata/shop")}, "a/testdata/shop"),
    "a Node workspace": ({"package.json": WORKSPACE, "packages/ui/package.json": NODE}, "packages/ui"),
    "a Cargo workspace": ({"Cargo.toml": "[workspace]\n", "crates/tax/Cargo.toml": ""}, "crates/tax"),
    "a Maven module": ({"pom.xml": "<module>tax</module>", "tax/pom.xml": "", "tax/src/test/A.java": ""}, "tax"),
    "found by pytest": ({"pytest.ini": "", "uv.lock": "x", "tax/setup.py": "", "tax/test_tax.py": ""}, "tax"),
    "named by the script": ({"package.json": NODE.replace("jest", "cd api; go test"), **go_module("api")}, "api"),
    "named by the script's script": (
        {"package.json": scripts(test="npm run test:go", **{"test:go": "cd api; go test"}), **go_module("api")},
        "api",
    ),
    "in testpaths by a pattern": (
        {"pytest.ini": "testpaths = */tests\n", "uv.lock": "x", "tax/setup.py": "", "tax/tests/test_tax.py": ""},
        "tax",
    ),
    "named by the rule": ({"Makefile": "test:\n\tls services/*\n", **go_module("services/api")}, "services/api"),
}


@pytest.mark.parametrize("what", NOT_RUN)
def test_one_projects_pass_does_not_stand_for_another_that_is_edited(check_of_tests, what):
    files, folder = NOT_RUN[what]
    test = check_of_tests(f"{folder}/src/code", files)
    assert test["status"] == "skipped"
    assert f" in {folder}: " in test["message"]


@pytest.mark.parametrize("what", RUN_OR_NOT_NEEDED)
def test_a_project_that_needs_no_run_of_its_own_is_no_obstacle(check_of_tests, what):
    files, folder = RUN_OR_NOT_NEEDED[what]
    assert check_of_tests(f"{folder}/src/code", files)["status"] == "passed"


def test_a_failure_is_not_hidden_by_a_project_that_is_not_run(check_of_tests, programs):
    programs(go='[ "$1" != test ] || [ ! -e web/bug ]')
    test = check_of_tests("web/bug", {"go.mod": "", "web/package.json": NODE})
    assert test["status"] == "failed"
    assert test["baseFails"] is False


def test_it_lands_once_the_test_is_named(cli, project, programs):
    programs(go="true")
    project.diverge({"go.mod": "", "web/package.json": NODE}, {"web/app.js": "x"}, {})
    land = ("land", "-C", project.author, "--head", "feature")
    held = cli(*land)
    assert held["status"] == "blocked"
    assert "node in web" in held["reasons"][0]
    assert cli(*land, "--test", "true")["status"] == "landed"


CARGO_RAN = "running {0} tests\n\ntest result: ok. {0} passed; 0 failed\n".format
MAVEN_HAS_NONE = "[INFO] No tests to run.\n"
GO_HAS_NONE = "?   \tshop\t[no test files]\n"


@pytest.mark.parametrize(
    ("manifest", "program", "output", "status"),
    [
        ("go.mod", "go", GO_HAS_NONE, "skipped"),
        ("go.mod", "go", f"ok  \tshop/tax\t0.002s\n{GO_HAS_NONE}", "passed"),
        ("Cargo.toml", "cargo", CARGO_RAN(0), "skipped"),
        ("Cargo.toml", "cargo", CARGO_RAN(10) + CARGO_RAN(0), "passed"),
        ("pom.xml", "mvn", MAVEN_HAS_NONE, "skipped"),
        ("pom.xml", "mvn", f"[INFO] Tests run: 2, Failures: 0\n{MAVEN_HAS_NONE}", "passed"),
    ],
)
def test_a_runner_that_found_no_tests_has_not_passed(check_of_tests, programs, manifest, program, output, status):
    programs(**{program: f"[ \"$1\" = env ] || printf '{output}'"})
    assert check_of_tests("code", {manifest: ""})["status"] == status


def test_a_script_that_only_prints_has_not_passed(check_of_tests):
    assert check_of_tests("code", {"package.json": scripts(test='echo "No tests yet"')})["status"] == "skipped"


def test_tests_that_need_a_build_tag_do_not_void_another_projects_pass(check_of_tests, programs):
    programs(go=f"[ \"$1\" = env ] || printf '{GO_HAS_NONE}'")
    assert check_of_tests("web/app.js", {"web/package.json": NODE, **go_module("e2e")})["status"] == "passed"


def test_a_branch_that_removes_all_of_a_modules_tests_does_not_pass_by_anothers(cli, project, programs):
    programs(npm="true", go=f"[ \"$1\" = env ] || printf '{GO_HAS_NONE}'")
    project.diverge({"web/package.json": NODE, **go_module("api")}, {"api/a_test.go": None}, {})
    test = cli("validate", "-C", project.author, "--head", "feature")["checks"][-1]
    assert test["status"] == "skipped"
    assert "though the base has some" in test["message"]


WITH_A_WEBSITE = {"go.mod": "", "a_test.go": "", "web/package.json": NODE}
GO = f"[ \"$1\" = test ] || exit 0; [ -e a_test.go ] && echo 'ok shop' || printf '{GO_HAS_NONE}'; ! test -e bad"


@pytest.mark.parametrize("untested", [{"web/app.js": "x"}, {"a_test.go": None}], ids=["not run", "none left"])
@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_an_untested_change_does_not_hold_up_its_batch(cli, project, programs, untested, flags):
    programs(go=GO)
    project.start(WITH_A_WEBSITE)
    for name, files in {"a": plain("a"), "b": untested, "c": plain("c")}.items():
        project.push(f"agent/{name}", files)
    report = cli("land", "--all", "-C", project.author, "--refs", "agent/*", *flags)
    landed = "ready" if flags else "landed"
    assert statuses(report) == {"a": landed, "b": "blocked", "c": landed}
    assert "It is untested" in change(report, "b")["reasons"][0]


def test_an_untested_pull_request_lands_apart_on_its_checks(cli, project, github, programs, tmp_path):
    programs(go=GO)
    day = PullDay(cli, project, github, tmp_path)
    project.land(WITH_A_WEBSITE)
    day.open(plain("a"), {"web/bug.js": "x", **bad("b")}, {"web/app.js": "x"}, {"web/unchecked.js": "x"}, plain("e"))
    day.pass_checks(2, 3)
    report = cli("land", "--all", "--only-label", "ship")
    assert statuses(report) == {"#1": "landed", "#2": "blocked", "#3": "landed", "#4": "blocked", "#5": "landed"}
    assert "node in web" in change(report, "#4")["reasons"][0]
