"""The workflows that `init --agent` writes, run step by step with a script for the agent."""

import re
import subprocess
from functools import partial

import pytest
from ruamel.yaml import YAML

from merge_gate.commands.init.agent_clis import AGENT_CLIS
from tests.support.action import ROOT
from tests.support.jobs import Job
from tests.support.repos import Executable, Repo, lines

KEY = "the-agents-key"
# As `npm install --global --prefix FOLDER PACKAGE` does, it links to a script for whichever Node is on PATH.
NPM = """mkdir -p "$4/bin" "$4/lib" && cp {script} "$4/lib/cli.js" && chmod +x "$4/lib/cli.js"
for program in claude codex gemini; do ln -s ../lib/cli.js "$4/bin/$program"; done"""
KEEP_BOTH = "sed -i -e '/^|||||||/,/^=======/d' -e '/^<<<<<<</d' -e '/^>>>>>>>/d' app.txt"


@pytest.fixture
def written(cli, project):
    def write(agent, *flags):
        clone = project.clone()
        cli("init", "-C", clone, "--agent", agent, *flags, "--uses", "acme/merge-gate@v2")
        return {path.name: YAML(typ="safe").load(path) for path in clone.path.glob(".github/workflows/*")}

    return write


@pytest.fixture
def agent_runs(tmp_path):
    path = tmp_path / "agent-runs"
    path.touch()
    return path


@pytest.fixture
def job(tmp_path, github, action, agent_runs):
    def new(event_name, contexts=None, edit=KEEP_BOTH, **programs):
        def merge_gate(job, inputs):
            event = {"ref": "refs/heads/main", "after": github.tip("main")} if event_name == "push" else {}
            run = action(event_name, event, job.workspace, **inputs)
            job.log += run.log
            return run.outputs if run.code == 0 else None

        # The script edits only if it got its task and its key, and no token of ours.
        keys = "".join(f"${cli.key_variable}" for cli in AGENT_CLIS.values())
        script = tmp_path / "agent.js"
        script.write_text(
            f'#!/usr/bin/env node\ntest "{keys}" = {KEY} && grep -q app.txt "$MERGE_GATE_TASK_FILE" && '
            f"! env | grep -q {github.token[:12]} && echo >> {agent_runs} && {edit}\n"
        )
        actions = {
            "acme/merge-gate": merge_gate,
            "acme/merge-gate/runner": merge_gate,
            "actions/checkout": lambda *_: {},
            "actions/create-github-app-token": lambda *_: {"token": github.token},
            "actions/setup-node": set_up_node,
            "VENDOR/agent-action": partial(vendors_action, edit),
        }
        known = {f"secrets.{cli.secret}": KEY for cli in AGENT_CLIS.values()}
        known |= dict.fromkeys(("vars.MERGE_GATE_PAUSED", "vars.APP_CLIENT_ID", "secrets.APP_PRIVATE_KEY"), "")
        programs = {"npm": NPM.format(script=script), "sysctl": "exit 255", "sudo": "exit 1"} | programs
        return Job(tmp_path / event_name, known | (contexts or {}), actions, programs)

    return new


def set_up_node(job, inputs):
    """Its Node runs shell scripts, and tells them which one it is."""
    name = "recent" if inputs.get("node-version") == "lts/*" else "project"
    folder = Repo(job.workspace.parent / name)
    folder.write({"node": Executable(f'#!/bin/sh\nRUN_BY={name} exec sh "$@"\n')})
    job.add_path(folder.path)
    return {}


def vendors_action(edit, job, inputs):
    task = job.workspace / re.search(r"\S+task\.md", inputs["prompt"])[0]
    assert "app.txt" in task.read_text()
    if subprocess.run(["sh", "-c", edit], cwd=task.parents[1]).returncode:
        return None
    return {}


def wake_and_resolve(job, github, workflows, edit=KEEP_BOTH, **programs):
    """Whether the agent's job passed, and its log."""
    github.open_pull(7)
    assert job("push").run(workflows["merge-gate.yml"], "gate")
    return resolve_as_woken(job, github, workflows, edit, **programs)


def resolve_as_woken(job, github, workflows, edit, **programs):
    (dispatch,) = github.dispatches
    receiver = workflows["merge-gate-agent.yml"]
    assert receiver["on"] == {"repository_dispatch": {"types": [dispatch["event_type"]]}}
    payload = {f"github.event.client_payload.{name}": value for name, value in dispatch["client_payload"].items()}
    resolving = job("repository_dispatch", payload, edit, **programs)
    return resolving.run(receiver, "resolve"), resolving.log


