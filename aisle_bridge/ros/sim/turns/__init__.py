"""Carries turns between the bridge and nodes in other processes."""
