scene: scene.yaml
episode_s: 5
nodes:
  opener:
    class: nodes.py:Opener
    inputs: {reset_done: bridge/reset_done, handle: bridge/handle}
    outputs: [joint_cmd, gripper_cmd]
  judge:
    class: nodes.py:Judge
    verifier: true
    inputs: {oracle_joints: bridge/oracle_joints}
    outputs: [episode_result]
bridge:
  inputs: {joint_cmd: opener/joint_cmd, gripper_cmd: opener/gripper_cmd, episode_result: judge/episode_result}
