"""What starts the workflows that `init --autopilot` writes."""

import pytest
from ruamel.yaml import YAML

from merge_gate.landing.ci.jobs import JobRole, parse_jobs
from tests.support.repos import Repo

AUTOPILOT, RELAY, TIMER = (f".github/workflows/merge-gate-{name}.yml" for name in ("autopilot", "relay", "timer"))


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path)
    repo.git("init", "-q")
    return repo


@pytest.fixture
def init(cli, repo):
    def write():
        report = cli("init", "-C", repo, "--autopilot", "--uses", "acme/merge-gate@v2")
        return {file["path"]: YAML(typ="safe").load(repo.read(file["path"])) for file in report["files"]}

    return write


def test_it_lands_in_batches_and_may_run_a_failed_job_again(init):
    token, landing = init()[AUTOPILOT]["jobs"]["land"]["steps"]
    assert token["with"]["permission-actions"] == "write"
    assert landing["with"]["batch-pr"] is True


def test_a_label_or_a_review_reaches_it_through_the_relay(init):
    written = init()
    triggers = written[RELAY]["on"]
    assert triggers["pull_request"]["types"] == ["labeled", "unlabeled", "ready_for_review"]
    assert triggers["pull_request_review"]["types"] == ["submitted", "dismissed"]
    assert written[RELAY]["name"] in written[AUTOPILOT]["on"]["workflow_run"]["workflows"]


def test_the_relay_has_no_secret_and_is_no_check_that_a_landing_waits_for(init, repo):
    assert init()[RELAY]["permissions"] == {}
    text = repo.read(RELAY)
    assert "secrets." not in text
    assert [job.role for job in parse_jobs(RELAY, text.encode())] == [JobRole.JUDGES]


def test_a_skipped_run_does_not_take_the_place_of_one_that_waits(init):
    autopilot = init()[AUTOPILOT]
    assert {"status", "check_suite"} <= set(autopilot["on"])
    assert "concurrency" not in autopilot
    assert "${{" not in autopilot["jobs"]["land"]["concurrency"]["group"]


def test_sixty_idle_days_disable_only_the_timer(init):
    written = init()
    assert [path for path, workflow in written.items() if "schedule" in workflow["on"]] == [TIMER]
    assert written[TIMER]["jobs"]["land"]["uses"] == f"./{AUTOPILOT}"
    assert "workflow_call" in written[AUTOPILOT]["on"]


def test_a_second_init_does_not_make_our_workflows_start_each_other(init):
    init()
    assert init()[AUTOPILOT]["on"]["workflow_run"]["workflows"] == ["CI", "merge-gate relay"]


def test_an_earlier_autopilot_gets_no_timer_that_could_not_call_it(cli, repo):
    repo.write({AUTOPILOT: "on: [push, schedule]\n"})
    (file,) = cli("init", "-C", repo, "--autopilot", "--uses", "acme/merge-gate@v2")["files"]
    assert file["action"] == "kept"
    assert "delete it and run this again" in file["note"]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("C/C++ CI", r"C/C\+\+ CI"),
        ("[web] tests?", r"\[web\] tests\?"),
        ("!fast *", r"\!fast \*"),
        (r"a\b", r"a\\b"),
        ('Tests ✅ "all"', 'Tests ✅ "all"'),
    ],
)
def test_a_workflows_name_matches_only_itself(init, repo, name, pattern):
    repo.write({".github/workflows/ci.yml": f"name: '{name}'\non: pull_request\n"})
    assert init()[AUTOPILOT]["on"]["workflow_run"]["workflows"][0] == pattern


def test_so_does_the_bases(init, repo):
    repo.git("commit", "-q", "--allow-empty", "-m", "Start")
    repo.git("update-ref", "refs/remotes/origin/c++", "HEAD")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/c++")
    assert init()[AUTOPILOT]["on"]["push"]["branches"] == [r"c\+\+"]


@pytest.mark.parametrize(
    ("name", "patterns"), [("1.10", ["1.10", "1.1"]), ("2", ["2"]), ("0", ["0"]), ("true", ["true"])]
)
def test_a_name_that_looks_like_a_value_is_listed_as_written_and_as_parsed(init, repo, name, patterns):
    repo.write({".github/workflows/ci.yml": f"name: {name}\non: pull_request\n"})
    assert init()[AUTOPILOT]["on"]["workflow_run"]["workflows"] == [*patterns, "merge-gate relay"]


@pytest.mark.parametrize(
    ("uses", "composite"),
    [
        ("acme/merge-gate@v2", "acme/merge-gate/runner@v2"),
        ("acme/tools/merge-gate@release/1", "acme/tools/merge-gate/runner@release/1"),
        ("acme/merge-gate/runner@v2", "acme/merge-gate/runner@v2"),
        ("acme/runner@v2", "acme/runner/runner@v2"),
    ],
)
def test_it_uses_the_composite_action_beside_the_one_that_is_named(cli, repo, uses, composite):
    cli("init", "-C", repo, "--autopilot", "--uses", uses)
    assert f"- uses: {composite}\n" in repo.read(AUTOPILOT)


@pytest.mark.parametrize("uses", ["./", "./tools/gate@1", "docker://registry.example/gate@sha256:ab"])
def test_an_image_and_a_local_path_serve_only_the_workflows_that_report(cli, repo, uses):
    refused = cli("init", "-C", repo, "--autopilot", "--uses", uses)
    assert refused.code == 2
    assert "must be OWNER/NAME@REF" in refused["error"]["message"]
    assert cli("init", "-C", repo, "--uses", uses).code == 0


def test_a_recipe_for_a_vendors_action_names_what_replaces_it(cli, repo):
    refused = cli("init", "-C", repo, "--agent", "Claude-Action")
    assert refused.code == 2
    assert "Use claude, which runs the same agent's CLI" in refused["error"]["message"]
    assert not (repo.path / ".github").exists()
