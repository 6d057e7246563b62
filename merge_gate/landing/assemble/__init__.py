"""Puts changes on top of each other, and resolves them on the way. Nothing here is published."""
