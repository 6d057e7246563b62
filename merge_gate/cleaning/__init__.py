"""Finds the branches and worktrees whose work has landed, and removes those that are safe to lose."""
