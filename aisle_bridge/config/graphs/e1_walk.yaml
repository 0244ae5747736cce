# The E1 walks in lockstep. The policy is the vendor's: set AISLE_E1_POLICY to its path, or give `policy` in params.
scene: e1
episode_s: 6

nodes:
  walker:
    class: aisle_bridge.e1.walker:Walker
    params: {x: 0.8, yaw: 0}
    inputs:
      imu: bridge/imu
      joint_state: bridge/joint_state
      joint_velocity: bridge/joint_velocity
      reset_done: bridge/reset_done
    outputs: [joint_cmd]

bridge:
  inputs:
    joint_cmd: walker/joint_cmd
