"""Talks to a real E1: the process that commands it, and its DDS and SDK back ends."""
