"""Git, through GitPython."""
