"""The workflows that `init` writes. The autopilot is fitted to the repository's base branch and to its own CI."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from merge_gate.adapters.files import inside
from merge_gate.adapters.git.checkout import Checkout
from merge_gate.commands.init.required_checks import as_list, checks_to_require
from merge_gate.commands.init.spec import PLACEHOLDER, InitInput, WrittenFile
from merge_gate.commands.init.writing import create, read_if_present, template
from merge_gate.landing.assess.policy import matches_check
from merge_gate.model.config import CONFIG_PATH, parse_config
from merge_gate.model.context import Context

WORKFLOWS = ".github/workflows"
# In each template, the name and the triggers end where this begins.
_AFTER_THE_TRIGGERS = "permissions: {}"
# What an agent's workflow calls it, and the secret that holds its key.
_AGENTS = {
    "claude": ("Claude Code", "ANTHROPIC_API_KEY"),
    "codex": ("Codex", "OPENAI_API_KEY"),
    "gemini": ("Gemini CLI", "GEMINI_API_KEY"),
}
_ACTIONS_PERMISSIONS = "    permissions:\n      contents: read # all that the agent's step gets\n"
_NO_WORKFLOW = "No workflow that checks pull requests was found. Name yours under `workflow_run`, in place of CI."
_NO_TEST_JOB = (
    "No job was found that runs tests on every pull request. Name yours in the autopilot's `require-check`, or set "
    "its `test`. Until then a green check stands in for a test only if its job or workflow is named for testing."
)
_AUTOPILOT = "merge-gate-autopilot.yml"
_EARLIER_AUTOPILOT = (
    "Yours lacks `workflow_call`, so no relay and no timer were written. For all three, delete it and run this again."
)
_CHECKING_EVENTS = {"pull_request", "pull_request_target", "push"}
_REQUIRE_CHECK_PLACE = "          # require-check: test # the checks that run your tests, one a line\n"


@dataclass(frozen=True)
class WorkflowFile:
    name: str
    text: str
    if_kept: str = "Yours differs from the recommended one."
    note: str = ""


def write_workflows(checkout: Checkout, root: Path, inputs: InitInput, context: Context) -> list[WrittenFile]:
    chosen = _landing(checkout, root, inputs, context) if inputs.autopilot else _finding_conflicts(inputs)
    if inputs.agent and inputs.agent != "copilot":
        chosen.append(WorkflowFile("merge-gate-agent.yml", agent_workflow(inputs.agent)))
    written = []
    for workflow in chosen:
        path = inside(root, f"{WORKFLOWS}/{workflow.name}")
        file = create(root, path, workflow.text.replace(PLACEHOLDER, inputs.uses), workflow.if_kept)
        written.append(file.model_copy(update={"note": f"{file.note} {workflow.note}".strip()}))
    return written


def agent_workflow(agent: str) -> str:
    """Every agent's starts alike. A CLI is then run by `resolve`, and an Action between two runs of it."""
    title, secret = _AGENTS[agent.removesuffix("-action")]
    start = template("agent.yml")
    steps = template(f"agents/{agent}.yml")
    if agent.endswith("-action"):
        title += "'s Action"
        start = start.replace("    steps:\n", f"{_ACTIONS_PERMISSIONS}    steps:\n")
        steps = template("around-action.yml").replace("        uses: AGENT_ACTION\n", steps)
    return start.replace("AGENT_TITLE", title).replace("AGENT_SECRET", secret) + steps


def _finding_conflicts(inputs: InitInput) -> list[WorkflowFile]:
    if not inputs.agent:
        return _on_push_and_daily(template("workflow.yml"), WorkflowFile.if_kept)
    if inputs.agent == "copilot":  # which runs on GitHub's side, and needs only the mention
        return _on_push_and_daily(template("agents/copilot.yml"), _to_wake("mention"))
    return _on_push_and_daily(_waking_workflow(), _to_wake("dispatch-event: fix-conflict"))


def _waking_workflow() -> str:
    """The plain one, which also starts the agent's."""
    about = "# Finds conflicts, and sends the event `fix-conflict` for each pull request whose fix can land next.\n"
    settings = ["dispatch-event: fix-conflict", "wake: next", "wake-timeout: 60", "fail-on-conflict: false"]
    text = template("workflow.yml").replace("contents: read", "contents: write # sending the event")
    return about + text.replace("with:", "\n          ".join(["with:", *settings]))


