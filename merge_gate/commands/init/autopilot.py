"""Fits the autopilot to a repository: its base branch, and the workflows and jobs that check its pull requests."""

import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.commands.init.required_checks import as_list, checks_to_require
from merge_gate.commands.init.writing import WORKFLOWS, WorkflowFile, read_if_present, template
from merge_gate.landing.assess.policy import matches_check
from merge_gate.model.config import CONFIG_PATH, parse_config
from merge_gate.model.context import Context

_NO_WORKFLOW = "No workflow that checks pull requests was found. Name yours under `workflow_run`, in place of CI."
_NO_TEST_JOB = (
    "No job was found that runs tests on every pull request. Name yours in the autopilot's `require-check`, or set "
    "its `test`. Until then a green check stands in for a test only if its job or workflow is named for testing."
)
_REQUIRE_CHECK_PLACE = "          # require-check: test # the checks that run your tests, one a line\n"


def autopilot_workflow(checkout: Checkout, root: Path, context: Context) -> WorkflowFile:
    base = _base_branch(checkout)
    workflows = _read_workflows(root)
    text = template("autopilot.yml").replace('["main"]', json.dumps([base], ensure_ascii=False))
    if names := [name for name, workflow in workflows if {"pull_request", "push"} & set(as_list(workflow.get("on")))]:
        text = text.replace('["CI"]', json.dumps(names, ensure_ascii=False))
    else:
        context.warn(_NO_WORKFLOW)
    checks = _checks_to_write([workflow for _, workflow in workflows], base, root, context)
    if not checks:
        return WorkflowFile("merge-gate-autopilot.yml", text)
    lines = "".join(f"            {check}\n" for check in checks)
    setting = f"          require-check: | # the checks that run the tests, one a line\n{lines}"
    note = f"These jobs test every pull request, and so belong in `require-check`: {', '.join(checks)}."
    return WorkflowFile("merge-gate-autopilot.yml", text.replace(_REQUIRE_CHECK_PLACE, setting), note=note)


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
