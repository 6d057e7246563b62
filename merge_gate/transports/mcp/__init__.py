"""The MCP server. Only server.py needs the `mcp` extra."""
