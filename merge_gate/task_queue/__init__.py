"""The agents' file queue: events, issues, the index and feedback."""
