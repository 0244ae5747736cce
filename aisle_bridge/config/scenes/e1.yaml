# A Noetix E1 on a level floor. It stays up only while a policy balances it: see graphs/e1_walk.yaml.
embodiment: noetix-e1

# One turn is one step of the vendor's walking policy, over the robot's 500 Hz PD loop.
dt: 0.02
substeps: 10

robot:
  file: ../robots/e1.urdf
  fixed: false
  pos: [0, 0, 0.783]
  # In the order of the motor ids. The legs have the gains that the walking policy was trained with.
  joints:
    arm_l1_joint: {home: 0, kp: 150, kv: 5, armature: 0.032}
    arm_l2_joint: {home: 0.267, kp: 150, kv: 5, armature: 0.032}
    arm_l3_joint: {home: 0, kp: 150, kv: 5, armature: 0.032}
    arm_l4_joint: {home: 0, kp: 150, kv: 5, armature: 0.032}
    arm_l5_joint: {home: 0, kp: 150, kv: 5, armature: 0.032}
    leg_l1_joint: {home: 0, kp: 60.042, kv: 3.583, armature: 0.0475}
    leg_l2_joint: {home: 0, kp: 60.042, kv: 3.583, armature: 0.0475}
    leg_l3_joint: {home: -0.149, kp: 86.633, kv: 3.792, armature: 0.0686}
    leg_l4_joint: {home: 0.322, kp: 86.633, kv: 3.792, armature: 0.0686}
    leg_l5_joint: {home: -0.172, kp: 21.919, kv: 1.744, armature: 0.033}
    leg_l6_joint: {home: 0, kp: 21.919, kv: 1.744, armature: 0.033}
    arm_r1_joint: {home: 0, kp: 150, kv: 5, armature: 0.032}
    arm_r2_joint: {home: -0.267, kp: 150, kv: 5, armature: 0.032}
    arm_r3_joint: {home: 0, kp: 150, kv: 5, armature: 0.032}
    arm_r4_joint: {home: 0, kp: 150, kv: 5, armature: 0.032}
    arm_r5_joint: {home: 0, kp: 150, kv: 5, armature: 0.032}
    leg_r1_joint: {home: 0, kp: 60.042, kv: 3.583, armature: 0.0475}
    leg_r2_joint: {home: 0, kp: 60.042, kv: 3.583, armature: 0.0475}
    leg_r3_joint: {home: -0.149, kp: 86.633, kv: 3.792, armature: 0.0686}
    leg_r4_joint: {home: 0.322, kp: 86.633, kv: 3.792, armature: 0.0686}
    leg_r5_joint: {home: -0.172, kp: 21.919, kv: 1.744, armature: 0.033}
    leg_r6_joint: {home: 0, kp: 21.919, kv: 1.744, armature: 0.033}
    waist_1_joint: {home: 0, kp: 400, kv: 5, armature: 0.033}
    waist_2_joint: {home: 0, kp: 400, kv: 5, armature: 0.033}

sensors:
  imu: {type: imu, mount: pelvis}

cameras:
  side:
    resolution: [640, 360]
    fov_deg: 45
    pos: [2, -3.6, 1.3]
    look_at: [2, 0, 0.65]
    rates: {rgb: 25}
