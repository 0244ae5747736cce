"""Writes and reads a run's MCAP file. docs/reference/recordings.md describes the format."""
