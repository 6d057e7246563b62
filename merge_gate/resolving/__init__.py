"""Clears a conflict, and decides whether a resolution is sound."""
