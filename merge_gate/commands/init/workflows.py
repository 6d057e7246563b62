"""Chooses the workflows that `init` writes."""

from dataclasses import dataclass
from pathlib import Path

from merge_gate.adapters.files import inside
from merge_gate.adapters.git.checkout import Checkout
from merge_gate.commands.init.spec import PLACEHOLDER, InitInput, WrittenFile
from merge_gate.commands.init.writing import create, template
from merge_gate.model.context import Context

_FOLDER = ".github/workflows"
# In each template, the name and the triggers end where this begins.
_AFTER_THE_TRIGGERS = "\npermissions:"


@dataclass(frozen=True)
class Workflow:
    name: str
    text: str
    if_kept: str = "Yours differs from the recommended one."


def write_workflows(checkout: Checkout, root: Path, inputs: InitInput, context: Context) -> list[WrittenFile]:
    written = []
    chosen = _autopilot(checkout, root, inputs, context) if inputs.autopilot else _chosen_workflows(inputs)
    for workflow in chosen:
        path = inside(root, f"{_FOLDER}/{workflow.name}")
        written.append(create(root, path, workflow.text.replace(PLACEHOLDER, inputs.uses), workflow.if_kept))
    return written


def _autopilot(checkout: Checkout, root: Path, inputs: InitInput, context: Context) -> list[Workflow]:
    from merge_gate.commands.init.autopilot import autopilot_workflow

    workflows = [Workflow("merge-gate-autopilot.yml", autopilot_workflow(checkout, root / _FOLDER, context))]
    if inputs.agent:
        workflows.append(Workflow("merge-gate-agent.yml", template(f"agents/{inputs.agent}.yml")))
    return workflows


def _chosen_workflows(inputs: InitInput) -> list[Workflow]:
    if not inputs.agent:
        return _on_push_and_daily(template("workflow.yml"), Workflow.if_kept)
    recipe = template(f"agents/{inputs.agent}.yml")
    if inputs.agent == "copilot":  # which runs on GitHub's side, and needs only the mention
        return _on_push_and_daily(recipe, _to_wake("mention"))
    waking = _on_push_and_daily(template("waking.yml"), _to_wake("dispatch-event: fix-conflict"))
    return [*waking, Workflow("merge-gate-agent.yml", recipe)]


def _on_push_and_daily(on_push: str, if_kept: str) -> list[Workflow]:
    """The same job twice, so that both runs wake in the same way."""
    daily_triggers, _, _ = template("schedule.yml").partition(_AFTER_THE_TRIGGERS)
    daily = daily_triggers + on_push[on_push.index(_AFTER_THE_TRIGGERS) :]
    return [Workflow("merge-gate.yml", on_push, if_kept), Workflow("merge-gate-daily.yml", daily, if_kept)]


def _to_wake(setting: str) -> str:
    return f"Yours wakes the agent only if it sets `{setting}`. For the recommended one, delete it and run this again."
