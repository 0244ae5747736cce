"""Writes a first project for a robot, and the JSON Schemas that let an editor check its files."""
