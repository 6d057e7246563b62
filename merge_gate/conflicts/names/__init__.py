"""Finds uses of a name that the other side of a merge removed, which git merges silently."""
