import json
import os
import shlex
import sys
from importlib.resources import files
from pathlib import Path

from merge_gate.adapters.files import inside, write_atomically
from merge_gate.adapters.git.checkout import Checkout, not_a_repository
from merge_gate.commands.init.spec import PLACEHOLDER, InitInput, InitReport, WrittenFile
from merge_gate.core.context import Context
from merge_gate.core.errors import invalid_input

WORKFLOW, MCP_CONFIG, AGENTS = ".github/workflows/merge-gate.yml", ".mcp.json", "AGENTS.md"
MCP_ENTRY = {"command": "merge-gate", "args": ["mcp"]}
HOOK_CALL = 'hook --format text --pushed-to "$1"'


def handle(inputs: InitInput, context: Context) -> InitReport:
    checkout = Checkout.find(Path(inputs.directory).absolute())
    if not checkout:
        raise not_a_repository(inputs.directory)
    if not (root := checkout.root):
        raise invalid_input("This is a bare repository, which has no files to write to.")
    workflow = _template("workflow.yml").replace(PLACEHOLDER, inputs.uses)
    written = [_create(root, inside(root, WORKFLOW), workflow, "Yours differs from the recommended one.")]
    if inputs.uses == PLACEHOLDER and written[0].action == "created":
        context.warn(f"Replace OWNER in {WORKFLOW} with the account that hosts this Action, or give --uses.")
    if inputs.hook:
        written.append(_hook(checkout, root))
    if inputs.mcp:
        written.append(_mcp_entry(inside(root, MCP_CONFIG)))
    if inputs.agents:
        written.append(_agents_section(inside(root, AGENTS)))
    return InitReport(files=written)


def _template(name: str) -> str:
    return files("merge_gate.commands.init").joinpath(name).read_text(encoding="utf-8")


def _create(root: Path, path: Path, text: str, if_kept: str, mode: int | None = None) -> WrittenFile:
    shown = os.path.relpath(path, root)
    if not os.path.lexists(path):
        write_atomically(path, text.encode(), mode)
        return WrittenFile(path=shown, action="created")
    if path.is_file() and path.read_text(encoding="utf-8-sig", errors="replace") == text:
        return WrittenFile(path=shown, action="unchanged")
    return WrittenFile(path=shown, action="kept", note=if_kept)


def _hook(checkout: Checkout, root: Path) -> WrittenFile:
    # The last value is our own, which keeps hooks from running.
    configured = [value for key, value in checkout.config if key == "core.hookspath"][:-1]
    folder = (root / os.path.expanduser(configured[-1]) if configured else checkout.common_dir / "hooks").resolve()
    by_hand = f"Add this line to it: merge-gate {HOOK_CALL} || exit"
    if not any(folder.is_relative_to(ours.resolve()) for ours in (root, checkout.common_dir)):
        return WrittenFile(path=str(folder / "pre-push"), action="kept", note=f"Other repositories share it. {by_hand}")
    script = (
        "#!/bin/sh\n"
        "# Stops a push that would conflict. `git push --no-verify` skips it.\n"
        f"command -v merge-gate >/dev/null && exec merge-gate {HOOK_CALL}\n"
        f"exec {shlex.quote(sys.executable)} -P -m merge_gate {HOOK_CALL}\n"
    )
    return _create(root, folder / "pre-push", script, by_hand, 0o755)


def _mcp_entry(path: Path) -> WrittenFile:
    existed = path.exists()
    try:
        config = json.loads(path.read_bytes().strip() or b"{}") if existed else {}
        servers = config.setdefault("mcpServers", {})
        if "merge-gate" in servers:
            return WrittenFile(path=MCP_CONFIG, action="unchanged" if servers["merge-gate"] == MCP_ENTRY else "kept")
        servers["merge-gate"] = MCP_ENTRY
    except (ValueError, TypeError, AttributeError) as error:
        note = f'It is not plain JSON with an mcpServers object ({error}). Add "merge-gate": {json.dumps(MCP_ENTRY)}'
        return WrittenFile(path=MCP_CONFIG, action="kept", note=note)
    write_atomically(path, (json.dumps(config, indent=2, ensure_ascii=False) + "\n").encode())
    return WrittenFile(path=MCP_CONFIG, action="extended" if existed else "created")


def _agents_section(path: Path) -> WrittenFile:
    section, present = _template("agents.md").encode(), path.read_bytes() if path.exists() else b""
    if section.partition(b"\n")[0] in present:
        return WrittenFile(path=AGENTS, action="unchanged")
    if b"\0" in present:
        return WrittenFile(path=AGENTS, action="kept", note="It is not UTF-8 text.")
    addition = (b"" if not present else b"\n" if present.endswith(b"\n") else b"\n\n") + section
    write_atomically(path, present + (addition.replace(b"\n", b"\r\n") if b"\r\n" in present else addition))
    return WrittenFile(path=AGENTS, action="extended" if present else "created")
