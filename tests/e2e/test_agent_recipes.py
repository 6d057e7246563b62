"""The workflows that `init --agent` writes, run step by step with a script for the agent."""

import re
import shlex
import subprocess

import pytest
from ruamel.yaml import YAML

from tests.support.action import ROOT
from tests.support.cli import MERGE_GATE
from tests.support.jobs import Job
from tests.support.repos import lines

KEY = "the-agents-key"
CLIS = {"claude": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY", "gemini": "GEMINI_API_KEY"}
# Each Action's inputs for the key and for the task, as its action.yml names them.
ACTIONS = {
    "anthropics/claude-code-action": ("anthropic_api_key", "prompt"),
    "openai/codex-action": ("openai-api-key", "prompt-file"),
    "google-github-actions/run-gemini-cli": ("gemini_api_key", "prompt"),
}
RECIPES = [*CLIS, *(f"{name}-action" for name in CLIS)]
KEEP_BOTH = "sed -i -e '/^|||||||/,/^=======/d' -e '/^<<<<<<</d' -e '/^>>>>>>>/d' app.txt"


@pytest.fixture
def written(cli, project):
    def write(agent, *flags):
        clone = project.clone()
        cli("init", "-C", clone, "--agent", agent, *flags, "--uses", "acme/merge-gate@v1")
        return {path.name: YAML(typ="safe").load(path) for path in clone.path.glob(".github/workflows/*")}

    return write


@pytest.fixture
def agent_runs(tmp_path):
    path = tmp_path / "agent-runs"
    path.touch()
    return path


@pytest.fixture
def job(tmp_path, github, action, agent_runs):
    def new(event_name, contexts=None, edit=KEEP_BOTH):
        # The script edits only if it got its task and its key, and no token of ours.
        work = f'grep -q app.txt "$MERGE_GATE_TASK_FILE" && test -z "$GITHUB_TOKEN" && echo >> {agent_runs} && {edit}'
        programs = {name: f'test "${variable}" = {KEY} && {work}' for name, variable in CLIS.items()}
        programs |= {"npm": "true", "merge-gate": f'exec {shlex.join(MERGE_GATE)} "$@"'}
        programs["pipx"] = 'test "$2" = git+https://github.com/acme/merge-gate@v1'
        actions = {name: agents_action(*inputs, edit, agent_runs) for name, inputs in ACTIONS.items()}
        actions["actions/create-github-app-token"] = lambda *_: {"token": github.token, "app-slug": "gate"}
        actions["acme/merge-gate"] = lambda _, inputs: action.on_push("main", **inputs).outputs
        known = {f"secrets.{name}_API_KEY": KEY for name in ("ANTHROPIC", "OPENAI", "GEMINI")}
        known |= dict.fromkeys(("vars.MERGE_GATE_PAUSED", "vars.APP_CLIENT_ID", "secrets.APP_PRIVATE_KEY"), "")
        known |= {"github.token": "read-only", "github.event_name": event_name}
        return Job(tmp_path / event_name, known | (contexts or {}), actions, programs)

    return new


def agents_action(key_input, task_input, edit, agent_runs):
    def run(job, inputs):
        task = job.workspace / re.search(r"\S+task\.md", inputs[task_input])[0]
        assert (inputs[key_input], "app.txt" in task.read_text()) == (KEY, True)
        with task.open() as told:
            ran = subprocess.run(["sh", "-c", f"echo >> {agent_runs}; {edit}"], cwd=task.parents[1], stdin=told)
        return None if ran.returncode else {}

    return run


def wake_and_resolve(job, github, workflows, edit=KEEP_BOTH):
    """Whether the agent's job passed, and its log."""
    github.open_pull(7)
    assert job("push").run(workflows["merge-gate.yml"], "gate")
    return resolve_as_woken(job, github, workflows, edit)


def resolve_as_woken(job, github, workflows, edit):
    (dispatch,) = github.dispatches
    receiver = workflows["merge-gate-agent.yml"]
    assert receiver["on"] == {"repository_dispatch": {"types": [dispatch["event_type"]]}}
    payload = {f"github.event.client_payload.{name}": value for name, value in dispatch["client_payload"].items()}
    resolving = job("repository_dispatch", payload, edit)
    return resolving.run(receiver, "resolve"), resolving.log


@pytest.mark.parametrize("agent", RECIPES)
def test_a_push_to_the_base_ends_in_a_pushed_resolution(project, github, job, written, agent_runs, agent):
    _, head, base = project.conflict()
    passed, log = wake_and_resolve(job, github, written(agent))
    assert (passed, agent_runs.read_text()) == (True, "\n"), log
    assert project.origin.git("log", "-1", "--format=%P", "feature") == f"{head} {base}"
    assert project.origin.git("show", "feature:app.txt") == lines(l5="branch\nbase").strip()
    assert github.token not in log


@pytest.mark.parametrize("agent", ["claude", "claude-action"])
def test_what_a_rule_settles_starts_no_agent(project, github, job, written, agent_runs, agent):
    project.diverge({"NEWS.md": "- old\n"}, {"NEWS.md": "- old\n- mine\n"}, {"NEWS.md": "- old\n- theirs\n"})
    passed, log = wake_and_resolve(job, github, written(agent))
    assert (passed, agent_runs.read_text()) == (True, ""), log
    assert project.origin.git("show", "feature:NEWS.md") == "- old\n- theirs\n- mine"


@pytest.mark.parametrize("agent", ["gemini", "gemini-action"])
def test_an_agent_that_does_nothing_fails_the_job(project, github, job, written, agent):
    _, head, _ = project.conflict()
    passed, log = wake_and_resolve(job, github, written(agent), edit="true")
    assert (passed, project.origin.sha("feature"), "app.txt" in log) == (False, head, True)


@pytest.mark.parametrize("agent", ["claude", "claude-action"])
@pytest.mark.parametrize("tested_by", ["its CI", "merge-gate"])
def test_the_autopilot_wakes_the_same_workflow_for_a_failure(project, github, job, written, agent, tested_by):
    _, head, _ = project.diverge(
        {"app.txt": "3\n"}, {"app.txt": "3\nprice = total(cart, broken)\n"}, {"news.txt": "x\n"}
    )
    github.open_pull(7, labels=["automerge"])
    if tested_by == "its CI":
        github.fail_job(7, "test", "app.txt is at fault")
        github.workflow_runs[head, 1]["run_attempt"] = 2  # it has had its one more try
    else:
        project.land(
            {".merge-gate.toml": '[validate]\ntest = "! grep -q broken app.txt || ! echo app.txt is at fault"\n'}
        )
    workflows = written(agent, "--autopilot")
    autopilot, receiver = workflows["merge-gate-autopilot.yml"], workflows["merge-gate-agent.yml"]
    assert job("push").run(autopilot, "land")
    passed, log = resolve_as_woken(job, github, workflows, "grep -q 'is at fault' && sed -i s/broken/mended/ app.txt")
    assert passed, log
    assert project.origin.sha("feature^") == head
    assert "by the agent, outside the hunks" in github.bodies(7)[0]
    granted = receiver["jobs"]["resolve"]["steps"][0]["with"]
    assert granted["permission-pull-requests"] == "write"
    assert {"permission-actions", "permission-checks", "permission-statuses"} <= set(granted)
    assert receiver["name"] in autopilot["on"]["workflow_run"]["workflows"]


@pytest.mark.parametrize("agent", ["codex", "codex-action"])
def test_an_agent_that_cannot_start_is_told_to_the_author_at_once(project, github, job, written, agent):
    project.conflict()
    passed, _ = wake_and_resolve(job, github, written(agent), edit="false")
    assert not passed
    assert github.state(7)["pause"]["kind"] == "agent_failed"
    assert github.bodies(7)[1].startswith("@agent ")


def test_copilot_is_mentioned_once_with_a_persons_token(project, github, job, written):
    project.conflict()
    github.open_pull(7)
    github.login = "maintainer"
    workflows = written("copilot")
    for event, name in (("push", "merge-gate.yml"), ("schedule", "merge-gate-daily.yml")):
        assert job(event, {"secrets.COPILOT_MENTION_TOKEN": github.token}).run(workflows[name], "gate")
    assert len([body for body in github.bodies(7) if body.startswith("@copilot")]) == 1


def test_the_matrix_recipe_uses_the_agent_of_the_config(project, github, job):
    project.conflict()
    project.land({".merge-gate.toml": f'[resolve]\nagent = "{KEEP_BOTH}"\n'})
    github.open_pull(7)
    recipe = (ROOT / "docs/recipes/start-agents.yml").read_text().replace("OWNER", "acme")
    fixing = job("push", {"matrix.pr": 7})
    assert fixing.run(YAML(typ="safe").load(recipe), "fix"), fixing.log
    assert project.origin.sha("feature^2") == project.origin.sha("main")
