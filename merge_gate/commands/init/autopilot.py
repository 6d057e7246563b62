"""Fits the autopilot's triggers to a repository: its base branch, and the workflows that check its pull requests."""

import json
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from merge_gate.adapters.git.checkout import Checkout
from merge_gate.commands.init.writing import template
from merge_gate.model.context import Context


def autopilot_workflow(checkout: Checkout, folder: Path, context: Context) -> str:
    text = template("autopilot.yml").replace('["main"]', json.dumps([_base_branch(checkout)], ensure_ascii=False))
    names = [name for path in sorted(folder.glob("*.y*ml")) if (name := _name_if_it_checks_pulls(path))]
    if not names:
        context.warn(
            "No workflow that checks pull requests was found. Name yours under `workflow_run`, in place of CI."
        )
        return text
    return text.replace('["CI"]', json.dumps(names, ensure_ascii=False))


def _base_branch(checkout: Checkout) -> str:
    if remote_head := checkout.full_name("refs/remotes/origin/HEAD"):
        return remote_head.removeprefix("refs/remotes/origin/")
    is_master = checkout.commit_of("refs/heads/master") and not checkout.commit_of("refs/heads/main")
    return "master" if is_master else "main"


def _name_if_it_checks_pulls(path: Path) -> str | None:
    try:
        workflow = YAML(typ="safe").load(path)
    except (YAMLError, OSError):
        return None  # GitHub cannot run it either
    if not isinstance(workflow, dict):
        return None
    triggers = workflow.get("on") or []
    if not isinstance(triggers, list | dict):
        triggers = [triggers]
    if not any(trigger in ("pull_request", "push") for trigger in triggers) or path.name.startswith("merge-gate"):
        return None
    return str(workflow.get("name") or f".github/workflows/{path.name}")
