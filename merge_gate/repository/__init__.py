"""What a run looks at: the workspace, the base, the target, history, and what has landed."""
