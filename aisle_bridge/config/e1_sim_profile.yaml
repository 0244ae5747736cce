# For the simulated or emulated E1 only. It allows full stick, since the vendor's policy stands still at the 0.25 that
# e1_profile.yaml allows a real robot.
id: noetix-e1-sim
label: Simulated Noetix E1
bridge: {id: sim-e1, kind: Sim}
body_radius_m: 0.4

capabilities:
  - {id: observe.telemetry, command_class: Observe, label: Read telemetry}
  - {id: control.high.walk, command_class: HighControl, label: Walk}
  - id: control.emergency.stop
    command_class: HighControl
    label: Emergency stop
    requires_dry_run: false
    requires_approval: false

limits:
  high_control_max_x_abs: 1.0
  high_control_max_yaw_abs: 1.0
  high_control_max_duration_ms: 5000
