"""Finds merge conflicts between coding agents and turns them into tasks that an agent can finish."""
