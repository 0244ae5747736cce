scene: scene.yaml
nodes:
  leveller:
    class: nodes.py:Leveller
    inputs:
      reset_done: bridge/reset_done
      imu: bridge/imu
      joint_state: bridge/joint_state
      joint_velocity: bridge/joint_velocity
    outputs: [joint_cmd]
  judge:
    class: nodes.py:Judge
    verifier: true
    inputs: {reset_done: bridge/reset_done, base_state: bridge/base_state}
    outputs: [episode_result]
bridge:
  inputs: {joint_cmd: leveller/joint_cmd, episode_result: judge/episode_result}
