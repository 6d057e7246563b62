"""Finds the changes that a run is about."""
