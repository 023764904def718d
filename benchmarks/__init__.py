"""Races of whole processes to a trustworthy posterior. Run with `python -m benchmarks`."""
