# The desk scene, driven by calls to /sim_bridge/reset and /sim_bridge/turn.
scene: desk

nodes:
  caller:
    placement: service
    inputs:
      gripper_state: bridge/gripper_state
      joint_state: bridge/joint_state
      poses: bridge/poses
      reset_done: bridge/reset_done
    outputs: [gripper_cmd, joint_cmd, reset]

bridge:
  inputs:
    gripper_cmd: caller/gripper_cmd
    joint_cmd: caller/joint_cmd
    reset: caller/reset
