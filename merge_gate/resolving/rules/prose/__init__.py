"""Merges outlines of prose."""
