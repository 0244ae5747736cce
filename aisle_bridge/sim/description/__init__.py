"""Robot files (URDF, xacro and MJCF), the scene file's schema, and their checks."""
