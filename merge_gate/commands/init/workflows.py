"""Chooses the workflows that `init` writes."""

from pathlib import Path

from merge_gate.adapters.files import inside
from merge_gate.adapters.git.checkout import Checkout
from merge_gate.commands.init.autopilot import autopilot_workflow
from merge_gate.commands.init.spec import PLACEHOLDER, InitInput, WrittenFile
from merge_gate.commands.init.writing import WORKFLOWS, WorkflowFile, create, template
from merge_gate.model.context import Context

# In each template, the name and the triggers end where this begins.
_AFTER_THE_TRIGGERS = "\npermissions:"


def write_workflows(checkout: Checkout, root: Path, inputs: InitInput, context: Context) -> list[WrittenFile]:
    chosen = [autopilot_workflow(checkout, root, context)] if inputs.autopilot else _finding_conflicts(inputs)
    if inputs.agent and inputs.agent != "copilot":
        chosen.append(WorkflowFile("merge-gate-agent.yml", template(f"agents/{inputs.agent}.yml")))
    written = []
    for workflow in chosen:
        path = inside(root, f"{WORKFLOWS}/{workflow.name}")
        file = create(root, path, workflow.text.replace(PLACEHOLDER, inputs.uses), workflow.if_kept)
        written.append(file.model_copy(update={"note": f"{file.note} {workflow.note}".strip()}))
    return written


def _finding_conflicts(inputs: InitInput) -> list[WorkflowFile]:
    if not inputs.agent:
        return _on_push_and_daily(template("workflow.yml"), WorkflowFile.if_kept)
    if inputs.agent == "copilot":  # which runs on GitHub's side, and needs only the mention
        return _on_push_and_daily(template("agents/copilot.yml"), _to_wake("mention"))
    return _on_push_and_daily(template("waking.yml"), _to_wake("dispatch-event: fix-conflict"))


def _on_push_and_daily(on_push: str, if_kept: str) -> list[WorkflowFile]:
    """The same job twice, so that both runs wake in the same way."""
    daily_triggers, _, _ = template("schedule.yml").partition(_AFTER_THE_TRIGGERS)
    daily = daily_triggers + on_push[on_push.index(_AFTER_THE_TRIGGERS) :]
    return [WorkflowFile("merge-gate.yml", on_push, if_kept), WorkflowFile("merge-gate-daily.yml", daily, if_kept)]


def _to_wake(setting: str) -> str:
    return f"Yours wakes the agent only if it sets `{setting}`. For the recommended one, delete it and run this again."
