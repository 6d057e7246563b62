import json
import os
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

from merge_gate.adapters.git.process import require_supported_git
from merge_gate.adapters.programs import run_program
from merge_gate.commands.demo.shop import BROKEN_PULL, NO_GIT_CONFIG, build_shop, write_agent
from merge_gate.commands.demo.spec import DemoInput, DemoReport
from merge_gate.model.context import Context
from merge_gate.model.errors import Code, GateError, invalid_input
from merge_gate.model.reports import TaskReport


def handle(inputs: DemoInput, context: Context) -> DemoReport:
    require_supported_git()
    folder = Path(inputs.into or tempfile.mkdtemp(prefix="merge-gate-demo-")).absolute()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise invalid_input(f"{folder} is not an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    context.announce("Finding the conflicts between five agents' branches")
    checkout = build_shop(folder)
    event = {"pull_request": {"number": BROKEN_PULL, "state": "open", "base": {"ref": "main"}}}
    task = _run_action(checkout, "pull_request_target", event)
    scan = _run_action(checkout, "schedule", {}, refs="*")
    context.announce("Resolving, testing and landing them")
    landing = _land_a_copy(folder / "landed", folder / "agent.sh")
    return DemoReport(
        checkout=str(checkout),
        summary_path=str(folder / "summary.md"),
        task=TaskReport.model_validate(task),
        scan=scan,
        landing=landing,
    )


def _land_a_copy(folder: Path, agent: Path) -> Any:
    """The first shop keeps its conflicts, for the user to try commands on."""
    folder.mkdir()
    write_agent(agent)
    return _run_action(
        build_shop(folder),
        "workflow_dispatch",
        {},
        mode="land",
        all="true",
        refs="origin/*",
        agent=shlex.join(["sh", str(agent)]),
        test=shlex.join([sys.executable, "check.py"]),
        dry_run="false",
    )


def _run_action(checkout: Path, event_name: str, event: dict[str, Any], **action_inputs: str) -> Any:
    """Starts the Action as a runner does, and returns its `directive` output."""
    folder = checkout.parent
    event_path = folder / "event.json"
    outputs = folder / f"outputs-{event_name}.txt"
    event_path.write_text(json.dumps(event))
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "GH_", "INPUT_"))
    }
    environment |= {f"INPUT_{name.upper()}": value for name, value in {"dry_run": "true", **action_inputs}.items()}
    environment |= NO_GIT_CONFIG
    environment |= {
        "INPUT_FAIL-ON-CONFLICT": "false",
        "GITHUB_WORKSPACE": str(checkout),
        "GITHUB_EVENT_NAME": event_name,
        "GITHUB_EVENT_PATH": str(event_path),
        "GITHUB_OUTPUT": str(outputs),
        "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
    }
    ran = run_program([sys.executable, "-P", "-m", "merge_gate.transports.action"], checkout, environment, timeout=120)
    if ran.status != 0:
        message = f"The Action exited with {ran.status}: {ran.output[-2000:]}"
        raise GateError(Code.UNKNOWN_ERROR, message, "Please report this.")
    lines = outputs.read_text(encoding="utf-8").split("\n")
    return json.loads(next(line.removeprefix("directive=") for line in lines if line.startswith("directive=")))
