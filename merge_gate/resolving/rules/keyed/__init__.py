"""Reads files as entries with keys, and merges them key by key, for `keyed-entries` and `new-definitions`."""
