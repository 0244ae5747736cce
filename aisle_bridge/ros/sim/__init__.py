"""/sim_bridge: a simulated scene on ROS 2."""
