"""Merges code or data key by key, once it has been read as entries."""
