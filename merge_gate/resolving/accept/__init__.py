"""Decides whether a resolution may land, whoever made it."""
