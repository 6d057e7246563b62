"""The `markers` check: conflict markers that a change leaves in."""
