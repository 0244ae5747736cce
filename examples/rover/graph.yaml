scene: scene.yaml
episode_s: 30
nodes:
  pilot:
    class: nodes.py:Pilot
    inputs: {reset_done: bridge/reset_done, odom: bridge/odom, scan: bridge/scan}
    outputs: [base_cmd]
  judge:
    class: nodes.py:Judge
    verifier: true
    inputs: {bumper: bridge/bumper, base_state: bridge/base_state}
    outputs: [episode_result]
bridge:
  inputs: {base_cmd: pilot/base_cmd, episode_result: judge/episode_result}