@pytest.mark.parametrize("agent", AGENT_CLIS)
def test_a_push_to_the_base_ends_in_a_pushed_resolution(project, github, job, written, agent_runs, agent):
    _, head, base = project.conflict()
    passed, log = wake_and_resolve(job, github, written(agent))
    assert (passed, agent_runs.read_text()) == (True, "\n"), log
    assert project.origin.git("log", "-1", "--format=%P", "feature") == f"{head} {base}"
    assert project.origin.git("show", "feature:app.txt") == lines(l5="branch\nbase").strip()
    assert github.token not in log


def test_what_a_rule_settles_starts_no_agent(project, github, job, written, agent_runs):
    project.diverge({"NEWS.md": "- old\n"}, {"NEWS.md": "- old\n- mine\n"}, {"NEWS.md": "- old\n- theirs\n"})
    passed, log = wake_and_resolve(job, github, written("claude"))
    assert (passed, agent_runs.read_text()) == (True, ""), log
    assert project.origin.git("show", "feature:NEWS.md") == "- old\n- theirs\n- mine"


def test_an_agent_that_does_nothing_fails_the_job(project, github, job, written):
    _, head, _ = project.conflict()
    passed, log = wake_and_resolve(job, github, written("gemini"), edit="true")
    assert (passed, project.origin.sha("feature"), "app.txt" in log) == (False, head, True)


@pytest.mark.parametrize("tested_by", ["its CI", "merge-gate"])
def test_the_autopilot_wakes_the_same_workflow_for_a_failure(project, github, job, written, tested_by):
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
    workflows = written("claude", "--autopilot")
    autopilot, receiver = workflows["merge-gate-autopilot.yml"], workflows["merge-gate-agent.yml"]
    assert job("push").run(autopilot, "land")
    passed, log = resolve_as_woken(job, github, workflows, "grep -q 'is at fault' && sed -i s/broken/mended/ app.txt")
    assert passed, log
    assert project.origin.sha("feature^") == head
    assert "by the agent, outside the hunks" in github.bodies(7)[0]
    granted = receiver["jobs"]["resolve"]["steps"][-2]["with"]
    assert granted["permission-pull-requests"] == "write"
    assert {"permission-actions", "permission-checks", "permission-statuses"} <= set(granted)
    assert receiver["name"] in autopilot["on"]["workflow_run"]["workflows"]


def test_an_agent_that_cannot_start_is_told_to_the_author_at_once(project, github, job, written):
    project.conflict()
    passed, _ = wake_and_resolve(job, github, written("codex"), edit="false")
    assert not passed
    assert github.state(7)["pause"]["kind"] == "agent_failed"
    assert github.bodies(7)[1].startswith("@agent ")


def test_the_agent_keeps_its_recent_node_and_the_project_its_own(project, github, job, written, tmp_path):
    project.conflict()
    project.land({".nvmrc": "16\n"})
    seen = tmp_path / "seen"
    edit = f"""echo "agent $RUN_BY" > {seen} && node -c 'echo "its commands $RUN_BY"' >> {seen} && {KEEP_BOTH}"""
    passed, log = wake_and_resolve(job, github, written("gemini"), edit)
    assert passed, log
    assert seen.read_text().splitlines() == ["agent recent", "its commands project"]


def test_for_codex_a_runner_that_restricts_user_namespaces_allows_them(project, github, job, written):
    project.conflict()
    passed, log = wake_and_resolve(job, github, written("codex"), sysctl="echo 1", sudo='echo "as root: $*"')
    assert passed, log
    assert "as root: sysctl -w kernel.apparmor_restrict_unprivileged_userns=0" in log


def with_a_vendors_action(workflows):
    recipe = (ROOT / "docs/recipes/agent-as-action.yml").read_text().replace("OWNER", "acme")
    return workflows | {"merge-gate-agent.yml": YAML(typ="safe").load(recipe)}


def test_the_recipe_for_a_vendors_action(project, github, job, written):
    project.conflict()
    passed, log = wake_and_resolve(job, github, with_a_vendors_action(written("claude")))
    assert passed, log
    assert project.origin.git("show", "feature:app.txt") == lines(l5="branch\nbase").strip()


def test_a_vendors_action_that_fails_is_told_to_the_author_at_once(project, github, job, written):
    project.conflict()
    passed, _ = wake_and_resolve(job, github, with_a_vendors_action(written("claude")), edit="false")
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
    fixing = job("workflow_dispatch", {"matrix.pr": 7})
    assert fixing.run(YAML(typ="safe").load(recipe), "fix"), fixing.log
    assert project.origin.sha("feature^2") == project.origin.sha("main")
