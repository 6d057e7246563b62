"""Gives each change its state, and says who must act. Start at assessing.py."""
