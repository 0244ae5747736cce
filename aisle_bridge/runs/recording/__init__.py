"""A run's MCAP file: what it holds, and how it is written and read. docs/runs.md describes the format."""
