"""Serves the toolbox over stdio."""

import threading
from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from merge_gate.model.version import __version__
from merge_gate.render.quoting import to_json_text
from merge_gate.transports.mcp.tools import Toolbox

INSTRUCTIONS = (
    "Other agents change this repository while you work. Call validate_branch_for_conflicts before you push or hand "
    "in work. Every reply is {success, data} or {success, error}; an error is never a pass."
)


async def _call_in_a_thread(toolbox: Toolbox, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """A thread cannot be cancelled. It is told, and waited for, so that it writes no more and still cleans up."""
    cancelled = threading.Event()

    async def pass_on_cancellation() -> None:
        try:
            await anyio.sleep_forever()
        finally:
            cancelled.set()

    async with anyio.create_task_group() as group:
        group.start_soon(pass_on_cancellation)
        reply = await anyio.to_thread.run_sync(toolbox.call, name, arguments, cancelled.is_set)
        group.cancel_scope.cancel()
    return reply


def serve(toolbox: Toolbox) -> None:
    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": toolbox.tools()})

    async def call_tool(context: Any, parameters: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await _call_in_a_thread(toolbox, parameters.name, parameters.arguments or {})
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
