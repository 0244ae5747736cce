"""Talks to a real E1: the process that owns the robot, and its DDS and SDK back ends."""
