"""Clashes: what git merges cleanly, and is wrong only because both sides are there."""
