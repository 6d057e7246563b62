"""Has this work landed, and does it still stand? Every command asks progress.py, which goes by history alone."""
