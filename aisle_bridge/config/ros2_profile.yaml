# The ros2 link's default profile: any robot that publishes joint states and follows cmd_vel.
id: ros2-robot
label: A ROS 2 robot
bridge: {id: ros2, kind: Ros2}

# Copy this file and list your robot's joints, as {name: left_wheel, index: 0}. Each must be fresh before it moves.
# With none listed the link stays down, since it could not tell your robot's joint states from a simulator's.
joints: []

capabilities:
  - {id: observe.telemetry, command_class: Observe, label: Read telemetry}
  - id: control.emergency.stop
    command_class: HighControl
    label: Emergency stop
    requires_dry_run: false
    requires_approval: false
  - {id: control.high.walk, command_class: HighControl, label: Drive}

limits:
  high_control_max_x_abs: 0.25
  high_control_max_yaw_abs: 0.5
  high_control_max_duration_ms: 1500

# With these, x is in m/s and yaw in rad/s.
gaits:
  walk: {forward_m_s: 1.0, turn_rad_s: 1.0}

ros2:
  cmd_vel: /cmd_vel
  stamped: false  # true publishes TwistStamped, which ros2_control's controllers take
  joint_states: /joint_states
  imu: /imu
