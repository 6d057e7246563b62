"""Puts what has passed on the base, and keeps a record of how far that got."""
