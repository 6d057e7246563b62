"""The outside world: git, GitHub, processes and files."""
