"""Serves the toolbox over stdio."""

from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from merge_gate.core.text import to_json_text
from merge_gate.core.version import __version__
from merge_gate.transports.mcp.tools import Toolbox

INSTRUCTIONS = (
    "Other agents change this repository while you work. Call validate_branch_for_conflicts before you push or hand "
    "in work. Every reply is {success, data} or {success, error}; an error is never a pass."
)


def serve(directory: str, *, allow_writes: bool) -> None:
    toolbox = Toolbox(directory, allow_writes=allow_writes)

    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.input_schema,
                annotations=types.ToolAnnotations(read_only_hint=tool.is_read_only),
            )
            for tool in toolbox.tools()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, parameters: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await anyio.to_thread.run_sync(toolbox.call, parameters.name, parameters.arguments or {})
        text = types.TextContent(type="text", text=to_json_text(reply))
        return types.CallToolResult(content=[text], structured_content=reply, is_error=not reply["success"])

    async def run() -> None:
        server = Server(
            "merge-gate",
            version=__version__,
            instructions=INSTRUCTIONS,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)
