"""Runs unmodified ROS 2 software in lockstep."""
