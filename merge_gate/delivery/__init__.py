"""Tells pull requests and agents about a verdict."""
