# A Unitree Go2 under effort control, just above a platform that each episode tilts another way.
robot:
  file: genesis://urdf/go2/urdf/go2.urdf
  fixed: false
  pos: [0, 0, 0.69]
  joints:  # the file leaves out the inertia of the motors
    FL_hip_joint: &left {control: effort, armature: 0.01, home: 0.25}
    FL_thigh_joint: &thigh {control: effort, armature: 0.01, home: 0.95}
    FL_calf_joint: &calf {control: effort, armature: 0.01, home: -1.7}
    FR_hip_joint: &right {control: effort, armature: 0.01, home: -0.25}
    FR_thigh_joint: *thigh
    FR_calf_joint: *calf
    RL_hip_joint: *left
    RL_thigh_joint: *thigh
    RL_calf_joint: *calf
    RR_hip_joint: *right
    RR_thigh_joint: *thigh
    RR_calf_joint: *calf

sensors:
  imu: {type: imu, mount: base, hz: 200, noise: {orientation: 0.002, angular_velocity: 0.01}}

objects:
  platform:
    box: [1.6, 1.6, 0.06]
    pos: [0, 0, 0.3]
    rpy: {uniform: [[-0.12, -0.2, 0], [0.12, 0.2, 0]]}
    fixed: true
    color: [0.62, 0.48, 0.33]

cameras:
  side: {resolution: [640, 480], fov_deg: 40, pos: [0.6, -1.9, 0.9], look_at: [0, 0, 0.45], rates: {rgb: 25}}

dt: 0.005
rates: {joint_state: 200, joint_velocity: 200}
