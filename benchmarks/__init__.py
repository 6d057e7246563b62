"""Measurements with targets. Each runs as `python -m benchmarks.NAME`."""
