"""Tells pull requests and agents about a verdict: comment, label, status and wake-up."""
