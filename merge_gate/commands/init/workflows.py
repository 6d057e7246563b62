"""The workflows that `init` writes. The autopilot is fitted to the repository's base branch and to its own CI."""

import json
import re
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from merge_gate.adapters.files import inside
from merge_gate.adapters.git.checkout import Checkout
from merge_gate.commands.init.agent_clis import AGENT_CLIS
from merge_gate.commands.init.required_checks import as_list, checks_to_require
from merge_gate.commands.init.set_up import SetUp, find_set_up
from merge_gate.commands.init.spec import PLACEHOLDER, InitInput, WrittenFile
from merge_gate.commands.init.writing import create, read_if_present, template
from merge_gate.landing.assess.policy import matches_check
from merge_gate.model.config import CONFIG_PATH, parse_config
from merge_gate.model.context import Context
from merge_gate.model.text import some_of

WORKFLOWS = ".github/workflows"
# In each template, the name and the triggers end where this begins.
_AFTER_THE_TRIGGERS = "permissions: {}"
_RUNNER_PLACEHOLDER = "OWNER/merge-gate/runner@v2"
_SET_UP_PLACE = "      # Set up here whatever else your tests and lock files need.\n"
_READING_VERSIONS = "    permissions:\n      contents: read # the version files\n"
_NO_WORKFLOW = "No workflow that checks pull requests was found. Name yours under `workflow_run`, in place of CI."
_NO_TEST_JOB = (
    "No job was found that runs tests on every pull request. Name yours in the autopilot's `require-check`, or set "
    "its `test`. Until then a green check stands in for a test only if its job or workflow is named for testing."
)
_NOT_SET_UP = (
    "No set-up step was written for {files}. If the runner lacks those tools, add steps where the workflows say "
    '"Set up here".'
)
_EARLIER_TIMER = "Yours differs. Its job must grant `contents: read` if the autopilot's does, or GitHub refuses it."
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
    if inputs.agent in AGENT_CLIS:
        chosen.append(_agent_workflow(inputs.agent))
    if inputs.uses_the_runner:
        set_up = find_set_up(checkout, root)
        chosen = [_with_set_up(workflow, set_up) for workflow in chosen]
        if set_up.left_out:
            context.warn(_NOT_SET_UP.format(files=some_of(set_up.left_out, 10)))
    addresses = {PLACEHOLDER: inputs.uses, _RUNNER_PLACEHOLDER: _composite_of(inputs.uses)}
    written = []
    for workflow in chosen:
        path = inside(root, f"{WORKFLOWS}/{workflow.name}")
        file = create(root, path, _filled(workflow.text, addresses), workflow.if_kept)
        written.append(file.model_copy(update={"note": f"{file.note} {workflow.note}".strip()}))
    return written


def _filled(text: str, values: dict[str, str]) -> str:
    """In one pass, so that no value is taken for a placeholder."""
    return re.sub("|".join(map(re.escape, values)), lambda placeholder: values[placeholder[0]], text)


def _composite_of(uses: str) -> str:
    """The composite Action's address. It is in the folder `runner`, beside the Docker Action."""
    place, _, ref = uses.partition("@")
    if place.endswith("/runner") and place.count("/") > 1:
        return uses
    return f"{place}/runner@{ref}"


def _agent_workflow(agent: str) -> WorkflowFile:
    cli = AGENT_CLIS[agent]
    values = {
        "AGENT_TITLE": cli.title,
        "AGENT_SECRET": cli.secret,
        "AGENT_KEY_VARIABLE": cli.key_variable,
        "AGENT_PACKAGE": cli.package,
        "AGENT_PROGRAM": agent,
        "AGENT_COMMAND": cli.command,
    }
    text = _filled(template("agent.yml"), values)
    if agent == "codex":
        text = _with_steps(text, template("user-namespaces.yml"))
    return WorkflowFile("merge-gate-agent.yml", text)


def _with_set_up(workflow: WorkflowFile, set_up: SetUp) -> WorkflowFile:
    if _SET_UP_PLACE not in workflow.text:
        return workflow
    text = _with_steps(workflow.text, set_up.steps)
    if any(choice.file for choice in set_up.choices):
        text = text.replace("    steps:\n", f"{_READING_VERSIONS}    steps:\n", 1)
    return replace(workflow, text=text, note=f"{workflow.note} {set_up.note}".strip())


def _with_steps(text: str, steps: str) -> str:
    """Puts the steps at the template's place for set-up, which comes before the App's token is made."""
    return text.replace(_SET_UP_PLACE, textwrap.indent(steps, " " * 6) + _SET_UP_PLACE, 1)


def _finding_conflicts(inputs: InitInput) -> list[WorkflowFile]:
    if not inputs.agent:
        return _on_push_and_daily(template("workflow.yml"), WorkflowFile.if_kept)
    if inputs.agent == "copilot":  # which runs on GitHub's side, and needs only the mention
        return _on_push_and_daily(template("copilot.yml"), _to_wake("mention"))
    return _on_push_and_daily(_waking_workflow(), _to_wake("dispatch-event: fix-conflict"))


def _waking_workflow() -> str:
    """The workflow that finds conflicts, with the settings that make it start the agent's workflow."""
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
    relay = WorkflowFile("merge-gate-relay.yml", template("relay.yml"))
    timer = WorkflowFile("merge-gate-timer.yml", template("timer.yml"), _EARLIER_TIMER)
    return [autopilot, relay, timer]


def _autopilot(checkout: Checkout, root: Path, inputs: InitInput, context: Context) -> WorkflowFile:
    base = _base_branch(checkout)
    workflows = _read_workflows(root)
    text = template("autopilot.yml").replace('branches: ["main"]', f"branches: {_as_patterns([base])}")
    names = []
    for path, workflow in workflows.items():
        if _CHECKING_EVENTS & set(as_list(workflow.get("on"))):
            names += _names_of(path, workflow)
    if not names:
        context.warn(_NO_WORKFLOW)
        names = ["CI"]
    names.append("merge-gate relay")
    if inputs.agent:  # an agent that pushes nothing starts no CI, and others may be waiting behind its pull request
        names.append("merge-gate agent")
    text = text.replace('workflows: ["CI"]', f"workflows: {_as_patterns(names)}")
    checks = _checks_to_write(list(workflows.values()), base, root, context)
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


def _read_workflows(root: Path) -> dict[Path, dict[str, Any]]:
    """The project's own workflows, and not ours."""
    workflows = {}
    for path in sorted((root / WORKFLOWS).glob("*.y*ml")):
        try:
            workflow = YAML(typ="safe").load(path)
        except (YAMLError, OSError, ValueError, TypeError, RecursionError):
            continue  # GitHub cannot run it either
        if isinstance(workflow, dict) and not path.name.startswith("merge-gate"):
            workflows[path] = workflow
    return workflows


def _names_of(path: Path, workflow: dict[str, Any]) -> list[str]:
    """A name without quotes may look like a number. GitHub's published parser reads 1.10 as 1.1, so both count."""
    name = workflow.get("name")
    if name is None or isinstance(name, str):
        return [name or f"{WORKFLOWS}/{path.name}"]
    names = [str(YAML(typ="base").load(path).get("name", name))]
    if type(name) in (int, float):
        names.append(f"{name:.15g}")
    return list(dict.fromkeys(names))
