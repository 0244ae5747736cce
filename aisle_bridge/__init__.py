"""A ROS 2 bridge to simulated and real robots. Keep this file free of code: colcon installs rosidl's in its place."""
