"""Checks on a merged result that git itself calls clean."""
