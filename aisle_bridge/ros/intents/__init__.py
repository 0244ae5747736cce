"""/e1_bridge: the intent bridge on ROS 2."""
