# What the intent bridge may ask of a Noetix E1. Copy it and pass --profile for another robot or other limits.
id: noetix-e1-lab-01
label: Noetix E1
bridge: {id: sdk-e1, kind: SdkE1}
body_radius_m: 0.4  # added around a dry-run's path: the body with hanging arms, and a step

joints:
  - {name: arm_l1_joint, index: 0}
  - {name: arm_l2_joint, index: 1}
  - {name: arm_l3_joint, index: 2}
  - {name: arm_l4_joint, index: 3}
  - {name: arm_l5_joint, index: 4}
  - {name: leg_l1_joint, index: 5}
  - {name: leg_l2_joint, index: 6}
  - {name: leg_l3_joint, index: 7}
  - {name: leg_l4_joint, index: 8}
  - {name: leg_l5_joint, index: 9}
  - {name: leg_l6_joint, index: 10}
  - {name: arm_r1_joint, index: 11}
  - {name: arm_r2_joint, index: 12}
  - {name: arm_r3_joint, index: 13}
  - {name: arm_r4_joint, index: 14}
  - {name: arm_r5_joint, index: 15}
  - {name: leg_r1_joint, index: 16}
  - {name: leg_r2_joint, index: 17}
  - {name: leg_r3_joint, index: 18}
  - {name: leg_r4_joint, index: 19}
  - {name: leg_r5_joint, index: 20}
  - {name: leg_r6_joint, index: 21}
  - {name: waist_1_joint, index: 22}
  - {name: waist_2_joint, index: 23}

# requires_dry_run and requires_approval default to true for the two control classes.
capabilities:
  - {id: observe.telemetry, command_class: Observe, label: Read telemetry}
  - {id: observe.joints, command_class: Observe, label: Read the joints}
  - {id: observe.imu, command_class: Observe, label: Read the IMU}
  - {id: simulate.motion, command_class: Simulate, label: Simulate a motion}
  - id: control.emergency.stop
    command_class: HighControl
    label: Emergency stop
    requires_dry_run: false
    requires_approval: false
  - {id: control.high.walk, command_class: HighControl, label: Walk}
  - {id: control.high.run, command_class: HighControl, label: Run}
  - {id: control.high.teach.start, command_class: HighControl, label: Record a taught motion, enabled: false}
  - {id: control.high.teach.play, command_class: HighControl, label: Play a taught motion, enabled: false}
  - {id: control.low.joint-position, command_class: LowControl, label: Set joint positions, enabled: false}

limits:
  telemetry_freshness_ms: 250
  heartbeat_ms: 100
  high_control_max_x_abs: 0.25
  high_control_max_yaw_abs: 0.5
  high_control_max_duration_ms: 1500
  dry_run_lifetime_ms: 300000
  approval_lifetime_ms: 60000
  # A motion is refused or ended beyond this tilt, and on any other motor code.
  max_tilt_deg: 25
  healthy_motor_codes: [0, 1]

# Speed at full stick. Inferred from the vendor's policy scales, and never measured on a robot.
gaits:
  walk: {forward_m_s: 1.0, turn_rad_s: 0.8}
  run: {forward_m_s: 2.0, turn_rad_s: 1.0}
