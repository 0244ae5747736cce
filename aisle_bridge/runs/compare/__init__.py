"""Finds where two runs differ."""
