import json
from pathlib import Path

from merge_gate.adapters.files import inside, write_atomically
from merge_gate.adapters.git.checkout import Checkout, not_a_repository
from merge_gate.commands.init.hook import write_hook
from merge_gate.commands.init.spec import PLACEHOLDER, InitInput, InitReport, WrittenFile
from merge_gate.commands.init.workflows import write_workflows
from merge_gate.commands.init.writing import read_if_present, template
from merge_gate.model.context import Context
from merge_gate.model.errors import invalid_input

MCP_CONFIG = ".mcp.json"
AGENTS = "AGENTS.md"
MCP_ENTRY = {"command": "merge-gate", "args": ["mcp", "--brief"]}


def handle(inputs: InitInput, context: Context) -> InitReport:
    checkout = Checkout.find(Path(inputs.directory).absolute())
    if not checkout:
        raise not_a_repository(inputs.directory)
    root = checkout.root
    if not root:
        raise invalid_input("This is a bare repository, which has no files to write to.")
    files = [] if inputs.no_workflow else write_workflows(checkout, root, inputs, context)
    created = [workflow.path for workflow in files if workflow.action == "created"]
    if created and inputs.uses == PLACEHOLDER:
        context.warn(f"Replace OWNER in {', '.join(created)} with the account that hosts this Action, or give --uses.")
    if inputs.hook:
        files.append(write_hook(checkout, root))
    if inputs.mcp:
        files.append(_mcp_entry(inside(root, MCP_CONFIG)))
    if inputs.agents:
        files.append(_agents_section(inside(root, AGENTS)))
    return InitReport(files=files)


def _mcp_entry(path: Path) -> WrittenFile:
    existed = path.exists()
    try:
        config = json.loads(read_if_present(path).strip() or b"{}")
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
    section = template("agents.md").encode()
    present = read_if_present(path)
    heading = section.partition(b"\n")[0]
    if heading in present:
        return WrittenFile(path=AGENTS, action="unchanged")
    if b"\0" in present:
        return WrittenFile(path=AGENTS, action="kept", note="It is not UTF-8 text.")
    if not present:
        write_atomically(path, section)
        return WrittenFile(path=AGENTS, action="created")
    addition = b"\n" + section
    if not present.endswith(b"\n"):
        addition = b"\n" + addition
    if b"\r\n" in present:
        addition = addition.replace(b"\n", b"\r\n")
    write_atomically(path, present + addition)
    return WrittenFile(path=AGENTS, action="extended")
