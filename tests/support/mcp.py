"""Talks to `merge-gate mcp` with the SDK's own client, over stdio."""

import os

import anyio
from mcp import Client, StdioServerParameters

from tests.support.cli import MERGE_GATE


def with_mcp_client(conversation, *options):
    async def run():
        arguments = [*MERGE_GATE[1:], "mcp", *map(str, options)]
        async with Client(StdioServerParameters(command=MERGE_GATE[0], args=arguments, env=dict(os.environ))) as client:
            return await conversation(client)

    return anyio.run(run)
