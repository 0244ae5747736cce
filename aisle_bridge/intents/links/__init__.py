"""The interface between the intent bridge and a robot, and the links that need no particular robot."""
