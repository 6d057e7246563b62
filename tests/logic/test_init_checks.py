"""`init --autopilot` names the checks that test every pull request, and no others."""

import pytest
from ruamel.yaml import YAML

from merge_gate.commands.init.required_checks import checks_to_require
from tests.support.repos import Repo

TESTS = "steps: [{run: make test}]"
CI = f"on: pull_request\njobs:\n  unit: {{{TESTS}}}\n  'e2e: web': {{{TESTS}}}\n"


def required(*jobs, on="pull_request"):
    workflow = YAML(typ="safe").load(f"{{on: {on}, jobs: {{{', '.join(jobs)}}}}}")
    return checks_to_require([workflow], "main")


def required_for_script(script):
    return checks_to_require([{"on": "pull_request", "jobs": {"job": {"steps": [{"run": script}]}}}], "main")


@pytest.mark.parametrize(
    "script",
    [
        "pip install -e .\npytest -q",
        "CI=1 uv run --with x python -m pytest",
        "npm ci && npm test",
        "pnpm run test:unit",
        "npx vitest run",
        "cargo +stable test \\\n  --workspace",
        "go test ./... | tee log",
        "./gradlew :app:test",
        "mvn -B verify",
        "make -j4 check",
        "bundle exec rspec",
        "tox",
        "tox -e py311",
        "python manage.py test",
        "sh scripts/run_tests.sh",
        "./ci.sh",
    ],
)
def test_a_job_that_runs_tests_is_required(script):
    assert required_for_script(script) == ["job"]


@pytest.mark.parametrize(
    "script",
    [
        "npm ci",
        "pip install pytest",
        "npm install --save-dev test",
        "cargo check",
        "tox -e lint",
        "test -f README.md",
        "echo 'now; make test'",
        "# make test",
        "pytest || true",
        "gh pr edit --add-label needs-tests",
        "python label_tests.py",
        "ruff check tests",
        "merge-gate validate --test 'make test'",
    ],
)
def test_a_job_that_only_mentions_them_is_not(script):
    assert required_for_script(script) == []


@pytest.mark.parametrize(
    "on",
    [
        "[push, pull_request]",
        "{pull_request: }",
        "{pull_request: {branches: [main]}}",
        "{pull_request: {branches: '**'}}",
        "{pull_request: {branches-ignore: [gh-pages], types: [opened, synchronize, labeled]}}",
    ],
)
def test_triggers_that_every_pull_request_raises(on):
    assert required(f"unit: {{{TESTS}}}", on=on) == ["unit"]


@pytest.mark.parametrize(
    "on",
    [
        "push",
        "pull_request_target",
        "{pull_request: {paths: [src/**]}}",
        "{pull_request: {paths-ignore: [docs/**]}}",
        "{pull_request: {types: [labeled]}}",
        "{pull_request: {types: opened}}",
        "{pull_request: {branches: [release/*]}}",
        "{pull_request: {branches: ['*', '!main']}}",
        "{pull_request: {branches-ignore: [main]}}",
        "true",
    ],
)
def test_a_workflow_that_some_pull_requests_never_start_is_not_required(on):
    assert required(f"unit: {{{TESTS}}}", on=on) == []


@pytest.mark.parametrize(
    "jobs",
    [
        f"unit: {{if: x, {TESTS}}}",
        f"unit: {{if: false, {TESTS}}}",
        f"changes: {{if: x}}, build: {{needs: changes}}, unit: {{needs: [build], {TESTS}}}",
        f"unit: {{needs: unit, {TESTS}}}",
        f"unit: {{strategy: {{matrix: '${{{{ fromJSON(x) }}}}'}}, {TESTS}}}",
        f"unit: {{continue-on-error: true, {TESTS}}}",
        "unit: {steps: [{run: make test, if: x}]}",
        "unit: {steps: [{run: make test, continue-on-error: true}]}",
        "test: {steps: [{uses: actions/labeler@v5}]}",
        f"unit: {{name: '${{{{ matrix.name }}}}', {TESTS}}}",
        f"unit: {{name: check, {TESTS}}}, check: {{steps: [{{uses: actions/labeler@v5}}]}}",
        "a: 1, b: [x], c: {steps: 2}, d: {steps: [3, {run: [4]}], needs: {e: f}}",
    ],
)
def test_a_job_that_may_be_skipped_or_pass_untested_is_not_required(jobs):
    assert required(jobs) == []


@pytest.mark.parametrize(
    ("settings", "glob"),
    [
        ("name: Unit tests", "Unit tests"),
        ("needs: build", "unit"),
        ("strategy: {matrix: {python: ['3.11']}}", "unit *"),
        ("name: 'py${{ matrix.v }} [fast]', strategy: {matrix: {v: [3]}}", "py* [[]fast]*"),
    ],
)
def test_the_name_is_the_one_that_github_gives_the_check(settings, glob):
    assert required("build: {}", f"unit: {{{settings}, {TESTS}}}") == [glob]


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path)
    repo.git("init", "-q")
    return repo


def init(cli, repo):
    return cli("init", "-C", repo, "--autopilot", "--uses", "acme/merge-gate@v2")


def landing_inputs(repo):
    workflow = YAML(typ="safe").load(repo.read(".github/workflows/merge-gate-autopilot.yml"))
    return workflow["jobs"]["land"]["steps"][-1]["with"]


def test_init_writes_the_names_and_says_so(cli, repo):
    repo.write({".github/workflows/ci.yml": CI})
    report = init(cli, repo)
    assert landing_inputs(repo)["require-check"].splitlines() == ["unit", "e2e: web"]
    assert "unit, e2e: web" in report["files"][0]["note"]
    assert report["warnings"] == []
    assert init(cli, repo)["files"][0]["action"] == "unchanged"


def test_the_owner_of_an_earlier_autopilot_is_told_the_names(cli, repo):
    repo.write({".github/workflows/ci.yml": CI, ".github/workflows/merge-gate-autopilot.yml": "mine\n"})
    (file,) = init(cli, repo)["files"]
    assert file["action"] == "kept"
    assert "unit, e2e: web" in file["note"]


def test_where_it_finds_none_it_says_what_to_do(cli, repo):
    repo.write({".github/workflows/label.yml": "on: pull_request\njobs:\n  label: {steps: [{uses: a/labeler@v5}]}\n"})
    (warning,) = init(cli, repo)["warnings"]
    assert "`require-check`" in warning
    assert "require-check" not in landing_inputs(repo)


def test_it_does_not_override_the_config(cli, repo):
    repo.write({".github/workflows/ci.yml": CI, ".merge-gate.toml": "[land]\nrequire-checks = ['buildkite']\n"})
    assert init(cli, repo)["warnings"] == []
    assert "require-check" not in landing_inputs(repo)


def test_it_does_not_require_what_the_config_ignores(cli, repo):
    repo.write({".github/workflows/ci.yml": CI, ".merge-gate.toml": "[land]\nignore-checks = ['e2e*']\n"})
    init(cli, repo)
    assert landing_inputs(repo)["require-check"].splitlines() == ["unit"]
