"""Reads code, data and prose: whether a file parses, and what it defines, imports, uses and lists."""
