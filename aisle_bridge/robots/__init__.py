"""Reads robot files as people have them, URDF, xacro or MJCF, into one document that an engine can load anywhere."""
