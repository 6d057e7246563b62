"""The rule for documents and changelogs, which merges their outlines."""
