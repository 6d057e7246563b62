"""Checks and tests a batch, and decides whether that is enough to land it."""