def _on_push_and_daily(on_push: str, if_kept: str) -> list[WorkflowFile]:
    """The same job twice, so that both runs wake in the same way."""
    daily = template("schedule.yml") + on_push[on_push.index(_AFTER_THE_TRIGGERS) :]
    return [WorkflowFile("merge-gate.yml", on_push, if_kept), WorkflowFile("merge-gate-daily.yml", daily, if_kept)]


def _to_wake(setting: str) -> str:
    return f"Yours wakes the agent only if it sets `{setting}`. For the recommended one, delete it and run this again."


def _landing(checkout: Checkout, root: Path, inputs: InitInput, context: Context) -> list[WorkflowFile]:
    """The autopilot, and the two that start it."""
    autopilot = _autopilot(checkout, root, inputs, context)
    present = inside(root, f"{WORKFLOWS}/{_AUTOPILOT}")
    if present.is_file() and b"workflow_call" not in present.read_bytes():
        return [replace(autopilot, if_kept=_EARLIER_AUTOPILOT)]
    return [autopilot, *(WorkflowFile(f"merge-gate-{name}", template(name)) for name in ("relay.yml", "timer.yml"))]


def _autopilot(checkout: Checkout, root: Path, inputs: InitInput, context: Context) -> WorkflowFile:
    base = _base_branch(checkout)
    workflows = _read_workflows(root)
    text = template("autopilot.yml").replace('branches: ["main"]', f"branches: {_as_patterns([base])}")
    names = [name for name, workflow in workflows if _CHECKING_EVENTS & set(as_list(workflow.get("on")))]
    if not names:
        context.warn(_NO_WORKFLOW)
        names = ["CI"]
    names.append("merge-gate relay")
    if inputs.agent:  # an agent that pushes nothing starts no CI, and others may be waiting behind its pull request
        names.append("merge-gate agent")
    text = text.replace('workflows: ["CI"]', f"workflows: {_as_patterns(names)}")
    checks = _checks_to_write([workflow for _, workflow in workflows], base, root, context)
    if not checks:
        return WorkflowFile(_AUTOPILOT, text)
    lines = "".join(f"            {check}\n" for check in checks)
    setting = f"          require-check: | # the checks that run the tests, one a line\n{lines}"
    note = f"These jobs test every pull request, and so belong in `require-check`: {', '.join(checks)}."
    return WorkflowFile(_AUTOPILOT, text.replace(_REQUIRE_CHECK_PLACE, setting), note=note)


def _as_patterns(names: list[str]) -> str:
    """A list in YAML, in which each matches only itself. GitHub refuses a whole workflow for a bare `C++`."""
    return json.dumps([re.sub(r"[\\*?+\[\]]|^!", r"\\\g<0>", name) for name in names], ensure_ascii=False)


def _checks_to_write(workflows: list[Any], base: str, root: Path, context: Context) -> list[str]:
    """The input would override the config, so what the config says about checks comes first."""
    config, _ = parse_config(read_if_present(root / CONFIG_PATH))
    if config.land.require_checks:
        return []
    found = checks_to_require(workflows, base)
    checks = [check for check in found if not matches_check([check], config.land.ignore_checks)]
    if not checks:
        context.warn(_NO_TEST_JOB)
    return checks


def _base_branch(checkout: Checkout) -> str:
    if remote_head := checkout.full_name("refs/remotes/origin/HEAD"):
        return remote_head.removeprefix("refs/remotes/origin/")
    is_master = checkout.commit_of("refs/heads/master") and not checkout.commit_of("refs/heads/main")
    return "master" if is_master else "main"


def _read_workflows(root: Path) -> list[tuple[str, dict[str, Any]]]:
    """The project's own, each with its name."""
    workflows = []
    for path in sorted((root / WORKFLOWS).glob("*.y*ml")):
        try:
            workflow = YAML(typ="safe").load(path)
        except (YAMLError, OSError, ValueError, TypeError, RecursionError):
            continue  # GitHub cannot run it either
        if isinstance(workflow, dict) and not path.name.startswith("merge-gate"):
            workflows.append((str(workflow.get("name") or f"{WORKFLOWS}/{path.name}"), workflow))
    return workflows
